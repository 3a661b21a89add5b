apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namePrefix: agent-contract-
labels:
  - pairs:
      app.kubernetes.io/name: agent-contract-gateway
    includeSelectors: true
resources: [../../../examples, service.yaml, statefulset.yaml]
images:
  - name: otelcol-agentcontract
    newTag: 0.1.0
