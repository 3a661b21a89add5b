display_name: Agent Ledger Connector
type: agent_ledger
github_project: agentcontractprocessor/agentcontractprocessor

status:
  disable_codecov_badge: true
  class: connector
  stability:
    alpha: [traces_to_logs, traces_to_metrics, logs_to_logs]
  distributions: []
