# Bill from every span. Then send the backend each violated trace and a tenth of
# the rest, with no prompts or tool arguments. docs/guides/sampling.md explains the order.
receivers:
  otlp:
    protocols:
      grpc:
        endpoint: 127.0.0.1:4317
      http:
        endpoint: 127.0.0.1:4318

processors:
  agent_contract:
    inherit: [team]
    storage: file_storage
  transform/keep_violated:
    error_mode: ignore
    trace_statements:
      # The sampler obeys this attribute, so a sender's own is removed.
      - delete_key(span.attributes, "sampling.priority")
      # It drops a span whose trace state it cannot parse, such as Sentry's. Only an earlier sampler's threshold stays.
      - replace_pattern(span.trace_state, "^(?:.*,)? *(ot=[^,]*).*$", "$$1")
      - set(span.trace_state, "") where not IsMatch(span.trace_state, "^ot=(rv:[0-9a-f]{14};)?th:[0-9a-f]{1,14}(;rv:[0-9a-f]{14})?$")
      - set(span.attributes["sampling.priority"], 1) where span.attributes["agent_contract.verdict"] == "violated"
  probabilistic_sampler:
    mode: proportional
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
      storage: file_storage
    retry_on_failure:
      max_elapsed_time: 0
  agent_ledger_sql:
    datasource: ${env:LEDGER:-ledger.db}

extensions:
  file_storage:
    directory: ${env:STORAGE_DIR:-storage}
    create_directory: true
    # Without it, a crash of the machine can lose acknowledged spans.
    fsync: true
    # Deleted spans stay readable in the file's free pages until it is compacted.
    compaction:
      on_start: true
      on_rebound: true
      cleanup_on_start: true
      directory: ${env:STORAGE_DIR:-storage}

service:
  extensions: [file_storage]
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
