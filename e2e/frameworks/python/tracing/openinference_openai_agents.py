from openinference.instrumentation.openai_agents import OpenAIAgentsInstrumentor

from sdk import provider

OpenAIAgentsInstrumentor().instrument(tracer_provider=provider)
