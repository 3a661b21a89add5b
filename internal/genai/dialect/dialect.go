// Package dialect turns spans into facts. It is the only place that knows frameworks.
//
// A dialect is a row of data: which spans are its own, what their roles are, and
// where each fact is. Each emitter has a file, with its rows and the code for what
// no row can say. Users declare theirs in the same form.
package dialect

// Dialect says how one emitter writes its spans. docs/reference/dialects.md describes each key.
type Dialect struct {
	Name  string `mapstructure:"name"`
	Match Match  `mapstructure:"match"`
	Role  Roles  `mapstructure:"role"`
	Keys  Keys   `mapstructure:"keys"`
	// FailedWhen and RejectedWhen list attributes as KEY=VALUE, any of which is a sign of that outcome.
	FailedWhen   Patterns `mapstructure:"failed_when"`
	RejectedWhen Patterns `mapstructure:"rejected_when"`
	// The emitter's habits count where a span's own numbers do not decide. Nil leaves it to the conventions.
	InputIncludesCache      *bool `mapstructure:"input_includes_cache"`
	OutputIncludesReasoning *bool `mapstructure:"output_includes_reasoning"`

	// habitsFor limits the habits to the models of some providers.
	habitsFor family
	// habitsBefore, if set, is the version of the scope in which they ended.
	habitsBefore version
	// hidesParts is set if a count that is left out of its total may be on no attribute either.
	hidesParts bool
	// keepsRunningTotal is set if a model span's counts include those of the calls before it.
	keepsRunningTotal bool
	// hasInternals is set if the spans that get no role are known to be neither model calls nor tools.
	hasInternals bool
	// classify corrects the role before any key is read, and quirk corrects the facts afterwards.
	classify, quirk func(*span)
}

// Patterns are texts, each of which may have a * at its start or its end. In YAML, one text stands for a list of one.
type Patterns = []string

// Match says which spans are a dialect's own. Any one of its parts is enough.
type Match struct {
	// Attribute lists keys that the span has, as KEY or KEY=VALUE.
	Attribute Patterns `mapstructure:"attribute"`
	// Scope is an RE2 pattern for the whole name of the instrumentation scope.
	Scope string `mapstructure:"scope"`
	// SpanName lists names of spans.
	SpanName Patterns `mapstructure:"span_name"`
}

// Roles lists the values that give a span each role. They are tried in this order, whatever their case.
type Roles struct {
	// From is the attribute that has the value. If it is empty, the value is the span's name.
	From      string   `mapstructure:"from"`
	Agent     Patterns `mapstructure:"agent"`
	Model     Patterns `mapstructure:"model"`
	Embedding Patterns `mapstructure:"embedding"`
	Tool      Patterns `mapstructure:"tool"`
	// Chain is an agent where it is outermost, and a step elsewhere.
	Chain Patterns `mapstructure:"chain"`
	Step  Patterns `mapstructure:"step"`
	// Other is GenAI work that is none of these, such as a retrieval.
	Other Patterns `mapstructure:"other"`
	// Ignore is for spans of which nothing is read, such as those that repeat another's usage.
	Ignore Patterns `mapstructure:"ignore"`
}

// Keys lists, for each fact, the attributes that may hold it.
// In a user's dialect a key may go on into the attribute's JSON, as in acme.output.replies.0.model.
type Keys struct {
	InputTokens      []string `mapstructure:"input_tokens"`
	OutputTokens     []string `mapstructure:"output_tokens"`
	CacheReadTokens  []string `mapstructure:"cache_read_tokens"`
	CacheWriteTokens []string `mapstructure:"cache_write_tokens"`
	ReasoningTokens  []string `mapstructure:"reasoning_tokens"`
	// Units has the keys of any other unit, by its name in genai-prices.
	Units map[string][]string `mapstructure:",remain"`
	// NotUsage lists counts that are not charged for.
	NotUsage Patterns `mapstructure:"not_usage"`
	// TotalTokens and UncachedTokens show how the other counts are meant.
	TotalTokens    []string `mapstructure:"total_tokens"`
	UncachedTokens []string `mapstructure:"uncached_tokens"`
	// Usage is a JSON object with counts under a provider's own names.
	Usage []string `mapstructure:"usage"`
	// Cost is what a repair takes off a span together with its counts.
	Cost Patterns `mapstructure:"cost"`
	// EstimatedCost is the emitter's own estimate in dollars, and Charge what a gateway charged.
	EstimatedCost []string `mapstructure:"estimated_cost"`
	Charge        []string `mapstructure:"charge"`

	// ServiceTier is the tier that served the request. Batch is true on a request of a batch.
	ServiceTier []string `mapstructure:"service_tier"`
	Speed       []string `mapstructure:"speed"`
	Batch       []string `mapstructure:"batch"`
	Host        []string `mapstructure:"host"`
	// askedTier and otherModel are as in provider.Terms.
	askedTier, otherModel []string

	Model      []string `mapstructure:"model"`
	Provider   []string `mapstructure:"provider"`
	AgentName  []string `mapstructure:"agent_name"`
	ResponseID []string `mapstructure:"response_id"`
	// RequestID and ConversationID let the ledger join records across traces, and logs with spans.
	RequestID      []string `mapstructure:"request_id"`
	ConversationID []string `mapstructure:"conversation_id"`
	FinishReason   []string `mapstructure:"finish_reason"`
	// Response is a model's answer as JSON, in which its requests for tools are found.
	Response []string `mapstructure:"response"`

	ToolName      []string `mapstructure:"tool_name"`
	CallID        []string `mapstructure:"call_id"`
	ToolArguments []string `mapstructure:"tool_arguments"`
	ToolResult    []string `mapstructure:"tool_result"`
	DecidedBy     []string `mapstructure:"decided_by"`
	MCPServer     []string `mapstructure:"mcp_server"`
}
