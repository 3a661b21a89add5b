groups:
  - name: agent_contract
    rules:
      - alert: AgentContractSpansLost
        expr: >-
          sum by (instance, processor) (increase(otelcol_processor_agent_contract_spans_removed{reason=~"refused|retries_exhausted"}[10m])) > 0
        labels: {severity: critical}
        annotations:
          summary: Acknowledged spans were not delivered.
          runbook_url: https://github.com/agentcontractprocessor/agentcontractprocessor/blob/main/docs/guides/runbook.md#agentcontractspanslost
      - alert: AgentContractStorageFault
        expr: >-
          sum by (instance, processor) (increase(otelcol_processor_agent_contract_storage_faults[10m])) > 0
          or sum by (instance, processor) (otelcol_processor_agent_contract_storage_faults{reason="damaged_record"} unless otelcol_processor_agent_contract_storage_faults offset 10m) > 0
        labels: {severity: critical}
        annotations:
          summary: A stored record was damaged, or a write failed.
          runbook_url: https://github.com/agentcontractprocessor/agentcontractprocessor/blob/main/docs/guides/runbook.md#agentcontractstoragefault
      - alert: AgentContractDeliveryStalled
        expr: >-
          otelcol_processor_agent_contract_spans_undelivered > 0
          unless on (instance, processor) increase(otelcol_processor_agent_contract_spans_sent[5m]) > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Spans are ready to leave, and the next component has taken none for 10 minutes.
          runbook_url: https://github.com/agentcontractprocessor/agentcontractprocessor/blob/main/docs/guides/runbook.md#agentcontractdeliverystalled
      - alert: AgentContractLedgerFailing
        # The exporter retries for ever, so it counts no failure. Without a queue, AgentContractDeliveryStalled fires.
        expr: >-
          sum by (instance, exporter) (otelcol_exporter_queue_size{exporter=~"agent_ledger_sql(/.*)?"}) > 0
          unless on (instance, exporter) increase(otelcol_exporter_sent_log_records[5m]) > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: The ledger's database is not taking records.
          runbook_url: https://github.com/agentcontractprocessor/agentcontractprocessor/blob/main/docs/guides/runbook.md#agentcontractledgerfailing
      - alert: AgentContractRunawayAgent
        # Keep the number equal to the processor's warn_above::tokens, whose log line names the trace.
        expr: >-
          max_over_time(otelcol_processor_agent_contract_held_tokens_max[5m]) > 5000000
        labels: {severity: warning}
        annotations:
          summary: One trace has used more than 5 million tokens without ending.
          runbook_url: https://github.com/agentcontractprocessor/agentcontractprocessor/blob/main/docs/guides/runbook.md#agentcontractrunawayagent
      - alert: AgentContractRefusingRequests
        expr: >-
          sum by (instance, processor) (rate(otelcol_processor_agent_contract_spans_refused[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Requests are being refused, and senders will not retry for ever.
          runbook_url: https://github.com/agentcontractprocessor/agentcontractprocessor/blob/main/docs/guides/runbook.md#agentcontractrefusingrequests
      - alert: AgentContractReleasingEarly
        expr: >-
          sum by (instance, processor) (rate(otelcol_processor_agent_contract_traces_released{reason="memory"}[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The buffer is too small, so traces leave before they are whole.
          runbook_url: https://github.com/agentcontractprocessor/agentcontractprocessor/blob/main/docs/guides/runbook.md#agentcontractreleasingearly
      - alert: AgentContractManyViolations
        expr: >-
          sum by (instance, processor) (rate(otelcol_processor_agent_contract_traces_released{verdict="violated"}[15m]))
          / sum by (instance, processor) (rate(otelcol_processor_agent_contract_traces_released{verdict!="none"}[15m])) > 0.1
        for: 30m
        labels: {severity: info}
        annotations:
          summary: More than a tenth of agent traces have an error that remains.
          runbook_url: https://github.com/agentcontractprocessor/agentcontractprocessor/blob/main/docs/guides/runbook.md#agentcontractmanyviolations
  # These need the metrics of agentcontract serve --budgets.
  - name: agent_budgets
    rules:
      - alert: AgentBudgetNearlySpent
        expr: >-
          max by (budget) (agent_budget_spent_usd / agent_budget_limit_usd) >= 0.8 < 1
        labels: {severity: warning}
        annotations:
          summary: The budget {{ $labels.budget }} is 80% spent.
          runbook_url: https://github.com/agentcontractprocessor/agentcontractprocessor/blob/main/docs/guides/runbook.md#agentbudgetnearlyspent
      - alert: AgentBudgetSpent
        expr: >-
          max by (budget) (agent_budget_spent_usd / agent_budget_limit_usd) >= 1
        labels: {severity: critical}
        annotations:
          summary: The budget {{ $labels.budget }} is spent.
          runbook_url: https://github.com/agentcontractprocessor/agentcontractprocessor/blob/main/docs/guides/runbook.md#agentbudgetspent
      - alert: AgentBudgetForecastOverrun
        expr: >-
          max by (budget) (agent_budget_forecast_usd > agent_budget_limit_usd and agent_budget_spent_usd < agent_budget_limit_usd)
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: At this pace, the budget {{ $labels.budget }} will not last the month.
          runbook_url: https://github.com/agentcontractprocessor/agentcontractprocessor/blob/main/docs/guides/runbook.md#agentbudgetforecastoverrun
      - alert: AgentBudgetUnpriced
        expr: >-
          max by (budget) (agent_budget_unpriced_requests) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: Some requests of the budget {{ $labels.budget }} have no price, so it shows too little.
          runbook_url: https://github.com/agentcontractprocessor/agentcontractprocessor/blob/main/docs/guides/runbook.md#agentbudgetunpriced
