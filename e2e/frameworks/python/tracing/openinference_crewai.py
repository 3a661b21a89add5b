from openinference.instrumentation.crewai import CrewAIInstrumentor

from sdk import provider

CrewAIInstrumentor().instrument(tracer_provider=provider)
