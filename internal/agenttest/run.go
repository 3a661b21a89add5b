package agenttest

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/usage"
)

// Options say what a generated run may contain.
type Options struct {
	// Faults adds overruns, vanished calls, retries, missing ids, usage on tools and wrong totals.
	Faults bool
	// Echoes adds tokens that take several spans to bill: duplicate model spans, and agents with no model span.
	Echoes bool
	// Start is when the run begins. The default is Epoch.
	Start time.Time
	// Prompt, if set, gives each model call's input messages.
	Prompt func() string
}

// Run is a generated agent run and its truth.
type Run struct {
	Spans  Spans
	Tokens Tokens
	// Calls are in order of name, and each has a name of its own.
	Calls []Call
	// Errors are the sorted rules that hold under the default contract.
	Errors []string
}

type generator struct {
	*Builder
	Options
	Run   Run
	rng   *rand.Rand
	now   int
	names int
}

// Generate makes the run with the number. The same number gives the same run.
func Generate(number uint64, options Options) Run {
	g := &generator{Builder: NewBuilder(number), Options: options, rng: rand.New(rand.NewPCG(number, 0))}
	if !options.Start.IsZero() {
		g.Origin = options.Start
	}
	if g.oneIn(2) {
		g.agent(Root, 0)
	} else {
		g.within(Root, "POST /ask", nil, func(request ptrace.Span) { g.agent(request, 0) })
	}
	g.Run.Spans = g.Spans.ByEnd()
	slices.SortFunc(g.Run.Calls, func(a, b Call) int { return cmp.Compare(a.Name, b.Name) })
	slices.Sort(g.Run.Errors)
	g.Run.Errors = slices.Compact(g.Run.Errors)
	return g.Run
}

func (g *generator) oneIn(n int) bool { return g.rng.IntN(n) == 0 }

func (g *generator) tick() int {
	g.now += 1 + g.rng.IntN(40)
	return g.now
}

func (g *generator) fault(rule string) { g.Run.Errors = append(g.Run.Errors, rule) }

func (g *generator) within(parent ptrace.Span, name string, attributes Attributes, work func(ptrace.Span)) ptrace.Span {
	span := g.Add(parent, name, g.tick(), 0, attributes)
	if work != nil {
		work(span)
	}
	span.SetEndTimestamp(g.At(g.tick()))
	return span
}

// spend returns counts that no other request of the run has.
func (g *generator) spend() Tokens {
	g.names++
	tokens := Tokens{int64(1000*g.names + g.rng.IntN(1000)), int64(1 + g.rng.IntN(200))}
	g.Run.Tokens.Add(tokens)
	return tokens
}

func setUsage(span ptrace.Span, tokens Tokens) {
	span.Attributes().PutInt(attr.Usage[usage.Input], tokens.Input)
	span.Attributes().PutInt(attr.Usage[usage.Output], tokens.Output)
}

func (g *generator) agent(parent ptrace.Span, depth int) {
	name := "agent" + strconv.Itoa(depth)
	before, turns := g.Run.Tokens, 1+g.rng.IntN(3)
	var own, last Tokens
	span := g.within(parent, "invoke_agent "+name, Agent(name), func(agent ptrace.Span) {
		for turn := range turns {
			work := func(step ptrace.Span) {
				last = g.turn(step, depth, turn == turns-1)
				own.Add(last)
			}
			if g.oneIn(3) {
				g.within(agent, "step", Attributes{attr.Operation: "agent_step"}, work)
			} else {
				work(agent)
			}
		}
	})
	switch g.rng.IntN(4) {
	case 0:
		setUsage(span, Tokens{g.Run.Tokens.Input - before.Input, g.Run.Tokens.Output - before.Output})
	case 1:
		setUsage(span, own)
	case 2:
		if g.Faults && turns > 1 {
			setUsage(span, last)
			g.fault("agent_usage_low")
		}
	}
}

func (g *generator) turn(parent ptrace.Span, depth int, final bool) Tokens {
	var requests []Request
	for !final && (len(requests) == 0 || len(requests) < 3 && g.oneIn(2)) {
		g.names++
		requests = append(requests, Request{fmt.Sprintf("tool%03d", g.names), fmt.Sprintf("call_%d", g.names)})
	}
	tokens := g.spend()
	attributes := Chat(tokens.Input, tokens.Output, requests...)
	if g.Prompt != nil {
		attributes["gen_ai.input.messages"] = g.Prompt()
	}
	start := g.now
	g.within(parent, "chat model-1", attributes, func(chat ptrace.Span) {
		if g.Echoes && g.oneIn(3) {
			scope := g.Scope
			g.Scope = "model-client"
			g.within([]ptrace.Span{chat, parent}[g.rng.IntN(2)], "chat model-1", Chat(tokens.Input, tokens.Output), nil)
			g.Scope = scope
		}
	})
	// Model calls that are closer than the tolerance could be concurrent.
	g.now = max(g.now, start+150)
	for _, request := range requests {
		g.Run.Calls = append(g.Run.Calls, g.call(parent, request, tokens, depth))
	}
	return tokens
}

func (g *generator) call(parent ptrace.Span, r Request, requester Tokens, depth int) Call {
	name, tool := "execute_tool "+r.Name, Tool(r.Name, r.ID)
	call := Call{Name: r.Name, Outcome: "executed", Attempts: 1}
	if g.Faults && g.oneIn(2) {
		return g.faultyCall(parent, r, requester, call)
	}
	switch kind := g.rng.IntN(8); {
	case kind == 0:
		Fail(g.within(parent, name, tool, nil))
		call.Failed = true
	case kind == 1:
		g.within(parent, name, tool.With(Attributes{attr.ToolOutcome: "rejected"}), nil)
		call.Outcome, call.Attempts = "rejected", 0
	case kind == 2 && depth < 2:
		g.within(parent, name, tool, func(span ptrace.Span) { g.agent(span, depth+1) })
	case kind == 3 && g.Echoes:
		g.within(parent, name, tool, func(span ptrace.Span) {
			tokens := g.spend()
			g.within(span, "invoke_agent remote", Agent("remote").With(Usage(tokens.Input, tokens.Output)), nil).SetKind(ptrace.SpanKindClient)
		})
	case kind == 4:
		g.within(parent, name, tool, func(span ptrace.Span) { g.within(span, "SELECT", Attributes{"db.system.name": "postgresql"}, nil) })
	default:
		g.within(parent, name, tool, nil)
	}
	return call
}

func (g *generator) faultyCall(parent ptrace.Span, r Request, requester Tokens, call Call) Call {
	name, tool := "execute_tool "+r.Name, Tool(r.Name, r.ID)
	switch g.rng.IntN(6) {
	case 0:
		g.Add(parent, name, g.tick(), g.now+60_000, tool)
		g.fault("outlives_agent")
	case 1:
		call.Outcome, call.Attempts = "unknown", 0
		g.fault("call_without_span")
	case 2:
		for ; call.Attempts == 1 || g.oneIn(3); call.Attempts++ {
			Fail(g.within(parent, name, tool, nil))
		}
		g.within(parent, name, tool, nil)
		g.fault("call_id_reused")
	case 3:
		g.within(parent, name, Tool(r.Name, ""), nil)
	case 4:
		setUsage(g.within(parent, name, tool, nil), requester)
		g.fault("usage_on_tool")
	default:
		setUsage(g.within(parent, name, tool, nil), g.spend())
		g.fault("usage_on_tool")
	}
	return call
}
