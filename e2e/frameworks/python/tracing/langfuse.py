from langfuse import Langfuse
from langfuse.langchain import CallbackHandler
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter

Langfuse(span_exporter=OTLPSpanExporter())
callbacks = [CallbackHandler()]  # Pass these in the config of each run.
