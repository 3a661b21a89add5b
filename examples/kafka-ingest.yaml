# Scale-out, first tier: stateless. All spans of a trace go to one partition.
receivers:
  otlp:
    protocols:
      grpc:
        endpoint: "[${env:POD_IP:-127.0.0.1}]:4317"
        include_metadata: true
      http:
        endpoint: "[${env:POD_IP:-127.0.0.1}]:4318"
        include_metadata: true

processors:
  memory_limiter:
    check_interval: 1s
    limit_mib: 448
    spike_limit_mib: 56

exporters:
  kafka:
    brokers: ["${env:KAFKA:-127.0.0.1:9092}"]
    traces:
      topic: otlp_spans
    partition_traces_by_id: true
    # Both tiers must learn of added partitions within the processor's grace_period.
    metadata:
      refresh_interval: 5s
    include_metadata_keys: [x-tenant]
    producer:
      required_acks: -1
      compression: zstd
      # One record is one trace's share of a request. The topic must allow this size too.
      max_message_bytes: 8388608
    # A request is acknowledged only once Kafka has it.
    sending_queue:
      enabled: false
    retry_on_failure:
      enabled: false

service:
  pipelines:
    traces:
      receivers: [otlp]
      processors: [memory_limiter]
      exporters: [kafka]
