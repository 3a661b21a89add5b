from openinference.instrumentation.agno import AgnoInstrumentor

from sdk import provider

AgnoInstrumentor().instrument(tracer_provider=provider)
