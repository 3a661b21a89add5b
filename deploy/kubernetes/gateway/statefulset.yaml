apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: gateway
spec:
  serviceName: gateway
  # All spans of a trace must reach one replica. For more, see docs/guides/scale-out.md.
  replicas: 1
  template:
    spec:
      # shutdown_timeout is 30s, and the exporters stop after it.
      terminationGracePeriodSeconds: 60
      automountServiceAccountToken: false
      securityContext:
        fsGroup: 10001
      containers:
        - name: collector
          image: otelcol-agentcontract
          args: [--config, /etc/otelcol/gateway.yaml]
          env:
            - name: POD_IP
              valueFrom: {fieldRef: {fieldPath: status.podIP}}
            - {name: BACKEND, value: "tracing-backend:4317"}
            - {name: STORAGE_DIR, value: /var/lib/otelcol}
            # For more than one replica, take a postgres:// URL from a Secret.
            - {name: LEDGER, value: /var/lib/otelcol/ledger.db}
            - {name: GOMEMLIMIT, value: 768MiB}
          ports:
            - {name: otlp-grpc, containerPort: 4317}
            - {name: otlp-http, containerPort: 4318}
            - {name: metrics, containerPort: 8888}
            - {name: ledger, containerPort: 8889}
            - {name: health, containerPort: 13133}
          # Twice max_buffer_mib (256), and room for the collector and the mapped storage files.
          resources:
            requests: {cpu: 500m, memory: 1Gi}
            limits: {memory: 1Gi}
          # Start-up reads storage back.
          startupProbe:
            httpGet: {path: /, port: health}
            periodSeconds: 2
            failureThreshold: 150
          readinessProbe:
            httpGet: {path: /, port: health}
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
        - name: config
          configMap: {name: config}
  volumeClaimTemplates:
    - metadata:
        name: storage
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi}
