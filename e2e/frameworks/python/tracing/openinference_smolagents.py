from openinference.instrumentation.smolagents import SmolagentsInstrumentor

from sdk import provider

SmolagentsInstrumentor().instrument(tracer_provider=provider)
