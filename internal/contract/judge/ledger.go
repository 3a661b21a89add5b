package judge

import (
	"encoding/base64"
	"encoding/binary"
	"slices"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/dialect"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/model"
)

// A gateway cannot know that its part of a trace is only a part. So the facts of
// every span that leaves go to the ledger, where the whole trace is rebuilt.

const (
	// factsPerEvent is the length from which facts go on in a further event.
	factsPerEvent = 16 << 10
	// listedPerEntry bounds the requests and answers of one entry, so that no event outgrows a span.
	listedPerEntry = 32
)

// factsGroup is spans of one resource. Its host carries their facts, and lends its dimensions to those that make no record.
type factsGroup struct {
	host  *model.Node
	nodes []*model.Node
}

// annotateFacts adds the events that carry facts. With earlier, it includes the spans that left before any was GenAI.
func (w *writer) annotateFacts(encoder *facts.Encoder, earlier bool) {
	f := factsWriter{writer: w, encoder: encoder, firstArguments: binary.LittleEndian.Uint32(w.host.ID[:])}
	// After a panic too, the encoder must be left empty.
	defer encoder.Take()
	for _, group := range w.factsGroups(earlier) {
		if f.host = group.host; f.host == nil {
			f.host = w.host
		}
		for _, n := range group.nodes {
			f.add(n)
		}
		f.flush()
	}
}

func (w *writer) factsGroups(earlier bool) (groups []*factsGroup) {
	byResource := map[uint32]*factsGroup{}
	for n := range w.All {
		if n.Is(facts.Synthetic) || isDropped(n) || n.Released && !earlier {
			continue
		}
		g := byResource[n.Resource]
		// A total that bills nothing here may bill in the ledger, and needs its own dimensions for that.
		if g == nil || n.Role == facts.Agent && n.Usage.Any() && g.host != nil && g.host.Role == facts.Agent {
			g = &factsGroup{}
			groups, byResource[n.Resource] = append(groups, g), g
		}
		if g.nodes = append(g.nodes, n); !n.Released && (g.host == nil || fitnessForFacts(n) > fitnessForFacts(g.host)) {
			g.host = n
		}
	}
	return groups
}

func fitnessForFacts(n *model.Node) int {
	if n.Role == facts.Agent && n.Winner == nil {
		return 3
	}
	return fitnessAsHost(n)
}

type factsWriter struct {
	*writer
	encoder *facts.Encoder
	host    *model.Node
	// arguments numbers the distinct arguments of the release from firstArguments on. A digest would let them be guessed.
	arguments      map[uint32]uint32
	firstArguments uint32
	requests       []facts.ToolRequest
}

func (f *factsWriter) number(digest uint32) uint32 {
	if digest == 0 {
		return 0
	}
	if f.arguments == nil {
		f.arguments = map[uint32]uint32{}
	}
	if f.arguments[digest] == 0 {
		f.arguments[digest] = f.firstArguments + uint32(len(f.arguments))
	}
	return f.arguments[digest]
}

func (f *factsWriter) add(n *model.Node) {
	entry := n.AsEmitted()
	entry.Content, entry.Override, entry.Arguments = 0, 0, f.number(n.Arguments)
	if n.Span.Role == facts.Chain && n.Role == facts.Step && n.Up != nil && n.Up.IsGenAI() {
		entry.Name = "" // A step's name may quote its task.
	}
	if m := n.ModelCall; m != nil && !n.Released && m.Opens() {
		entry.Results = dialect.Results(f.span(n).Span)
	}
	f.requests = append(f.requests[:0], n.Requests...)
	for i := range f.requests {
		r := &f.requests[i]
		r.Arguments, r.Ignored = f.number(r.Arguments), f.Ignores(n, r)
	}
	for requests, answers := f.requests, n.Answers; ; {
		entry.Requests, requests = cutList(requests)
		entry.Answers, answers = cutList(answers)
		if f.encoder.Add(&entry); f.encoder.Len() >= factsPerEvent {
			f.flush()
		}
		if len(requests) == 0 && len(answers) == 0 {
			return
		}
		entry = facts.Span{ID: n.ID, Traits: facts.Continues, Part: entry.Part + 1}
	}
}

func cutList[T any](list []T) (first, rest []T) {
	at := min(len(list), listedPerEntry)
	return slices.Clip(list[:at]), list[at:]
}

func (f *factsWriter) flush() {
	if f.encoder.Len() > 0 {
		// As text, since not every backend takes an attribute of bytes.
		f.addEvent(f.host, attr.Facts).PutStr(attr.Facts, base64.StdEncoding.EncodeToString(f.encoder.Take()))
	}
}
