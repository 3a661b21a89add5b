apiVersion: v1
kind: Service
metadata:
  name: serve
spec:
  ports:
    - {name: http, port: 8080}
