display_name: Agent Contract Processor
type: agent_contract
github_project: agentcontractprocessor/agentcontractprocessor

status:
  disable_codecov_badge: true
  class: processor
  stability:
    alpha: [traces]
  distributions: []

tests:
  # Spans leave later, and with other requests' spans.
  skip_context_propagation: true

attributes:
  processor:
    description: The id of the processor instance.
    type: string
  refusal_reason:
    name_override: reason
    description: Why the request was refused.
    type: string
    enum: [buffer_full, too_many_tenants, storage, downstream, stopped]
  release_reason:
    name_override: reason
    description: Why the trace left the buffer.
    type: string
    enum: [complete, idle, non_genai, max_age, memory, shutdown]
  removal_reason:
    name_override: reason
    description: Why the spans do not go downstream.
    type: string
    enum: [duplicate, replaced, dropped, refused, retries_exhausted, shutdown]
  rule:
    description: The rule that fired.
    type: string
  storage_fault:
    name_override: reason
    description: What went wrong.
    type: string
    enum: [damaged_record, write_failed]
  token_type:
    name_override: type
    description: The class of tokens.
    type: string
    enum: [input, output]
  verdict:
    description: The trace's verdict, or none for a trace that was not judged.
    type: string
    enum: [violated, repaired, undecided, warned, clean, none]

telemetry:
  metrics:
    processor_agent_contract_buffer_bytes:
      enabled: true
      description: Memory taken by waiting spans, the history of released traces and undelivered output.
      stability: alpha
      unit: "By"
      attributes: [processor]
      gauge:
        value_type: int
        async: true
    processor_agent_contract_buffer_limit_bytes:
      enabled: true
      description: The value of max_buffer_mib.
      stability: alpha
      unit: "By"
      attributes: [processor]
      gauge:
        value_type: int
        async: true
    processor_agent_contract_findings:
      enabled: true
      description: Findings written.
      stability: alpha
      unit: "{finding}"
      attributes: [processor, rule]
      sum:
        value_type: int
        monotonic: true
    processor_agent_contract_held_tokens_max:
      enabled: true
      description: Input and output tokens of the costliest trace that still waits.
      stability: alpha
      unit: "{token}"
      attributes: [processor]
      gauge:
        value_type: int
        async: true
    processor_agent_contract_spans_accepted:
      enabled: true
      description: Spans acknowledged, or read back from storage at start-up.
      stability: alpha
      unit: "{span}"
      attributes: [processor]
      sum:
        value_type: int
        monotonic: true
    processor_agent_contract_spans_added:
      enabled: true
      description: Spans added by repairs.
      stability: alpha
      unit: "{span}"
      attributes: [processor]
      sum:
        value_type: int
        monotonic: true
    processor_agent_contract_spans_held:
      enabled: true
      description: Spans that wait to be judged or delivered.
      stability: alpha
      unit: "{span}"
      attributes: [processor]
      gauge:
        value_type: int
        async: true
    processor_agent_contract_spans_late:
      enabled: true
      description: Spans that came after their GenAI trace had left.
      stability: alpha
      unit: "{span}"
      attributes: [processor]
      sum:
        value_type: int
        monotonic: true
    processor_agent_contract_spans_refused:
      enabled: true
      description: Spans in requests that were refused with a retryable error.
      stability: alpha
      unit: "{span}"
      attributes: [processor, refusal_reason]
      sum:
        value_type: int
        monotonic: true
    processor_agent_contract_spans_removed:
      enabled: true
      description: Accepted or added spans that do not go downstream.
      stability: alpha
      unit: "{span}"
      attributes: [processor, removal_reason]
      sum:
        value_type: int
        monotonic: true
    processor_agent_contract_spans_sent:
      enabled: true
      description: Spans that the next component accepted.
      stability: alpha
      unit: "{span}"
      attributes: [processor]
      sum:
        value_type: int
        monotonic: true
    processor_agent_contract_spans_undelivered:
      enabled: true
      description: Held spans that have left the buffer, and that the next component has yet to accept.
      stability: alpha
      unit: "{span}"
      attributes: [processor]
      gauge:
        value_type: int
        async: true
    processor_agent_contract_spans_unread:
      enabled: true
      description: Spans that look like a model call or a tool, and that no dialect reads. They are passed on, and not billed.
      stability: alpha
      unit: "{span}"
      attributes: [processor]
      sum:
        value_type: int
        monotonic: true
    processor_agent_contract_spans_untrusted:
      enabled: true
      description: Accepted spans whose agent_contract attributes and events were removed, because trust_upstream is false.
      stability: alpha
      unit: "{span}"
      attributes: [processor]
      sum:
        value_type: int
        monotonic: true
    processor_agent_contract_storage_faults:
      enabled: true
      description: Stored records that were damaged and skipped, and writes that failed.
      stability: alpha
      unit: "{fault}"
      attributes: [processor, storage_fault]
      sum:
        value_type: int
        monotonic: true
    processor_agent_contract_tokens_dropped:
      enabled: true
      description: Billable tokens in dropped runs.
      stability: alpha
      unit: "{token}"
      attributes: [processor, token_type]
      sum:
        value_type: int
        monotonic: true
    processor_agent_contract_traces_released:
      enabled: true
      description: Releases of a trace from the buffer. Late spans are a further release.
      stability: alpha
      unit: "{trace}"
      attributes: [processor, release_reason, verdict]
      sum:
        value_type: int
        monotonic: true
