package dialect

import "github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"

type list = []string

// conventions are the OpenTelemetry GenAI conventions, under current and older names.
// They are read first on every span that any dialect matches.
var conventions = Dialect{
	Name:  "GenAI conventions",
	Match: Match{Attribute: list{attr.Operation, attr.Model, attr.ToolName}},
	Role: Roles{
		From:      attr.Operation,
		Agent:     list{"invoke_agent", "invoke_workflow"},
		Model:     list{"chat", "generate_content", "text_completion", "realtime_inference", "call_llm"},
		Embedding: list{"embeddings", "embedding"},
		Tool:      list{"execute_tool"},
		Chain:     list{"chain"},
		Step:      list{"agent_step", "plan", "execute_task"},
		Other:     list{"create_agent", "retrieval", "rerank", "fetch_response", "*_memory", "*_memory_store"},
	},
	Keys: Keys{
		InputTokens:     list{"gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens"},
		OutputTokens:    list{"gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens"},
		CacheReadTokens: list{"gen_ai.usage.cache_read.input_tokens", "gen_ai.usage.cache_read_input_tokens"},
		CacheWriteTokens: list{
			"gen_ai.usage.cache_write.input_tokens", "gen_ai.usage.cache_write_input_tokens",
			"gen_ai.usage.cache_creation.input_tokens", "gen_ai.usage.cache_creation_input_tokens",
		},
		ReasoningTokens: list{"gen_ai.usage.reasoning.output_tokens", "gen_ai.usage.reasoning_tokens"},
		TotalTokens:     list{"gen_ai.usage.total_tokens"},
		Cost:            list{"gen_ai.usage.cost*", "gen_ai.usage.input_cost", "gen_ai.usage.output_cost", "gen_ai.usage.total_cost", "gen_ai.cost.*"},
		Model:           list{"gen_ai.response.model", attr.Model},
		Provider:        list{attr.Provider, "gen_ai.system"},
		AgentName:       list{"gen_ai.agent.name", "gen_ai.workflow.name"},
		ResponseID:      list{"gen_ai.response.id"},
		ConversationID:  list{"gen_ai.conversation.id", "session.id"},
		FinishReason:    list{"gen_ai.response.finish_reasons", "gen_ai.response.finish_reason"},
		Response:        list{outputMessages, "gen_ai.completion"},
		ToolName:        list{attr.ToolName},
		CallID:          list{attr.ToolCallID, "gen_ai.tool.call_id"},
		ToolArguments:   list{"gen_ai.tool.call.arguments"},
		ToolResult:      list{"gen_ai.tool.call.result"},
	},
	FailedWhen: list{"error.type"},
	classify:   classifyConventions,
	quirk:      readConventions,
}

