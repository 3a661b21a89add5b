# A sidecar: it judges one application's traces, writes the ledger, and sends them to a gateway.
# The gateway may write the same ledger: each request is still counted once.
receivers:
  otlp:
    protocols:
      grpc:
        endpoint: 127.0.0.1:4317
      http:
        endpoint: 127.0.0.1:4318

processors:
  memory_limiter:
    check_interval: 1s
    limit_mib: 288
    spike_limit_mib: 36
  agent_contract:
    inherit: [team]
    storage: file_storage
    action: annotate
    max_buffer_mib: 64
    shutdown_timeout: 20s
    # Its volume may end with its pod.
    drain_on_shutdown: true

connectors:
  agent_ledger: &dimensions
    dimensions:
      - name: team
        default: unknown
  agent_ledger/logs: *dimensions

exporters:
  otlp_grpc:
    endpoint: ${env:GATEWAY:-127.0.0.1:14317}
    tls:
      insecure: ${env:GATEWAY_INSECURE:-true}
    # The processor batches, keeps and retries. A queue here would drop what it cannot send.
    sending_queue:
      enabled: false
    retry_on_failure:
      enabled: false
  agent_ledger_sql:
    # A SQLite file, or postgres://... for several collectors. With no queue, a shutdown leaves no span's records behind.
    datasource: ${env:LEDGER:-ledger.db}
  agent_ledger_sql/logs:
    datasource: ${env:LEDGER:-ledger.db}
    # Coding agents do not resend their logs for long, so records wait on disk while the database is down.
    sending_queue:
      storage: file_storage
      block_on_overflow: true
      sizer: bytes
      queue_size: 268435456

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
    logs/ledger:
      receivers: [agent_ledger]
      exporters: [agent_ledger_sql]
    # Coding agents often export only logs. The ledger keeps their tokens and tool calls, and all logs go on.
    logs/agents:
      receivers: [otlp]
      processors: [memory_limiter]
      exporters: [agent_ledger/logs, otlp_grpc]
    logs/agents_ledger:
      receivers: [agent_ledger/logs]
      exporters: [agent_ledger_sql/logs]
