display_name: Agent Ledger SQL Exporter
type: agent_ledger_sql
github_project: agentcontractprocessor/agentcontractprocessor

sending_queue:
  support: has_overrides
  rationale: A queue acknowledges a record before it is committed, so it is off unless it is given storage.
  overrides:
    enabled: false
    batch:
      enabled: false

status:
  disable_codecov_badge: true
  class: exporter
  stability:
    alpha: [logs]
  distributions: []

tests:
  config:
    # Nothing listens there, and the exporter starts all the same.
    datasource: postgres://127.0.0.1:1/ledger
