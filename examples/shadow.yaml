# Shadow mode: traces go to the backend as they came. A copy is judged, and gives
# metrics on 127.0.0.1:8889 and a file of usage, calls and findings.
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

connectors:
  agent_ledger:
    dimensions: [team]

exporters:
  otlp_grpc:
    endpoint: ${env:BACKEND:-127.0.0.1:14317}
    tls:
      insecure: ${env:BACKEND_INSECURE:-true}
  prometheus:
    endpoint: 127.0.0.1:8889
    # The exporter holds the totals, and restarts one that it has expired.
    metric_expiration: 48h
  agent_ledger_sql:
    datasource: ${env:LEDGER:-ledger.db}

service:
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
