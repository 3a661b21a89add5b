# Gives deploy/kubernetes the two configurations that it runs.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
configMapGenerator:
  - name: config
    files: [gateway.yaml, sidecar.yaml]
