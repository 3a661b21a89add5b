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
    # Agents send here, so what they write under agent_contract is not believed.
    trust_upstream: false
    inherit: [team]
    action: annotate
    max_buffer_mib: 64
    shutdown_timeout: 20s

connectors:
  agent_ledger:
    dimensions:
      - name: team
        default: unknown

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
    # A SQLite file, or postgres://... for several collectors.
    datasource: ${env:LEDGER:-ledger.db}
    # A batch that fails is sent again to the backend too, so this exporter waits and never fails.
    retry_on_failure:
      enabled: true
      initial_interval: 500ms
      max_interval: 5s
      max_elapsed_time: 0

extensions:
  health_check:
    endpoint: "[${env:POD_IP:-127.0.0.1}]:13133"

service:
  extensions: [health_check]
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
    # Coding agents often export only logs. Nothing of them is kept but tokens and tool calls.
    logs/agents:
      receivers: [otlp]
      processors: [memory_limiter]
      exporters: [agent_ledger]
