# A gateway: it stores what it acknowledges, annotates traces, writes the ledger,
# and serves each team's tokens on port 8889.
receivers:
  otlp:
    protocols:
      grpc:
        endpoint: "[${env:POD_IP:-127.0.0.1}]:4317"
      http:
        endpoint: "[${env:POD_IP:-127.0.0.1}]:4318"

processors:
  memory_limiter:
    check_interval: 1s
    limit_mib: 896
    spike_limit_mib: 112
  agent_contract:
    # Set it to true if only sidecars can reach this gateway, so that their marks are believed.
    trust_upstream: ${env:TRUST_UPSTREAM:-false}
    inherit: [team]
    action: annotate
    max_buffer_mib: 256
    shutdown_timeout: 30s
    storage: file_storage

connectors:
  agent_ledger:
    dimensions:
      - name: team
        default: unknown

exporters:
  otlp_grpc:
    endpoint: ${env:BACKEND:-127.0.0.1:14317}
    tls:
      insecure: ${env:BACKEND_INSECURE:-true}
    # A batch that fails is sent again to the ledger too, so this exporter waits and never fails.
    sending_queue:
      block_on_overflow: true
      sizer: bytes
      queue_size: 268435456
      storage: file_storage
    retry_on_failure:
      max_elapsed_time: 0
  agent_ledger_sql:
    # A SQLite file, or postgres://... for several collectors.
    datasource: ${env:LEDGER:-ledger.db}
    # Coding agents do not resend their logs for long, so records wait on disk while the database is down.
    sending_queue:
      storage: file_storage
      block_on_overflow: true
      sizer: bytes
      queue_size: 268435456
  prometheus:
    endpoint: "[${env:POD_IP:-127.0.0.1}]:8889"
    # The exporter holds the totals, and restarts one that it has expired.
    metric_expiration: 48h

extensions:
  health_check:
    endpoint: "[${env:POD_IP:-127.0.0.1}]:13133"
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
  extensions: [health_check, file_storage]
  telemetry:
    metrics:
      readers:
        - pull:
            exporter:
              prometheus:
                host: ${env:POD_IP:-127.0.0.1}
                port: 8888
                without_type_suffix: true
                without_units: true
  pipelines:
    traces:
      receivers: [otlp]
      processors: [memory_limiter, agent_contract]
      exporters: [otlp_grpc, agent_ledger]
    metrics/ledger:
      receivers: [agent_ledger]
      exporters: [prometheus]
    logs/ledger:
      receivers: [agent_ledger]
      exporters: [agent_ledger_sql]
    # Coding agents often export only logs. The ledger keeps their tokens and tool calls, and all logs go on.
    logs/agents:
      receivers: [otlp]
      processors: [memory_limiter]
      exporters: [agent_ledger, otlp_grpc]
