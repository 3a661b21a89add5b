package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/agentcontractprocessor/agentcontractprocessor/e2e/harness"
)

// variant is one collector under test.
type variant struct {
	name string
	// configs are laid over the base.
	configs []string
}

func (v *variant) all() []string {
	configs := append([]string{base}, v.configs...)
	if *profile == "" {
		return configs
	}
	extensions := "pprof"
	if slices.Contains(configs, storing) {
		extensions += ", file_storage"
	}
	return append(configs, fmt.Sprintf("extensions: {pprof: {endpoint: %q, save_to_file: %q}}\nservice: {extensions: [%s]}",
		harness.FreeAddress(), filepath.Join(*profile, v.name+".pprof"), extensions))
}

// The exporter does not compress, so that the cost which all variants share is at its lowest.
const base = `
receivers: {otlp: {protocols: {grpc: {endpoint: "${env:GRPC}", max_recv_msg_size_mib: 64}}}}
exporters:
  otlp_grpc:
    endpoint: ${env:BACKEND}
    tls: {insecure: true}
    timeout: 1m
    compression: none
    sending_queue: {block_on_overflow: true, queue_size: 20}
service: {pipelines: {traces: {receivers: [otlp], exporters: [otlp_grpc]}}}`

// decisionWait covers the longest run, with our grace period for its last spans.
const decisionWait = longestRun + 10*time.Second

// The batch processor keeps tail_sampling from making one request for each trace.
var sampling = fmt.Sprintf(`
processors:
  tail_sampling: {decision_wait: %s, num_traces: 100000, policies: [{name: all, type: always_sample}]}
  batch: {send_batch_size: 256, send_batch_max_size: 512}
service: {pipelines: {traces: {processors: [tail_sampling, batch]}}}`, decisionWait)

const (
	repairing = `
processors: {agent_contract: {action: repair}}
service: {pipelines: {traces: {processors: [agent_contract]}}}`
	roomy      = `processors: {agent_contract: {max_buffer_mib: 4096}}`
	notWaiting = `processors: {agent_contract: {window: {non_genai_wait: 0s}}}`
	storing    = `
extensions: {file_storage: {directory: storage, create_directory: true}}
processors: {agent_contract: {storage: file_storage}}
service: {extensions: [file_storage]}`
	billing = `
connectors: {agent_ledger: {}}
exporters: {agent_ledger_sql: {datasource: ledger.db}}
service:
  pipelines:
    traces: {exporters: [otlp_grpc, agent_ledger]}
    logs: {receivers: [agent_ledger], exporters: [agent_ledger_sql]}`
)

var (
	tailSampling = &variant{"tail_sampling", []string{sampling}}
	withRoom     = &variant{"with room", []string{repairing, roomy}}
	byDefault    = &variant{"256 MiB", []string{repairing}}
	withStorage  = &variant{"storage", []string{repairing, roomy, storing}}
	withLedger   = &variant{"storage and ledger", []string{repairing, roomy, storing, billing}}
	noProcessor  = &variant{"no processor", nil}
	passing      = &variant{"non_genai_wait: 0", []string{repairing, notWaiting}}
)
