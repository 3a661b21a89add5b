# A sidecar: it judges one application's traces and sends them to a gateway.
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
    action: annotate
    max_buffer_mib: 64
    shutdown_timeout: 20s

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
      exporters: [otlp_grpc]
