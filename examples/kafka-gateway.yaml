# Scale-out, second tier: run several, each with a name and a volume of its own, and all with one PostgreSQL ledger.
receivers:
  kafka:
    brokers: ["${env:KAFKA:-127.0.0.1:9092}"]
    traces:
      topics: [otlp_spans]
    group_id: agent-contract
    # A gateway that is back within session_timeout keeps its partitions. Keep it below the processor's idle_timeout.
    group_instance_id: ${env:GATEWAY_NAME:-gateway-0}
    session_timeout: 1m
    # This strategy revokes every partition in a rebalance, which tells every gateway that traces may have moved.
    group_rebalance_strategies: [sticky]
    # Both tiers must learn of added partitions within the processor's grace_period.
    metadata:
      refresh_interval: 5s
    initial_offset: earliest
    # An offset is marked once its spans are stored, and a refusal is retried for ever.
    message_marking:
      after: true
      on_permanent_error: true
    error_backoff:
      enabled: true
      initial_interval: 200ms
      max_interval: 5s
      multiplier: 1.5
      max_elapsed_time: 0

processors:
  memory_limiter:
    check_interval: 1s
    limit_mib: 896
    spike_limit_mib: 112
  agent_contract:
    inherit: [team]
    action: repair
    metadata_keys: [x-tenant]
    storage: file_storage
    # A gateway that is scaled away must leave nothing on its volume.
    drain_on_shutdown: true

connectors:
  agent_ledger:
    dimensions:
      - name: team
        default: unknown
      - name: x-tenant
        source: metadata

exporters:
  otlp_grpc:
    endpoint: ${env:BACKEND:-127.0.0.1:14317}
    tls:
      insecure: ${env:BACKEND_INSECURE:-true}
    # The processor batches, keeps and retries. A queue here would drop what it cannot send.
    sending_queue:
      enabled: false
    retry_on_failure:
      enabled: false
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
      receivers: [kafka]
      processors: [memory_limiter, agent_contract]
      exporters: [otlp_grpc, agent_ledger]
    logs/ledger:
      receivers: [agent_ledger]
      exporters: [agent_ledger_sql]
