# In each test, the instance "bad" must fire and "good" must not.
rule_files: [alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - series: otelcol_processor_agent_contract_spans_removed{instance="bad",processor="p",reason="refused"}
        values: 0x29 5x40
      - series: otelcol_processor_agent_contract_spans_removed{instance="good",processor="p",reason="duplicate"}
        values: 0+9x70
    promql_expr_test:
      - expr: ALERTS{alertname="AgentContractSpansLost",alertstate="firing"}
        eval_time: 35m
        exp_samples:
          - labels: ALERTS{alertname="AgentContractSpansLost",alertstate="firing",instance="bad",processor="p",severity="critical"}
            value: 1
  - interval: 1m
    input_series:
      - series: otelcol_processor_agent_contract_storage_faults{instance="bad",processor="p",reason="damaged_record"}
        values: _x30 1x40
      - series: otelcol_processor_agent_contract_storage_faults{instance="good",processor="p",reason="write_failed"}
        values: 3x70
    promql_expr_test:
      - expr: ALERTS{alertname="AgentContractStorageFault",alertstate="firing"}
        eval_time: 35m
        exp_samples:
          - labels: ALERTS{alertname="AgentContractStorageFault",alertstate="firing",instance="bad",processor="p",severity="critical"}
            value: 1
  - interval: 1m
    input_series:
      - series: otelcol_processor_agent_contract_spans_undelivered{instance="bad",processor="p"}
        values: 0x19 50x50
      - series: otelcol_processor_agent_contract_spans_sent{instance="bad",processor="p"}
        values: 900x70
      - series: otelcol_processor_agent_contract_spans_undelivered{instance="good",processor="p"}
        values: 50x70
      - series: otelcol_processor_agent_contract_spans_sent{instance="good",processor="p"}
        values: 0+9x70
    promql_expr_test:
      - expr: ALERTS{alertname="AgentContractDeliveryStalled",alertstate="firing"}
        eval_time: 35m
        exp_samples:
          - labels: ALERTS{alertname="AgentContractDeliveryStalled",alertstate="firing",instance="bad",processor="p",severity="critical"}
            value: 1
  - interval: 1m
    input_series:
      - series: otelcol_exporter_queue_size{instance="bad",exporter="agent_ledger_sql"}
        values: 0x19 50x50
      - series: otelcol_exporter_sent_log_records{instance="bad",exporter="agent_ledger_sql"}
        values: 900x70
      - series: otelcol_exporter_queue_size{instance="good",exporter="agent_ledger_sql"}
        values: 50x70
      - series: otelcol_exporter_sent_log_records{instance="good",exporter="agent_ledger_sql"}
        values: 0+9x70
    promql_expr_test:
      - expr: ALERTS{alertname="AgentContractLedgerFailing",alertstate="firing"}
        eval_time: 35m
        exp_samples:
          - labels: ALERTS{alertname="AgentContractLedgerFailing",alertstate="firing",instance="bad",exporter="agent_ledger_sql",severity="critical"}
            value: 1
  - interval: 1m
    input_series:
      - series: otelcol_processor_agent_contract_held_tokens_max{instance="bad",processor="p"}
        values: 0x19 0+400000x14 0x30
      - series: otelcol_processor_agent_contract_held_tokens_max{instance="good",processor="p"}
        values: 0x19 0+300000x14 0x30
    promql_expr_test:
      - expr: ALERTS{alertname="AgentContractRunawayAgent",alertstate="firing"}
        eval_time: 35m
        exp_samples:
          - labels: ALERTS{alertname="AgentContractRunawayAgent",alertstate="firing",instance="bad",processor="p",severity="warning"}
            value: 1
  - interval: 1m
    input_series:
      - series: otelcol_processor_agent_contract_spans_refused{instance="bad",processor="p",reason="buffer_full"}
        values: 0+9x70
      - series: otelcol_processor_agent_contract_spans_refused{instance="good",processor="p",reason="buffer_full"}
        values: 0x29 5x40
    promql_expr_test:
      - expr: ALERTS{alertname="AgentContractRefusingRequests",alertstate="firing"}
        eval_time: 35m
        exp_samples:
          - labels: ALERTS{alertname="AgentContractRefusingRequests",alertstate="firing",instance="bad",processor="p",severity="warning"}
            value: 1
  - interval: 1m
    input_series:
      - series: otelcol_processor_agent_contract_traces_released{instance="bad",processor="p",reason="memory",verdict="undecided"}
        values: 0+9x70
      - series: otelcol_processor_agent_contract_traces_released{instance="good",processor="p",reason="complete",verdict="clean"}
        values: 0+9x70
    promql_expr_test:
      - expr: ALERTS{alertname="AgentContractReleasingEarly",alertstate="firing"}
        eval_time: 35m
        exp_samples:
          - labels: ALERTS{alertname="AgentContractReleasingEarly",alertstate="firing",instance="bad",processor="p",severity="warning"}
            value: 1
  - interval: 1m
    input_series:
      - series: otelcol_processor_agent_contract_traces_released{instance="bad",processor="p",reason="complete",verdict="violated"}
        values: 0+2x70
      - series: otelcol_processor_agent_contract_traces_released{instance="bad",processor="p",reason="complete",verdict="clean"}
        values: 0+8x70
      - series: otelcol_processor_agent_contract_traces_released{instance="good",processor="p",reason="complete",verdict="violated"}
        values: 0+1x70
      - series: otelcol_processor_agent_contract_traces_released{instance="good",processor="p",reason="complete",verdict="clean"}
        values: 0+99x70
    promql_expr_test:
      - expr: ALERTS{alertname="AgentContractManyViolations",alertstate="firing"}
        eval_time: 60m
        exp_samples:
          - labels: ALERTS{alertname="AgentContractManyViolations",alertstate="firing",instance="bad",processor="p",severity="info"}
            value: 1
  # One healthy run takes three hours, and nothing else arrives. It leaves in a part every half hour, and no alert is even pending.
  - interval: 1m
    input_series:
      - series: otelcol_processor_agent_contract_spans_held{instance="long",processor="p"}
        values: 2+2x29 2+2x29 2+2x29 2+2x29 2+2x29 2+2x29 0x20
      - series: otelcol_processor_agent_contract_spans_undelivered{instance="long",processor="p"}
        values: 0x200
      - series: otelcol_processor_agent_contract_spans_sent{instance="long",processor="p"}
        values: 0x29 60x29 120x29 180x29 240x29 300x29 360x29
      - series: otelcol_processor_agent_contract_held_tokens_max{instance="long",processor="p"}
        values: 20000+20000x29 20000+20000x29 20000+20000x29 20000+20000x29 20000+20000x29 20000+20000x29 0x20
      - series: otelcol_processor_agent_contract_traces_released{instance="long",processor="p",reason="max_age",verdict="undecided"}
        values: 0x29 1x29 2x29 3x29 4x29 5x29 6x29
      - series: otelcol_processor_agent_contract_traces_released{instance="long",processor="p",reason="memory",verdict="undecided"}
        values: 0x200
      - series: otelcol_processor_agent_contract_traces_released{instance="long",processor="p",reason="complete",verdict="violated"}
        values: 0x200
      - series: otelcol_processor_agent_contract_spans_removed{instance="long",processor="p",reason="refused"}
        values: 0x200
      - series: otelcol_processor_agent_contract_spans_refused{instance="long",processor="p",reason="buffer_full"}
        values: 0x200
      - series: otelcol_processor_agent_contract_storage_faults{instance="long",processor="p",reason="damaged_record"}
        values: 0x200
      - series: otelcol_exporter_send_failed_log_records{instance="long",exporter="agent_ledger_sql"}
        values: 0x200
    promql_expr_test:
      - expr: count_over_time(ALERTS[200m])
        eval_time: 200m
        exp_samples: []
  # Each budget has a limit of $100, and is named for what must fire.
  - interval: 1m
    input_series:
      - {series: 'agent_budget_limit_usd{budget="none"}', values: 100x90}
      - {series: 'agent_budget_spent_usd{budget="none"}', values: 79x90}
      - {series: 'agent_budget_forecast_usd{budget="none"}', values: 100x90}
      - {series: 'agent_budget_unpriced_requests{budget="none"}', values: 0x90}
      - {series: 'agent_budget_limit_usd{budget="nearly"}', values: 100x90}
      - {series: 'agent_budget_spent_usd{budget="nearly"}', values: 80x90}
      - {series: 'agent_budget_forecast_usd{budget="nearly"}', values: 90x90}
      - {series: 'agent_budget_unpriced_requests{budget="nearly"}', values: 0x90}
      - {series: 'agent_budget_limit_usd{budget="spent"}', values: 100x90}
      - {series: 'agent_budget_spent_usd{budget="spent"}', values: 100x90}
      - {series: 'agent_budget_forecast_usd{budget="spent"}', values: 300x90}
      - {series: 'agent_budget_unpriced_requests{budget="spent"}', values: 0x90}
      - {series: 'agent_budget_limit_usd{budget="forecast"}', values: 100x90}
      - {series: 'agent_budget_spent_usd{budget="forecast"}', values: 20x90}
      - {series: 'agent_budget_forecast_usd{budget="forecast"}', values: 101x90}
      - {series: 'agent_budget_unpriced_requests{budget="forecast"}', values: 0x90}
      - {series: 'agent_budget_limit_usd{budget="unpriced"}', values: 100x90}
      - {series: 'agent_budget_spent_usd{budget="unpriced"}', values: 0x90}
      - {series: 'agent_budget_forecast_usd{budget="unpriced"}', values: 0x90}
      - {series: 'agent_budget_unpriced_requests{budget="unpriced"}', values: 3x90}
    promql_expr_test:
      - expr: count by (alertname, budget) (ALERTS{alertstate="firing"})
        eval_time: 70m
        exp_samples:
          - {labels: '{alertname="AgentBudgetNearlySpent",budget="nearly"}', value: 1}
          - {labels: '{alertname="AgentBudgetSpent",budget="spent"}', value: 1}
          - {labels: '{alertname="AgentBudgetForecastOverrun",budget="forecast"}', value: 1}
          - {labels: '{alertname="AgentBudgetUnpriced",budget="unpriced"}', value: 1}
