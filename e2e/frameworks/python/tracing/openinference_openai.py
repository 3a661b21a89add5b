from openinference.instrumentation.openai import OpenAIInstrumentor

from sdk import provider

OpenAIInstrumentor().instrument(tracer_provider=provider)
