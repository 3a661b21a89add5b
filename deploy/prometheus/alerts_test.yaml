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
      - series: otelcol_processor_agent_contract_spans_held{instance="bad",processor="p"}
        values: 50x70
      - series: otelcol_processor_agent_contract_spans_sent{instance="bad",processor="p"}
        values: 900x70
      - series: otelcol_processor_agent_contract_spans_held{instance="good",processor="p"}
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
