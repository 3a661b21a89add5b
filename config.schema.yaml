# The source of config.schema.json. It is apart from metadata.yaml because
# mdatagen would also write a Config struct from it, and ours is shared with the CLI.
config:
  description: Settings of the agent_contract processor.
  type: object
  properties:
    action:
      type: string
      enum: [annotate, repair, drop]
      default: annotate
      description: What to do about a finding whose rule has no entry in rules. drop applies to errors only.
    closure:
      type: string
      enum: [optimistic, containment]
      default: optimistic
      description: Whether work that outlives its agent moves beside it, or the agent is extended.
    dialects:
      type: slice
      description: How frameworks of your own write their spans. The first match wins, over the built-in dialects.
      values:
        type: object
        required: [name, match]
        properties:
          failed_when:
            type: slice
            values:
              type: string
          input_includes_cache:
            type: bool
          keys:
            type: object
            description: The attribute that holds each fact. Commas separate several. Any other unit of genai-prices may be a key too.
            properties:
              agent_name:
                type: string
              batch:
                type: string
              cache_read_tokens:
                type: string
              cache_write_tokens:
                type: string
              call_id:
                type: string
              charge:
                type: string
              conversation_id:
                type: string
              cost:
                type: string
              decided_by:
                type: string
              estimated_cost:
                type: string
              finish_reason:
                type: string
              host:
                type: string
              input_tokens:
                type: string
              mcp_server:
                type: string
              model:
                type: string
              not_usage:
                type: string
              output_tokens:
                type: string
              provider:
                type: string
              reasoning_tokens:
                type: string
              request_id:
                type: string
              response:
                type: string
              response_id:
                type: string
              service_tier:
                type: string
              speed:
                type: string
              tool_arguments:
                type: string
              tool_name:
                type: string
              tool_result:
                type: string
              total_tokens:
                type: string
              uncached_tokens:
                type: string
              usage:
                type: string
          match:
            type: object
            properties:
              attribute:
                type: string
                description: A key that the spans have, as KEY or KEY=VALUE.
              scope:
                type: string
                description: An RE2 pattern for the whole name of the scope.
              span_name:
                type: string
                description: A name, which may start or end with a star.
          name:
            type: string
          output_includes_reasoning:
            type: bool
          rejected_when:
            type: slice
            values:
              type: string
          role:
            type: object
            properties:
              agent:
                type: slice
                values:
                  type: string
              chain:
                type: slice
                values:
                  type: string
              embedding:
                type: slice
                values:
                  type: string
              from:
                type: string
                description: The attribute whose value gives the role. The default is the span's name.
              ignore:
                type: slice
                values:
                  type: string
              model:
                type: slice
                values:
                  type: string
              other:
                type: slice
                values:
                  type: string
              step:
                type: slice
                values:
                  type: string
              tool:
                type: slice
                values:
                  type: string
    drain_on_shutdown:
      type: bool
      default: false
      description: Whether waiting traces are released at shutdown even with storage, for a collector that may not start again.
    end_time_tolerance:
      type: duration
      default: 100ms
      description: Clock noise allowed between spans.
    ignore_tools:
      type: slice
      values:
        type: string
      description: RE2 patterns for the whole names of tools that never get a span.
    inherit:
      type: slice
      values:
        type: string
      description: Attributes that hold for all work beneath their span, such as a team.
    max_buffer_mib:
      type: int
      minimum: 1
      default: 256
      description: Memory for waiting spans, the history of released traces and undelivered output together.
    metadata_cardinality_limit:
      type: int
      minimum: 1
      default: 1000
      description: Most tenants with spans in the buffer.
    metadata_keys:
      type: slice
      values:
        type: string
      description: Client metadata that is kept, and that separates tenants.
    overrides:
      type: slice
      description: Actions and rules for the spans that match a condition. The first match wins.
      values:
        type: object
        required: [conditions]
        properties:
          action:
            type: string
            enum: [annotate, repair, drop]
          conditions:
            type: slice
            values:
              type: string
            description: OTTL conditions on span, scope or resource. Any one is enough.
          ignore_tools:
            type: slice
            values:
              type: string
            description: Patterns that are added to the processor's.
          rules: &rules
            type: map
            description: Actions of single rules, by rule name.
            values:
              type: object
              properties:
                action:
                  type: string
                  enum: [ignore, annotate, repair, drop]
    retry_on_failure:
      type: object
      description: How output is retried.
      properties:
        enabled:
          type: bool
          default: true
        initial_interval:
          type: duration
          default: 5s
        max_elapsed_time:
          type: duration
          default: 0s
          description: When to give up on a batch. 0s means never.
        max_interval:
          type: duration
          default: 30s
        multiplier:
          type: float64
          default: 1.5
        randomization_factor:
          type: float64
          default: 0.5
    rules: *rules
    shutdown_timeout:
      type: duration
      default: 30s
      description: Longest that shutdown spends on delivery.
    storage:
      type: component_id
      description: A storage extension's id. Unset means memory only.
    tool_anchor:
      type: string
      enum: [executor, definition]
      default: executor
      description: Whether a call's span must be a child of the model call that requested it.
    tool_retries:
      type: string
      enum: [logical_call, unique_ids]
      default: logical_call
      description: The form of a call with several attempts.
    trust_upstream:
      type: bool
      default: false
      description: Whether agent_contract attributes on incoming spans are believed. If false, they are removed.
    usage_rollup:
      type: string
      enum: [move, reconcile]
      default: move
      description: Whether repair takes totals off agents, or corrects them.
    warn_above:
      type: object
      description: When a trace that still waits is logged as a possible runaway.
      properties:
        calls:
          type: int
          minimum: 0
          default: 200
          description: Model calls and runs of tools together. 0 is no limit.
        tokens:
          type: int
          minimum: 0
          default: 5000000
          description: Input and output tokens together. 0 is no limit.
    window:
      type: object
      description: How long a trace waits, and how long its history is kept.
      properties:
        grace_period:
          type: duration
          default: 10s
          description: Quiet time once the root has come and nothing is awaited.
        idle_timeout:
          type: duration
          default: 2m
          description: Quiet time while a root, a parent or a requested call is awaited.
        late_span_ttl:
          type: duration
          default: 1h
          description: How long a released trace's history is kept.
        max_age:
          type: duration
          default: 15m
          description: Longest that a trace is held.
        non_genai_wait:
          type: duration
          default: 10s
          description: How long a trace with no GenAI span so far is held. 0s passes it on at once.
