# Repair every trace on its way to the backend.
receivers:
  otlp:
    protocols:
      grpc:
        endpoint: 127.0.0.1:4317
      http:
        endpoint: 127.0.0.1:4318

processors:
  agent_contract:
    action: repair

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

service:
  pipelines:
    traces:
      receivers: [otlp]
      processors: [agent_contract]
      exporters: [otlp_grpc]
