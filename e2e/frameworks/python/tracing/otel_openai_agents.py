from opentelemetry.instrumentation.genai.openai import OpenAIInstrumentor
from opentelemetry.instrumentation.genai.openai_agents import OpenAIAgentsInstrumentor

from sdk import provider

OpenAIAgentsInstrumentor().instrument(tracer_provider=provider, disable_openai_trace_export=True)
OpenAIInstrumentor().instrument(tracer_provider=provider)
