# The rows of each table, by folder of testdata. What cannot be seen is model-labelled.

frameworks:
  - {title: Pydantic AI, folders: [pydantic-ai]}
  - title: LangGraph with LangSmith
    folders: [langgraph-langsmith]
    unseen: &anthropic Proof that the Anthropic client's own traces repeat its requests
  - {title: LangGraph with OpenInference, folders: [langgraph-openinference], unseen: *anthropic}
  - {title: LangGraph with OpenLLMetry, folders: [langgraph-openllmetry], unseen: "Reasoning counts, on the model span"}
  - {title: LangGraph with Langfuse, folders: [langgraph-langfuse], unseen: *anthropic}
  - {title: LangGraph with MLflow, folders: [langgraph-mlflow], unseen: "Reasoning counts and Anthropic's cache writes, in its usage"}
  - {title: LangGraph with both OpenInference and OpenLLMetry, folders: [langgraph-stacked]}
  - title: OpenAI Agents with OpenInference
    folders: [openai-agents-openinference]
    unseen: Anything after an approval. Usage with content off, or of a Chat stream that does not ask for it. Chat's cache counts
  - {title: OpenAI Agents with OpenTelemetry's instrumentations, folders: [openai-agents-otel], unseen: Call ids on tools. That a run threw}
  - title: Google ADK, in both schemas
    folders: [google-adk, google-adk-legacy]
    unseen: A pause or a denial, with content off. That a tool was cancelled
  - {title: Strands, folders: [strands], unseen: Reasoning counts. The parent of a cancelled cycle's spans}
  - {title: CrewAI with OpenInference, folders: [crewai], unseen: Call ids on tools}
  - {title: LlamaIndex with its own OpenTelemetry package, folders: [llamaindex-otel], unseen: The usage of a stream}
  - {title: LlamaIndex with OpenInference, folders: [llamaindex-openinference], unseen: Call ids on tools}
  - {title: Microsoft Agent Framework, folders: [agent-framework], unseen: That a tool was cancelled}
  - title: Semantic Kernel
    folders: [semantic-kernel]
    unseen: The model's requests. Cache and reasoning counts. Any usage, with Anthropic. That a tool was cancelled
  - {title: smolagents with OpenInference, folders: [smolagents], unseen: "Cache and reasoning counts, in its usage. Call ids on tools"}
  - title: Agno with OpenInference
    folders: [agno]
    unseen: Reasoning counts, so Gemini's output is too low. A cancelled tool. Call ids on tools
  - title: Spring AI 1.1
    folders: [spring-ai-1]
    unseen: That a tool failed. The model's requests. Cache counts, so Anthropic's input is too low. Reasoning counts. A streamed call's agent
  - title: Spring AI 2.0
    folders: [spring-ai-2]
    unseen: That a tool failed. The model's requests. Reasoning counts, and a stream's cache counts

corpus:
  - {title: "Vercel AI SDK 7, GenAI telemetry", folders: [vercel-ai-genai], unseen: A tool that keeps running after a stream is aborted}
  - title: Vercel AI SDK 6, and 7's legacy telemetry
    folders: [vercel-ai-legacy, vercel-ai-v6]
    unseen: The tokens of an aborted stream. In legacy telemetry, an approved tool runs with no span
  - title: LangGraph with OpenInference
    folders: [langgraph-openinference, langgraph-react-openinference]
    unseen: The id of a tool that failed, so it is matched by name and arguments
  - {title: LangGraph with OpenLLMetry, folders: [langgraph-openllmetry], unseen: The tools' names and the model's requests}
  - title: OpenAI Agents with OpenInference
    folders: [openai-agents-openinference]
    unseen: A root, when a run throws. Any usage, with content off
  - {title: The OpenAI client with OpenLLMetry, folders: [openllmetry-openai], unseen: "The true usage of a stream, which it estimates"}
  - {title: Google ADK, folders: [google-adk, google-adk-noids], unseen: "A pause or a denial, with content off"}
  - {title: "Strands, in both conventions", folders: [strands, strands-latest-semconv]}
  - title: Strands with OpenTelemetry's OpenAI instrumentation
    folders: [strands-plus-otel-openai]
    unseen: A duplicate that lands in a trace of its own
  - {title: Mastra, folders: [mastra], unseen: A tool that keeps running after an abort}
  - {title: Genkit, folders: [genkit], unseen: Call ids on tools}

emitters:
  - title: Claude Code
    folders: [claude-code, claude-code-background, claude-code-older]
    unseen: The model's requests
  - title: Claude Agent SDK with OpenInference
    folders: [claude-agent-sdk-openinference, claude-agent-sdk-stacked]
    unseen: Model calls, call ids, denials, and the tokens of the cache and of sub-agents, unless Claude Code's own spans are on too
  - {title: Codex, folders: [codex], unseen: A command's exit code. That a failure was a denial}
  - title: Gemini CLI
    folders: [gemini-cli, gemini-cli-default]
    unseen: Thoughts and cache counts. An agent, since each step is a trace of its own. Any usage, by default
  - {title: Qwen Code, folders: [qwen-code], unseen: A denied call}
  - {title: opencode, folders: [opencode], unseen: "The last model call, if it exits before sending it"}
  - {title: Laminar, folders: [laminar-openai, laminar-anthropic], unseen: Call ids on tools. OpenAI's cache and reasoning counts}
  - title: LangChain with Langfuse
    folders: [langfuse-langchain-openai, langfuse-langchain-anthropic, langfuse-langchain-anthropic-wrapped]
    unseen: That the Anthropic client's own spans repeat its requests, unless a span encloses the run
  - {title: LangSmith, folders: [langsmith-openai, langsmith-anthropic], unseen: Call ids on tools}
  - {title: MCP with OpenLLMetry, folders: [mcp-openllmetry-bare, mcp-openllmetry-wrapped], unseen: Call ids on tools}
  - title: The Anthropic client's own spans
    folders: [native-anthropic, native-anthropic-content]
    unseen: The model's requests, with content off
  - {title: OpenInference, folders: [openinference-anthropic, openinference-openai-responses]}
  - title: OpenLIT
    folders: [openlit-openai-chat, openlit-openai-responses, openlit-anthropic, openlit-anthropic-stacked]
    unseen: The requests of Responses. Reasoning counts, but for Responses
  - {title: The Anthropic client with OpenLLMetry, folders: [openllmetry-anthropic], unseen: Response ids}
  - title: OpenTelemetry's OpenAI instrumentation
    folders: [otel-openai-chat, otel-openai-responses]
    unseen: The model's requests. Cache and reasoning counts
  - {title: Sentry, folders: [sentry-openai, sentry-anthropic, sentry-gemini], unseen: "Call ids on tools. Reasoning counts, but for Gemini"}
  - title: Vercel AI SDK 7, GenAI telemetry
    folders: [vercel-genai-responses, vercel-genai-anthropic, vercel-genai-google]
    unseen: Reasoning counts
  - {title: "Vercel AI SDK 7, legacy telemetry", folders: [vercel-legacy-responses, vercel-legacy-anthropic, vercel-legacy-google]}
  - {title: Vercel AI SDK 7 with OpenInference, folders: [vercel-openinference-responses, vercel-openinference-anthropic]}
  - {title: AG2, folders: [ag2]}
  - {title: BeeAI with OpenInference, folders: [beeai-openinference]}
  - {title: DSPy with OpenInference, folders: [dspy-openinference]}
  - {title: Haystack, folders: [haystack-native]}
  - {title: OpenAI Agents with OpenLLMetry, folders: [openai-agents-openllmetry]}
