package main

import (
	"cmp"
	"slices"
	"strings"
)

// overriding are the variables that would send spans elsewhere, or nowhere.
// A signal's own endpoint is removed, not set, since gRPC and HTTP spell it differently.
var overriding = []string{
	"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "OTEL_EXPORTER_OTLP_LOGS_ENDPOINT",
	"OTEL_SDK_DISABLED", "OTEL_TRACES_SAMPLER", "OTEL_TRACES_SAMPLER_ARG",
}

// exportingTo returns the environment in which an OpenTelemetry SDK sends all
// spans and logs to the endpoint. Of two entries with one name, os/exec takes the later.
func exportingTo(endpoint string, inherited []string) []string {
	defaults := []string{
		"OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf",
		// A program that exits without flushing loses only its last 100 ms.
		"OTEL_BSP_SCHEDULE_DELAY=100",
		"OTEL_BLRP_SCHEDULE_DELAY=100",
	}
	var kept []string
	values := map[string]string{}
	for _, entry := range inherited {
		if name, value, _ := strings.Cut(entry, "="); !slices.Contains(overriding, name) {
			kept, values[name] = append(kept, entry), value
		}
	}
	forced := []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + endpoint, "OTEL_TRACES_EXPORTER=otlp", "OTEL_LOGS_EXPORTER=otlp"}
	// Python's exporters send even loopback requests through a proxy.
	if direct := cmp.Or(values["no_proxy"], values["NO_PROXY"]); direct != "*" {
		direct = strings.TrimPrefix(direct+",127.0.0.1", ",")
		forced = append(forced, "no_proxy="+direct, "NO_PROXY="+direct)
	}
	return slices.Concat(defaults, kept, forced)
}
