# The set-ups that run live. setup.go describes the keys.

- name: pydantic-ai
  title: Pydantic AI
  environment: pydantic-ai
  app: pydantic_ai
  tracing: [pydantic_ai]
  packages: [pydantic-ai-slim]
  api: responses
  also: [cached_anthropic, cached_bedrock, reasoning_gemini, streaming_chat, streaming_anthropic, streaming_gemini, streaming_bedrock]

- name: langgraph-langsmith
  title: LangGraph with LangSmith
  environment: langgraph
  app: langgraph
  tracing: [langsmith]
  packages: [langgraph, langchain, langsmith]
  api: chat
  also: [cached_anthropic]
  env: [LANGSMITH_TRACING=true, LANGSMITH_TRACING_MODE=otel]
  hide: [LANGSMITH_HIDE_INPUTS=true, LANGSMITH_HIDE_OUTPUTS=true]

- name: langgraph-openinference
  title: LangGraph with OpenInference
  environment: langgraph
  app: langgraph
  tracing: [openinference_langchain]
  packages: [langgraph, langchain, openinference-instrumentation-langchain]
  api: chat
  also: [cached_anthropic, cached_bedrock, reasoning_gemini, streaming_responses]
  hide: &openinference [OPENINFERENCE_HIDE_INPUTS=true, OPENINFERENCE_HIDE_OUTPUTS=true]

- name: langgraph-openllmetry
  title: LangGraph with OpenLLMetry
  environment: langgraph
  app: langgraph
  tracing: [openllmetry_langchain]
  packages: [langgraph, langchain, opentelemetry-instrumentation-langchain]
  api: chat
  also: [cached_anthropic, cached_bedrock, reasoning_gemini]
  hide: [TRACELOOP_TRACE_CONTENT=false]

- name: langgraph-langfuse
  title: LangGraph with Langfuse
  environment: langgraph
  app: langgraph
  tracing: [langfuse]
  packages: [langgraph, langchain, langfuse]
  api: chat
  also: [cached_anthropic, cached_bedrock, reasoning_gemini]
  without: [nocontent]

- name: langgraph-mlflow
  title: LangGraph with MLflow
  environment: langgraph
  app: langgraph
  tracing: [mlflow]
  packages: [langgraph, langchain, mlflow-skinny]
  api: chat
  also: [cached_anthropic, reasoning_gemini]
  without: [nocontent]

- name: langgraph-stacked
  title: LangGraph with both OpenInference and OpenLLMetry
  environment: langgraph
  app: langgraph
  tracing: [openinference_langchain, openllmetry_langchain]
  packages: [langgraph, langchain, openinference-instrumentation-langchain, opentelemetry-instrumentation-langchain]
  api: chat
  without: [cached, reasoning] # Streaming has both.
  hide: [OPENINFERENCE_HIDE_INPUTS=true, OPENINFERENCE_HIDE_OUTPUTS=true, TRACELOOP_TRACE_CONTENT=false]

- name: openai-agents-openinference
  title: OpenAI Agents with OpenInference
  environment: openai-agents
  app: openai_agents
  tracing: [openinference_openai_agents]
  packages: [openai-agents, openinference-instrumentation-openai-agents]
  api: responses
  also: [cached_chat, streaming_chat]
  hide: [OPENAI_AGENTS_TRACE_INCLUDE_SENSITIVE_DATA=false]

- name: openai-agents-otel
  title: OpenAI Agents with OpenTelemetry's instrumentations
  environment: openai-agents
  app: openai_agents
  tracing: [otel_openai_agents]
  packages: [openai-agents, opentelemetry-instrumentation-genai-openai-agents, opentelemetry-instrumentation-genai-openai]
  api: responses
  also: [cached_chat]
  env: [OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=span_only]
  hide: [OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=no_content]

- name: google-adk
  title: Google ADK
  environment: google-adk
  app: google_adk
  tracing: [sdk_only]
  packages: [google-adk]
  api: gemini
  env: [OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=span_only]
  hide: [OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=no_content]