// builtins are read in this order on each span that they match. A span can be in several,
// and each corrects the ones before: an emitter's own keys are more exact than the conventions.
//
// A count whose key has a dot in it is enough to match. Any other key is read only once its dialect has matched.
var builtins = []Dialect{
	// Instrumentations of many frameworks.
	{
		Name:  "MCP",
		Match: Match{Attribute: list{"mcp.method.name"}},
		Role:  Roles{From: "mcp.method.name", Tool: list{"tools/call"}, Other: list{"*"}},
	},
	{
		Name:  "LiteLLM",
		Match: Match{Scope: "litellm", SpanName: list{"litellm_request"}, Attribute: list{attr.Operation + "=acompletion", attr.Operation + "=completion"}},
		Role: Roles{
			From:      attr.Operation,
			Model:     list{"completion", "acompletion", "atext_completion", "responses", "aresponses", "anthropic_messages"},
			Embedding: list{"aembedding"},
		},
		classify: classifyLiteLLM, quirk: readLiteLLM,
	},
	{
		Name:  "OpenInference",
		Match: Match{Attribute: list{"openinference.span.kind"}},
		Role: Roles{
			From: "openinference.span.kind", Agent: list{"AGENT"}, Model: list{"LLM"}, Embedding: list{"EMBEDDING"},
			Tool: list{"TOOL"}, Chain: list{"CHAIN"}, Other: list{"*"},
		},
		Keys: Keys{
			InputTokens: list{"llm.token_count.prompt"}, OutputTokens: list{"llm.token_count.completion"}, TotalTokens: list{"llm.token_count.total"},
			CacheReadTokens:  list{"llm.token_count.prompt_details.cache_read"},
			CacheWriteTokens: list{"llm.token_count.prompt_details.cache_write"},
			ReasoningTokens:  list{"llm.token_count.completion_details.reasoning"},
			Cost:             list{"llm.cost.*"},
			Model:            list{"llm.model_name", "embedding.model_name"}, Provider: list{"llm.provider", "llm.system"},
			AgentName: list{"agent.name", "graph.node.id"}, FinishReason: list{"llm.finish_reason"},
			ToolName: list{"tool.name"}, CallID: list{"tool.id", "tool_call.id"}, ToolArguments: list{"input.value"}, ToolResult: list{"output.value"},
		},
		quirk: readOpenInference,
	},
	{
		Name:  "OpenLLMetry",
		Match: Match{Attribute: list{"traceloop.span.kind", "llm.request.type"}},
		Role:  Roles{From: "traceloop.span.kind", Agent: list{"agent", "workflow"}, Tool: list{"tool"}, Step: list{"task"}},
		Keys: Keys{
			ReasoningTokens: list{"llm.usage.reasoning_tokens"}, TotalTokens: list{"llm.usage.total_tokens"},
			FinishReason:  list{"gen_ai.completion.0.finish_reason"},
			ToolName:      list{attr.ToolName, "traceloop.entity.name"},
			ToolArguments: list{"traceloop.entity.input"}, ToolResult: list{"traceloop.entity.output"},
		},
		classify: classifyOpenLLMetry, quirk: readOpenLLMetry,
	},
	{
		Name:  "OpenLIT",
		Match: Match{Scope: "(?i).*openlit.*", Attribute: list{"gen_ai.tool.args"}},
		Keys:  Keys{ToolArguments: list{"gen_ai.tool.args"}},
		quirk: readOpenLIT,
	},
	{
		Name:  "Sentry",
		Match: Match{Attribute: list{"sentry.op=gen_ai.*"}},
		Role: Roles{
			From: "sentry.op", Agent: list{"gen_ai.invoke_agent"}, Tool: list{"gen_ai.execute_tool"}, Embedding: list{"gen_ai.embeddings"},
			Model: list{"gen_ai.chat", "gen_ai.responses", "gen_ai.messages", "gen_ai.generate_content"},
		},
		Keys: Keys{
			CacheReadTokens:  list{"gen_ai.usage.input_tokens.cached"},
			CacheWriteTokens: list{"gen_ai.usage.input_tokens.cache_write"},
			ReasoningTokens:  list{"gen_ai.usage.output_tokens.reasoning"},
			ToolArguments:    list{"gen_ai.tool.input"}, ToolResult: list{"gen_ai.tool.output"},
		},
		quirk: readSentry,
	},
	{
		Name:     "Laminar",
		Match:    Match{Scope: `lmnr\.tracer`, Attribute: list{"lmnr.span.type"}},
		Role:     Roles{From: "lmnr.span.type", Model: list{"LLM"}, Tool: list{"TOOL"}},
		Keys:     Keys{CallID: list{"lmnr.association.properties.metadata.tool_call_id"}, ToolArguments: list{"lmnr.span.input"}, ToolResult: list{"lmnr.span.output"}},
		classify: classifyLaminar, quirk: failOnException,
	},
	{
		Name:  "Langfuse",
		Match: Match{Attribute: list{"langfuse.observation.type"}},
		Role: Roles{
			From: "langfuse.observation.type", Agent: list{"agent"}, Model: list{"generation"}, Embedding: list{"embedding"},
			Tool: list{"tool"}, Chain: list{"chain"},
		},
		Keys: Keys{
			Cost: list{"langfuse.observation.cost_details"}, Model: list{"langfuse.observation.model.name"},
			Provider: list{"langfuse.observation.metadata.ls_provider"}, Response: list{"langfuse.observation.output"},
			ToolArguments: list{"langfuse.observation.input"}, ToolResult: list{"langfuse.observation.output"},
		},
		FailedWhen:   list{"langfuse.observation.level=ERROR"},
		hasInternals: true, classify: classifyLangfuse, quirk: readLangfuse,
	},
	{
		Name:  "MLflow",
		Match: Match{Attribute: list{"mlflow.spanType"}},
		Role: Roles{
			From: "mlflow.spanType", Agent: list{"AGENT"}, Model: list{"CHAT_MODEL", "LLM"}, Embedding: list{"EMBEDDING"},
			Tool: list{"TOOL"}, Chain: list{"CHAIN"},
		},
		Keys: Keys{
			Usage: list{"mlflow.chat.tokenUsage", "usage"}, Cost: list{"mlflow.llm.cost"},
			Model: list{"mlflow.llm.model", "model"}, Provider: list{"mlflow.llm.provider"}, Response: list{"mlflow.spanOutputs"},
			CallID: list{"tool_call_id"}, ToolArguments: list{"mlflow.spanInputs"}, ToolResult: list{"mlflow.spanOutputs"},
		},
		hasInternals: true, quirk: unquoteNames,
	},
	{
		// Its exporter calls a prompt template chat, and a retriever embeddings.
		Name:  "LangSmith",
		Match: Match{Attribute: list{"langsmith.span.kind"}},
		Role:  Roles{From: "langsmith.span.kind", Model: list{"llm"}, Embedding: list{"embedding"}, Tool: list{"tool"}, Chain: list{"chain"}, Step: list{"*"}},
		Keys: Keys{
			Usage:         list{"langsmith.usage_metadata", "langsmith.metadata.usage_metadata"},
			Provider:      list{"langsmith.metadata.ls_provider"},
			ToolArguments: list{"gen_ai.prompt"}, ToolResult: list{"gen_ai.completion"},
		},
		quirk: readLangSmith,
	},
	{
		Name:  "Monocle",
		Match: Match{Scope: "monocle_apptrace", Attribute: list{"monocle_apptrace.version"}},
		Role: Roles{
			From: "span.type", Agent: list{"agentic.invocation"}, Model: list{"inference", "inference.framework"},
			Tool: list{"agentic.tool.invocation"}, Chain: list{"agentic.turn", "agentic.request"},
		},
		Keys:         Keys{ToolName: list{"entity.1.name"}},
		hasInternals: true, quirk: readMonocle,
	},

	// Frameworks.
	{
		// Some file formats drop the scope.
		Name:     "LangChain",
		Match:    Match{Scope: ".*langchain.*", Attribute: list{`metadata=*"langgraph_*`, `metadata=*"ls_*`}},
		classify: classifyLangChain, quirk: readLangChain,
	},
	{
		Name:  "OpenAI Agents",
		Match: Match{Scope: ".*openai.agents.*", SpanName: list{"handoff to *"}, Attribute: list{attr.Operation + "=agent_handoff"}},
		Role:  Roles{From: attr.Operation, Tool: list{"agent_handoff"}},
		quirk: readOpenAIAgents,
	},
	{
		// Its newer telemetry follows the conventions.
		Name:  "Vercel AI SDK",
		Match: Match{Attribute: list{"ai.operationId", "ai.toolCall.id"}},
		Role: Roles{
			From: "ai.operationId", Agent: list{"ai.generateText", "ai.streamText", "ai.generateObject", "ai.streamObject"},
			Model: list{"*.doGenerate", "*.doStream"}, Embedding: list{"*.doEmbed", "*.doRerank"}, Tool: list{"ai.toolCall"}, Step: list{"*"},
		},
		Keys: Keys{
			InputTokens:      list{"ai.usage.inputTokens", "ai.usage.promptTokens", "ai.usage.tokens"},
			OutputTokens:     list{"ai.usage.outputTokens", "ai.usage.completionTokens"},
			CacheReadTokens:  list{"ai.usage.cachedInputTokens", "ai.usage.inputTokenDetails.cacheReadTokens"},
			CacheWriteTokens: list{"ai.usage.inputTokenDetails.cacheWriteTokens"},
			ReasoningTokens:  list{"ai.usage.reasoningTokens", "ai.usage.outputTokenDetails.reasoningTokens"},
			TotalTokens:      list{"ai.usage.totalTokens"}, UncachedTokens: list{"ai.usage.inputTokenDetails.noCacheTokens"},
			Model: list{"gen_ai.response.model", attr.Model, "ai.model.id"}, Provider: list{"ai.model.provider"},
			ResponseID: list{"ai.response.id"}, FinishReason: list{"ai.response.finishReason"},
			ToolName: list{"ai.toolCall.name"}, CallID: list{"ai.toolCall.id"}, ToolArguments: list{"ai.toolCall.args"}, ToolResult: list{"ai.toolCall.result"},
		},
		quirk: readVercel,
	},
	{
		Name:  "Google ADK",
		Match: Match{Scope: `gcp\.vertex\.agent`, Attribute: list{adkResponse}},
		Role:  Roles{Model: list{"call_llm"}, Tool: list{"execute_tool *"}},
		Keys:  Keys{Response: list{adkResponse}, ToolArguments: list{"gcp.vertex.agent.tool_call_args"}, ToolResult: list{adkResult}},
		quirk: readADK,
	},
	{
		Name:       "Strands",
		Match:      Match{Scope: "strands.*", Attribute: list{"gen_ai.system=" + strandsName, attr.Provider + "=" + strandsName, strandsStatus, "event_loop.cycle_id", "agent_loop.cycle_id"}},
		FailedWhen: list{strandsStatus + "=error"},
		classify:   classifyStrands, quirk: readStrands,
	},
	{
		Name:     "Mastra",
		Match:    Match{Attribute: list{"mastra.span.type"}},
		Role:     Roles{From: "mastra.span.type", Agent: list{"workflow_run"}},
		classify: classifyMastra, quirk: readMastra,
	},
	{
		Name:       "Genkit",
		Match:      Match{Attribute: list{"genkit:type"}},
		Role:       Roles{From: "genkit:metadata:subtype", Agent: list{"flow", "agent"}, Model: list{"model"}, Tool: list{"tool*"}},
		Keys:       Keys{Response: list{"genkit:output"}, ToolName: list{"genkit:name"}, ToolArguments: list{"genkit:input"}},
		FailedWhen: list{"genkit:state=error"},
		classify:   classifyGenkit, quirk: readGenkit,
	},
	{
		// Formats 1 and 2 give agents and tools no operation name.
		Name:  "Pydantic AI",
		Match: Match{Scope: "pydantic.ai.*", SpanName: list{"agent run"}, Attribute: list{pydanticMessages, "pydantic_ai.tool.deferral.name", "pydantic_ai.tool.failure_stage", "logfire.msg=running tool*"}},
		Role:  Roles{Agent: list{"agent run"}, Step: list{"running tools"}},
		Keys: Keys{
			InputTokens: list{"gen_ai.aggregated_usage.input_tokens"}, OutputTokens: list{"gen_ai.aggregated_usage.output_tokens"},
			CacheReadTokens:  list{"gen_ai.aggregated_usage.cache_read.input_tokens", "gen_ai.usage.details.cache_read_tokens"},
			CacheWriteTokens: list{"gen_ai.aggregated_usage.cache_creation.input_tokens", "gen_ai.usage.details.cache_write_tokens"},
			ReasoningTokens:  list{"gen_ai.aggregated_usage.reasoning.output_tokens", "gen_ai.usage.details.reasoning_tokens", "gen_ai.usage.details.thoughts_tokens"},
			Cost:             list{"operation.cost"}, AgentName: list{"gen_ai.agent.name", "agent_name"},
			ToolArguments: list{"tool_arguments"}, ToolResult: list{"tool_response"},
		},
		FailedWhen: list{"pydantic_ai.tool.failure_stage"},
		classify:   classifyPydantic, quirk: readPydantic,
	},
	{
		// Outside an agent, this span runs the tool loop and sums its usage.
		Name:  "Microsoft.Extensions.AI",
		Match: Match{SpanName: list{"orchestrate_tools"}},
		Role:  Roles{Chain: list{"orchestrate_tools"}},
	},
	{
		Name:  "Semantic Kernel",
		Match: Match{Scope: "(?i).*semantic_?kernel.*", Attribute: list{attr.Operation + "=*completions"}},
		Role:  Roles{From: attr.Operation, Model: list{"*completions"}},
	},
	{
		Name:  "Spring AI",
		Match: Match{Attribute: list{"spring.ai.kind"}},
		Role:  Roles{From: "spring.ai.kind", Tool: list{"tool_call"}, Chain: list{"chat_client"}, Step: list{"advisor"}},
		Keys:  Keys{ToolName: list{"spring.ai.tool.definition.name"}, CallID: list{"spring.ai.tool.call.id"}, ToolArguments: list{"spring.ai.tool.call.arguments"}},
		quirk: readSpring,
	},
	{
		Name:         "LlamaIndex",
		Match:        Match{Scope: `llamaindex\.opentelemetry\.tracer`},
		Role:         Roles{Agent: list{"*Agent.run", "AgentWorkflow.run"}, Tool: list{"*Tool.call", "*Tool.acall"}},
		hasInternals: true, classify: classifyLlamaIndex, quirk: readLlamaIndex,
	},
	{
		Name:  "LlamaIndex with OpenInference",
		Match: Match{Scope: `openinference\.instrumentation\.llama_index`},
		Role:  Roles{Step: list{"*._prepare_chat_with_tools"}},
		quirk: readLlamaIndex,
	},
	{Name: "smolagents", Match: Match{Scope: `openinference\.instrumentation\.smolagents`}, quirk: readSmolagents},
	{Name: "BeeAI", Match: Match{Scope: ".*beeai.*"}, quirk: readBeeAI},
	{
		Name:     "Haystack",
		Match:    Match{Attribute: list{"haystack.component.type"}, SpanName: list{"haystack.agent.run"}},
		Role:     Roles{From: "haystack.component.type", Model: list{"*Generator"}},
		Keys:     Keys{Response: list{haystackOutput}},
		classify: classifyHaystack, quirk: readHaystack,
	},
	{
		Name:  "LiveKit Agents",
		Match: Match{Scope: "livekit-agents", Attribute: list{"lk.function_tool.name"}},
		Role:  Roles{Agent: list{"agent_session"}, Tool: list{"function_tool"}, Step: list{"agent_turn", "llm_node"}},
		Keys: Keys{
			ToolName: list{"lk.function_tool.name"}, CallID: list{"lk.function_tool.id"},
			ToolArguments: list{"lk.function_tool.arguments"}, ToolResult: list{"lk.function_tool.output"},
		},
		FailedWhen: list{"lk.function_tool.is_error=true"},
	},

	// Providers' clients, and coding agents.
	{
		Name:  "Anthropic",
		Match: Match{Attribute: list{"anthropic.request.id", "anthropic.message.stop_reason", compactionInput}},
		Keys:  Keys{FinishReason: list{"anthropic.message.stop_reason"}, RequestID: list{"anthropic.request.id"}},
		quirk: readAnthropic,
	},
	{
		Name:  "Claude Code",
		Match: Match{SpanName: list{"claude_code.*"}},
		Role: Roles{
			Agent: list{"claude_code.interaction"}, Model: list{"claude_code.llm_request"},
			Tool: list{"claude_code.tool", "claude_code.tool.execution"}, Step: list{"claude_code.tool.blocked_on_user"},
		},
		Keys: Keys{
			UncachedTokens: list{"input_tokens"}, OutputTokens: list{"output_tokens"},
			CacheReadTokens: list{"cache_read_tokens"}, CacheWriteTokens: list{"cache_creation_tokens"}, Cost: list{"cost_usd"},
			FinishReason: list{"stop_reason"}, ToolName: list{"tool_name"}, CallID: list{"tool_use_id"}, RequestID: list{"request_id"},
		},
		FailedWhen: list{"success=false"}, RejectedWhen: list{"decision=reject"},
		hasInternals: true, quirk: readClaudeCode,
	},
	{Name: "Claude Agent SDK", Match: Match{Scope: ".*openinference.*claude.agent.sdk"}, quirk: readClaudeAgentSDK},
	{
		Name:  "Codex",
		Match: Match{Scope: "codex[-_].*", Attribute: list{"codex.tool.phase"}},
		Role:  Roles{Agent: list{"session_task.turn"}},
		Keys: Keys{
			InputTokens: list{"codex.turn.token_usage.input_tokens"}, OutputTokens: list{"codex.turn.token_usage.output_tokens"},
			CacheReadTokens:  list{"codex.turn.token_usage.cached_input_tokens"},
			CacheWriteTokens: list{"codex.turn.token_usage.cache_write_input_tokens"},
			ReasoningTokens:  list{"codex.turn.token_usage.reasoning_output_tokens", "codex.usage.reasoning_output_tokens"},
			TotalTokens:      list{"codex.turn.token_usage.total_tokens", "codex.usage.total_tokens"},
			UncachedTokens:   list{"codex.turn.token_usage.non_cached_input_tokens"},
			Model:            list{"model"}, ToolName: list{"tool_name"}, CallID: list{"call_id"}, ConversationID: list{"conversation.id"},
		},
		hasInternals: true, classify: classifyCodex, quirk: readCodex,
	},
	{
		Name:  "Gemini CLI",
		Match: Match{Scope: "gemini-cli", Attribute: list{"gen_ai.agent.name=gemini-cli"}},
		Role: Roles{
			From: attr.Operation, Agent: list{"user_prompt", "agent_call"}, Model: list{"llm_call"},
			Tool: list{"tool_call"}, Step: list{"schedule_tool_calls"},
		},
		quirk: readGeminiCLI,
	},
	{
		Name:         "Qwen Code",
		Match:        Match{SpanName: list{"qwen-code.*"}},
		Role:         Roles{Tool: list{"qwen-code.tool", "qwen-code.tool.execution"}},
		Keys:         Keys{ReasoningTokens: list{"thoughts_token_count"}, CallID: list{"tool.call_id"}},
		FailedWhen:   list{"success=false"},
		hasInternals: true,
	},
	// Its model calls and tools are the Vercel AI SDK's. Its own Tool.execute repeats each of those tools.
	{Name: "opencode", Match: Match{Scope: "opencode"}, classify: classifyOpencode},
	{Name: "GitHub Copilot", Match: Match{Scope: `github\.copilot.*`}, RejectedWhen: list{"error.type=denied"}},
}

