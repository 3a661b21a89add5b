# Bill every token, then keep traces with errors from the backend.
# With action: drop, their tokens would never reach the ledger.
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
    action: annotate
  filter/violated:
    trace_conditions:
      - span.attributes["agent_contract.verdict"] == "violated"

connectors:
  agent_ledger:
    dimensions: [team]
  forward:

exporters:
  otlp_grpc:
    endpoint: ${env:BACKEND:-127.0.0.1:14317}
    tls:
      insecure: ${env:BACKEND_INSECURE:-true}
    # A batch that fails is sent again to the ledger too, so this exporter waits and never fails.
    sending_queue:
      block_on_overflow: true
      sizer: bytes
      queue_size: 67108864
      storage: file_storage
    retry_on_failure:
      max_elapsed_time: 0
  prometheus:
    endpoint: 127.0.0.1:8889
    # The exporter holds the totals, and restarts one that it has expired.
    metric_expiration: 48h
  agent_ledger_sql:
    # A SQLite file, or postgres://... for several collectors.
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
      processors: [filter/violated]
      exporters: [otlp_grpc]
    metrics/ledger:
      receivers: [agent_ledger]
      exporters: [prometheus]
    logs/ledger:
      receivers: [agent_ledger]
      exporters: [agent_ledger_sql]
