apiVersion: v1
kind: Service
metadata:
  name: gateway
spec:
  ports:
    - {name: otlp-grpc, port: 4317, appProtocol: grpc}
    - {name: otlp-http, port: 4318}
    - {name: metrics, port: 8888}
    - {name: ledger, port: 8889}
