from opentelemetry.instrumentation.langchain import LangchainInstrumentor

from sdk import provider

LangchainInstrumentor().instrument(tracer_provider=provider)
