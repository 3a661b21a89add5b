from openinference.instrumentation.llama_index import LlamaIndexInstrumentor

from sdk import provider

LlamaIndexInstrumentor().instrument(tracer_provider=provider)
