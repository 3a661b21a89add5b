FROM golang:1.26 AS build
WORKDIR /src
COPY . .
RUN CGO_ENABLED=0 make build && mkdir /storage

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /src/bin/ /usr/local/bin/
COPY --from=build --chown=10001:10001 /storage /var/lib/otelcol
COPY examples/gateway.yaml /etc/otelcol/gateway.yaml
USER 10001:10001
# The only writable place: for the ledger, which is a relative path by default, and for SQLite's temporary files.
WORKDIR /var/lib/otelcol
ENV POD_IP=0.0.0.0 STORAGE_DIR=/var/lib/otelcol TMPDIR=/var/lib/otelcol
EXPOSE 4317 4318 8080 8888 8889 13133
ENTRYPOINT ["/usr/local/bin/otelcol-agentcontract"]
CMD ["--config", "/etc/otelcol/gateway.yaml"]
