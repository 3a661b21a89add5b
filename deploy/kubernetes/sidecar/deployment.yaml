apiVersion: apps/v1
kind: Deployment
metadata:
  name: agent
spec:
  template:
    spec:
      # The agent stops first. The sidecar then needs its shutdown_timeout of 20s.
      terminationGracePeriodSeconds: 60
      containers:
        - name: agent
          image: your-agent
          env:
            - {name: OTEL_EXPORTER_OTLP_ENDPOINT, value: "http://127.0.0.1:4318"}
            - {name: OTEL_EXPORTER_OTLP_PROTOCOL, value: http/protobuf}
      # A native sidecar (Kubernetes 1.29 or later) is still there for the agent's last flush.
      initContainers:
        - name: collector
          restartPolicy: Always
          image: otelcol-agentcontract
          args: [--config, /etc/otelcol/sidecar.yaml]
          env:
            - name: POD_IP
              valueFrom: {fieldRef: {fieldPath: status.podIP}}
            - {name: GATEWAY, value: "agent-contract-gateway:4317"}
            # A postgres:// URL, since a file would end with the pod.
            - name: LEDGER
              valueFrom: {secretKeyRef: {name: agent-ledger, key: datasource}}
            - {name: STORAGE_DIR, value: /var/lib/otelcol}
            - {name: GOMEMLIMIT, value: 240MiB}
          ports:
            - {name: metrics, containerPort: 8888}
            - {name: health, containerPort: 13133}
          # Twice max_buffer_mib (64), and room for the collector.
          resources:
            requests: {cpu: 50m, memory: 320Mi}
            limits: {memory: 320Mi}
          startupProbe:
            httpGet: {path: /, port: health}
            periodSeconds: 1
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /, port: health}
            failureThreshold: 6
          securityContext:
            runAsNonRoot: true
            runAsUser: 10001
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: config, mountPath: /etc/otelcol, readOnly: true}
            - {name: storage, mountPath: /var/lib/otelcol}
      volumes:
        # It outlives a crash of the container, and not the loss of the node.
        - name: storage
          emptyDir: {}
        - name: config
          configMap: {name: config}
