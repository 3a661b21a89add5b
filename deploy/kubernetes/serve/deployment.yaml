apiVersion: apps/v1
kind: Deployment
metadata:
  name: serve
spec:
  template:
    spec:
      automountServiceAccountToken: false
      containers:
        - name: serve
          image: otelcol-agentcontract
          command: [/usr/local/bin/agentcontract, serve]
          args: [--listen, ":8080", --tokens, /etc/tokens/tokens, --budgets, /etc/budgets/budgets.yaml, $(LEDGER)]
          env:
            - name: LEDGER
              valueFrom: {secretKeyRef: {name: agent-ledger, key: reader-datasource}}
            - {name: GOMEMLIMIT, value: 400MiB}
          ports:
            - {name: http, containerPort: 8080}
          resources:
            requests: {cpu: 100m, memory: 512Mi}
            limits: {memory: 512Mi}
          # Every path needs a token.
          readinessProbe:
            tcpSocket: {port: http}
          securityContext:
            runAsNonRoot: true
            runAsUser: 10001
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: tokens, mountPath: /etc/tokens, readOnly: true}
            - {name: budgets, mountPath: /etc/budgets, readOnly: true}
      volumes:
        - name: tokens
          secret:
            secretName: agent-ledger
            items: [{key: tokens, path: tokens}]
        - name: budgets
          configMap: {name: config}
