# One binary with our processor and its peer, so that all runs share a baseline.
dist:
  name: otelcol-bench
  output_path: .build/bench

receivers:
  - gomod: go.opentelemetry.io/collector/receiver/otlpreceiver v0.165.0

processors:
  - gomod: github.com/agentcontractprocessor/agentcontractprocessor v0.1.0
  - gomod: go.opentelemetry.io/collector/processor/batchprocessor v0.165.0
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/processor/tailsamplingprocessor v0.165.0

exporters:
  - gomod: go.opentelemetry.io/collector/exporter/otlpexporter v0.165.0
  - gomod: github.com/agentcontractprocessor/agentcontractprocessor v0.1.0
    import: github.com/agentcontractprocessor/agentcontractprocessor/agentledgersqlexporter

connectors:
  - gomod: github.com/agentcontractprocessor/agentcontractprocessor v0.1.0
    import: github.com/agentcontractprocessor/agentcontractprocessor/agentledgerconnector

extensions:
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/extension/storage/filestorage v0.165.0
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/extension/pprofextension v0.165.0

replaces:
  - github.com/agentcontractprocessor/agentcontractprocessor => ../..
