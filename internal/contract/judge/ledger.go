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

// factsGroup is spans of one resource. Its host carries their facts.
type factsGroup struct {
	host  *model.Node
	nodes []*model.Node
}

// annotateFacts adds the events that carry facts. With earlier, it includes the spans that left before any was GenAI.
func (w *writer) annotateFacts(encoder *facts.Encoder, earlier bool) {
	f := factsWriter{writer: w, encoder: encoder, firstArguments: binary.LittleEndian.Uint32(w.host.ID[:])}
	f.compared = comparedCalls(w.Calls)
	for _, c := range w.Calls {
		if c.IsSilent() {
			if f.followsSilence == nil {
				f.followsSilence = map[*model.ModelCall]bool{}
			}
			f.followsSilence[c.Reader()] = true
		}
	}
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
		if g == nil {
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
	compared       map[*model.Node]bool
	// followsSilence has the model calls whose input is the only record of how a tool ended.
	followsSilence map[*model.ModelCall]bool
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

// comparedCalls says of each model span with calls whether they are all over. The ledger then needs no digests of their arguments.
func comparedCalls(calls []*model.Call) map[*model.Node]bool {
	compared := map[*model.Node]bool{}
	for _, c := range calls {
		if c.Request == nil {
			continue
		}
		for _, n := range c.Request.By.Spans {
			if all, seen := compared[n]; all || !seen {
				compared[n] = isOver(c)
			}
		}
	}
	return compared
}

func isOver(c *model.Call) bool {
	return c.Request != nil && c.Outcome == facts.Executed && !c.Failed
}

func (f *factsWriter) add(n *model.Node) {
	entry := n.AsEmitted()
	entry.Content, entry.Override, entry.Inherited = 0, 0, nil
	entry.Arguments = f.number(n.Arguments)
	if n.Span.Role == facts.Chain && n.Role == facts.Step && n.Up != nil && n.Up.IsGenAI() {
		entry.Name = "" // A step's name may quote its task.
	}
	// Only a tool that may answer a request in another trace, or another part of this one, keeps its digests.
	if c := n.Call; c != nil && (c.Request != nil || n.Follows() != nil && c.Outcome == facts.Executed) {
		entry.Values = ""
		entry.Mark(facts.ArgumentsSame, c.Arguments == facts.Same)
		entry.Mark(facts.ArgumentsChanged, c.Arguments == facts.Changed)
	}
	if m := n.ModelCall; m != nil && !n.Released && (m.MayShowUnlistedCalls() || f.followsSilence[m]) {
		entry.Results = dialect.Results(f.span(n).Span)
	}
	f.requests = append(f.requests[:0], n.Requests...)
	for i := range f.requests {
		r := &f.requests[i]
		r.Arguments = f.number(r.Arguments)
		r.Ignored = f.Ignores(n, r)
		if f.compared[n] {
			r.Values = ""
		}
	}
	requests, answers := f.requests, n.Answers
	for {
		entry.Requests, requests = cutList(requests)
		entry.Answers, answers = cutList(answers)
		f.encoder.Add(&entry)
		if f.encoder.Len() >= factsPerEvent {
			f.flush()
		}
		if len(requests) == 0 && len(answers) == 0 {
			return
		}
		entry = facts.Span{ID: n.ID, Shape: facts.Shape{Start: n.Start}, Traits: facts.Continues, Part: entry.Part + 1}
		entry.Arrived = entry.Shape
	}
}

func cutList[T any](list []T) (first, rest []T) {
	at := min(len(list), listedPerEntry)
	return slices.Clip(list[:at]), list[at:]
}

func (f *factsWriter) flush() {
	if f.encoder.Len() == 0 {
		return
	}
	// As text, since not every backend takes an attribute of bytes.
	encoded := base64.StdEncoding.EncodeToString(f.encoder.Take())
	attributes := f.addEvent(f.host, attr.Facts)
	attributes.EnsureCapacity(2)
	attributes.PutStr(attr.Facts, encoded)
	attributes.PutInt(attr.FactsLength, int64(len(encoded)))
	if tolerance := f.policy.options.Tolerance; tolerance != model.DefaultTolerance {
		attributes.PutInt(attr.FactsTolerance, int64(tolerance))
	}
}
