# The pages, the API and the budget gauges, on a PostgreSQL ledger. It needs a Secret named agent-ledger with two keys:
# reader-datasource, a postgres:// URL, and tokens, the file of --tokens.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namePrefix: agent-contract-
labels:
  - pairs:
      app.kubernetes.io/name: agent-contract-serve
    includeSelectors: true
resources: [service.yaml, deployment.yaml]
configMapGenerator:
  - name: config
    files: [budgets.yaml]
images:
  - name: otelcol-agentcontract
    newTag: 0.1.0