- name: google-adk-legacy
  title: Google ADK, in its legacy schema
  environment: google-adk
  app: google_adk
  tracing: [sdk_only]
  packages: [google-adk]
  api: gemini
  without: [cached, reasoning] # Streaming has both.
  env: [ADK_TELEMETRY_SCHEMA_VERSION_OPT_IN=1]
  hide: [ADK_CAPTURE_MESSAGE_CONTENT_IN_SPANS=false]

- name: strands
  title: Strands
  environment: strands
  app: strands
  tracing: [strands]
  packages: [strands-agents]
  api: bedrock
  also: [streaming_chat, streaming_anthropic, streaming_gemini]
  without: [reasoning]
  hide: [OTEL_SEMCONV_STABILITY_OPT_IN=gen_ai_unredacted_attributes=]

- name: crewai
  title: CrewAI with OpenInference
  environment: crewai
  app: crewai
  tracing: [openinference_crewai, openinference_openai]
  packages: [crewai, openinference-instrumentation-crewai, openinference-instrumentation-openai]
  api: chat
  without: [cancelled]
  hide: *openinference

- name: llamaindex-otel
  title: LlamaIndex with its own OpenTelemetry package
  environment: llamaindex
  app: llama_index
  tracing: [llama_index]
  packages: [llama-index-core, llama-index-observability-otel]
  api: chat
  without: [cached, reasoning, approval_granted, approval_denied, nocontent]

- name: llamaindex-openinference
  title: LlamaIndex with OpenInference
  environment: llamaindex
  app: llama_index
  tracing: [openinference_llama_index]
  packages: [llama-index-core, openinference-instrumentation-llama-index]
  api: chat
  also: [cached_anthropic]
  without: [approval_denied] # The tool itself asks, so a denial is only one of its results.
  hide: *openinference

- name: agent-framework
  title: Microsoft Agent Framework
  environment: agent-framework
  app: agent_framework
  tracing: [sdk_only]
  packages: [agent-framework-core]
  api: responses
  also: [cached_chat, cached_anthropic, cached_bedrock, reasoning_gemini, streaming_anthropic, streaming_gemini]
  env: [ENABLE_SENSITIVE_DATA=true]
  hide: [ENABLE_SENSITIVE_DATA=false]

- name: semantic-kernel
  title: Semantic Kernel
  environment: semantic-kernel
  app: semantic_kernel
  tracing: [sdk_only]
  packages: [semantic-kernel]
  api: chat
  also: [cached_anthropic]
  env: [SEMANTICKERNEL_EXPERIMENTAL_GENAI_ENABLE_OTEL_DIAGNOSTICS_SENSITIVE=true]
  hide:
    - SEMANTICKERNEL_EXPERIMENTAL_GENAI_ENABLE_OTEL_DIAGNOSTICS_SENSITIVE=false
    - SEMANTICKERNEL_EXPERIMENTAL_GENAI_ENABLE_OTEL_DIAGNOSTICS=true

- name: smolagents
  title: smolagents with OpenInference
  environment: smolagents
  app: smolagents
  tracing: [openinference_smolagents]
  packages: [smolagents, openinference-instrumentation-smolagents]
  api: chat
  without: [approval_granted, approval_denied, cancelled]
  hide: *openinference

- name: agno
  title: Agno with OpenInference
  environment: agno
  app: agno
  tracing: [openinference_agno]
  packages: [agno, openinference-instrumentation-agno]
  api: chat
  also: [cached_anthropic, reasoning_gemini, streaming_responses]
  hide: *openinference

# Spring AI records no content unless it is asked to, so every scenario is without.
- name: spring-ai-1
  title: Spring AI 1.1
  environment: spring-ai-1
  packages: [spring-ai-model]
  api: chat
  also: [cached_anthropic]
  without: [approval_granted, approval_denied, cancelled, nocontent]
  hides_failures: true

- name: spring-ai-2
  title: Spring AI 2.0
  environment: spring-ai-2
  packages: [spring-ai-model]
  api: chat
  also: [cached_anthropic]
  without: [approval_granted, approval_denied, cancelled, nocontent]
  hides_failures: true
