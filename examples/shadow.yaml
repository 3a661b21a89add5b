# Shadow mode: traces go to the backend as they came. A copy is judged, and gives
# a ledger, and metrics on 127.0.0.1:8889.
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

connectors:
  agent_ledger:
    dimensions: [team]

exporters:
  otlp_grpc:
    endpoint: ${env:BACKEND:-127.0.0.1:14317}
    tls:
      insecure: ${env:BACKEND_INSECURE:-true}
    sending_queue:
      storage: file_storage
    retry_on_failure:
      max_elapsed_time: 0
  prometheus:
    endpoint: 127.0.0.1:8889
    # The exporter holds the totals, and restarts one that it has expired.
    metric_expiration: 48h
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
      exporters: [otlp_grpc]
    traces/shadow:
      receivers: [otlp]
      processors: [agent_contract]
      exporters: [agent_ledger]
    metrics/ledger:
      receivers: [agent_ledger]
      exporters: [prometheus]
    logs/ledger:
      receivers: [agent_ledger]
      exporters: [agent_ledger_sql]
