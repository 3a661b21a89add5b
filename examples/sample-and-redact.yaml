# Bill from every span. Then send the backend each violated trace and a tenth of
# the rest, with no prompts or tool arguments. docs/sampling.md explains the order.
receivers:
  otlp:
    protocols:
      grpc:
        endpoint: 127.0.0.1:4317
      http:
        endpoint: 127.0.0.1:4318

processors:
  agent_contract:
    # Agents send here, so what they write under agent_contract is not believed.
    trust_upstream: false
    inherit: [team]
  transform/keep_violated:
    error_mode: ignore
    trace_statements:
      # The sampler obeys this attribute, so a sender's own is removed.
      - delete_key(span.attributes, "sampling.priority")
      # It also reads the trace state, and drops a span whose state it cannot parse, such as Sentry's.
      - set(span.trace_state, "")
      - set(span.attributes["sampling.priority"], 1) where span.attributes["agent_contract.verdict"] == "violated"
  probabilistic_sampler:
    sampling_percentage: ${env:SAMPLING_PERCENTAGE:-10}
  # Every attribute of a resource, scope, span or event is removed unless it is named here.
  redaction:
    allow_all_keys: false
    summary: silent
    allowed_keys:
      - team
      - error.type
      - exception.type
      - http.request.method
      - http.response.status_code
      - http.route
      - gen_ai.operation.name
      - gen_ai.provider.name
      - gen_ai.system
      - gen_ai.request.model
      - gen_ai.response.model
      - gen_ai.response.id
      - gen_ai.agent.name
      - gen_ai.conversation.id
      - gen_ai.tool.name
      - gen_ai.tool.call.id
      - gen_ai.tool.call.outcome
      - openinference.span.kind
      - llm.model_name
      - tool.name
    ignored_key_patterns:
      - ^agent_contract\.
      - ^(service|deployment|telemetry|k8s)\.
      - ^(gen_ai\.usage|llm\.token_count|ai\.usage)\.
  # The redaction processor reads neither of these.
  transform/redact:
    error_mode: ignore
    trace_statements:
      # Errors often quote a tool's arguments.
      - set(span.status.message, "")
      # No processor can edit a link's attributes.
      - set(span.links, nil)
  # These events are for the ledger alone.
  filter/facts:
    trace_conditions:
      - spanevent.name == "agent_contract.facts"

connectors:
  agent_ledger:
    dimensions: [team]
  forward:

exporters:
  otlp_grpc:
    endpoint: ${env:BACKEND:-127.0.0.1:14317}
    tls:
      insecure: ${env:BACKEND_INSECURE:-true}
    sending_queue:
      block_on_overflow: true
      sizer: bytes
      queue_size: 67108864
    retry_on_failure:
      max_elapsed_time: 0
  agent_ledger_sql:
    datasource: ${env:LEDGER:-ledger.db}
    # A batch that fails is sent again to the backend too, so this exporter waits and never fails.
    retry_on_failure:
      enabled: true
      max_elapsed_time: 0

service:
  pipelines:
    traces:
      receivers: [otlp]
      processors: [agent_contract]
      exporters: [agent_ledger, forward]
    traces/backend:
      receivers: [forward]
      processors: [transform/keep_violated, probabilistic_sampler, filter/facts, redaction, transform/redact]
      exporters: [otlp_grpc]
    logs/ledger:
      receivers: [agent_ledger]
      exporters: [agent_ledger_sql]
