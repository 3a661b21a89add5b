from openinference.instrumentation.langchain import LangChainInstrumentor

from sdk import provider

LangChainInstrumentor().instrument(tracer_provider=provider)
