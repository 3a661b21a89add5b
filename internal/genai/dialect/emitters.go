package dialect

import (
	"slices"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
)

type list = []string

// emitter is all that is known of one framework, instrumentation or coding agent. Each has a file of its own.
type emitter struct {
	// spans are the dialects of its spans, and events those of its log events.
	// A count whose key has a dot in it is enough to match. Any other key is read only once its dialect has matched.
	spans, events []Dialect
	// habits are what it is known to leave out of its totals. Nothing on a span need show them.
	habits []Dialect

	// Another's instrumentation may record a framework, so these three apply to the spans of every dialect.
	refusals    []refusal
	readResult  func(s *span, result string)
	readAnySpan func(*span)
}

// refusal is a fixed text that a framework gives as the result of a call that never ran.
type refusal struct {
	text    string
	outcome facts.Outcome
}

// emitters are read in this order on each span that they match. A span can be in several,
// and each corrects the ones before: an emitter's own keys are more exact than the conventions.
var emitters []*emitter

// These gather a part of every emitter.
var (
	refusals      []refusal
	resultReaders []func(*span, string)
	spanReaders   []func(*span)
)

// The emitters' own code uses these lists, so the compiler cannot work them out.
func init() {
	emitters = []*emitter{
		// Instrumentations of many frameworks.
		&conforming,
		&mcp,
		&liteLLM,
		&openInference,
		&openLLMetry,
		&openLIT,
		&sentry,
		&laminar,
		&langfuse,
		&mlflow,
		&langSmith,
		&monocle,
		// Frameworks.
		&langChain,
		&openAIAgents,
		&vercel,
		&googleADK,
		&strands,
		&mastra,
		&genkit,
		&pydanticAI,
		&extensionsAI,
		&agentFramework,
		&semanticKernel,
		&springAI,
		&llamaIndex,
		&smolagents,
		&beeAI,
		&haystack,
		&liveKit,
		&crewAI,
		&agno,
		&ag2,
		&dspy,
		&rig,
		&pipecat,
		// Providers' clients, and coding agents.
		&anthropicSDK,
		&claudeCode,
		&claudeAgentSDK,
		&codex,
		&geminiCLI,
		&qwenCode,
		&opencode,
		&copilot,
		&openClaw,
	}
	opensRefusal['t'], opensRefusal['e'] = true, true
	for _, e := range emitters {
		for _, r := range e.refusals {
			refusals = append(refusals, r)
			opensRefusal[r.text[0]] = true
		}
		if e.readResult != nil {
			resultReaders = append(resultReaders, e.readResult)
		}
		if e.readAnySpan != nil {
			spanReaders = append(spanReaders, e.readAnySpan)
		}
	}
}

// gather lists one part of every emitter, in order.
func gather(part func(*emitter) []Dialect) (all []Dialect) {
	for _, e := range emitters {
		all = append(all, part(e)...)
	}
	return all
}

func spanDialects() []Dialect {
	return slices.Insert(gather(func(e *emitter) []Dialect { return e.spans }), 0, conventions)
}

func eventDialects() []Dialect {
	return slices.Insert(gather(func(e *emitter) []Dialect { return e.events }), 0, conventions, conventionEvents)
}
