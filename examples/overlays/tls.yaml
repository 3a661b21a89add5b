# Makes the OTLP receiver of gateway.yaml require TLS and a bearer token.
#
#   otelcol-agentcontract --config examples/gateway.yaml --config examples/overlays/tls.yaml
#
# A token says that a sender may send, and not who it is: see docs/guides/deployment.md.
receivers:
  otlp:
    protocols:
      grpc: &secured
        tls:
          cert_file: ${env:SECRETS_DIR:-secrets}/tls.crt
          key_file: ${env:SECRETS_DIR:-secrets}/tls.key
          reload_interval: 1h
        auth:
          authenticator: bearertokenauth
      http: *secured

extensions:
  bearertokenauth:
    # One token a line. The file is read again when it changes.
    filename: ${env:SECRETS_DIR:-secrets}/tokens

service:
  # A list replaces the one beneath it, so this repeats those of gateway.yaml.
  extensions: [health_check, file_storage, bearertokenauth]
