apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namePrefix: example-
labels:
  - pairs:
      app.kubernetes.io/name: example-agent
    includeSelectors: true
resources: [../../../examples, deployment.yaml]
images:
  - name: otelcol-agentcontract
    newTag: 0.1.0