// habits are what emitters are known to leave out of their totals. Nothing on a span need show it.
var habits = []Dialect{
	{
		Name:               "OpenLLMetry's habits",
		Match:              Match{Scope: `@traceloop/instrumentation-(anthropic|bedrock)|opentelemetry\.instrumentation\.bedrock`},
		InputIncludesCache: new(false),
	},
	{
		// Its other instrumentations add the cache in.
		Name:               "OpenLIT's habits",
		Match:              Match{Scope: `(?i).*openlit.*(anthropic|bedrock)|openlit(\.otel\.tracing)?`},
		InputIncludesCache: new(false), habitsFor: anthropic | bedrock,
	},
	{
		Name:               "Microsoft Agent Framework's habits",
		Match:              Match{Scope: "agent_framework"},
		InputIncludesCache: new(false), habitsFor: anthropic | bedrock, habitsBefore: version{1, 24},
	},
	{
		Name:                    "Microsoft Agent Framework's habits with Gemini",
		Match:                   Match{Scope: "agent_framework"},
		OutputIncludesReasoning: new(false), habitsFor: gemini,
	},
	{
		Name:               "Spring AI's habits",
		Match:              Match{Scope: `org\.springframework.*`},
		InputIncludesCache: new(false), habitsFor: anthropic, hidesParts: true,
	},
	{
		Name:               "the Claude Agent SDK's habits in JavaScript",
		Match:              Match{Scope: "@arizeai/openinference-instrumentation-claude-agent-sdk"},
		InputIncludesCache: new(false), hidesParts: true,
	},
	{
		// Each model span holds the total so far of the LLM object that made it.
		Name:              "CrewAI's habits under AWS's distribution",
		Match:             Match{Scope: `amazon\.opentelemetry\.distro\.instrumentation\.crewai`},
		keepsRunningTotal: true, habitsBefore: version{0, 19},
	},
	{
		Name:                    "Gemini CLI's and Agno's habits",
		Match:                   Match{Scope: `gemini-cli|openinference\.instrumentation\.agno`},
		OutputIncludesReasoning: new(false), habitsFor: gemini, hidesParts: true,
	},
}
