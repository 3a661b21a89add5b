package main

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/plog/plogotlp"
	"go.opentelemetry.io/collector/pdata/pmetric/pmetricotlp"
	"go.opentelemetry.io/collector/pdata/ptrace/ptraceotlp"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ui/gate"
)

// init lets the test binary stand in for the CLI, or for an agent that takes its arguments as steps.
func init() {
	switch {
	case len(os.Args) < 2:
	case os.Args[1] == "as-cli":
		os.Exit(run(os.Args[2:], os.Stdin, os.Stdout, os.Stderr))
	case os.Args[1] == "as-agent":
		for _, step := range os.Args[2:] {
			if err := takeStep(step); err != nil {
				fmt.Fprintln(os.Stderr, "agent:", err)
			}
		}
		syscall.Exit(0)
	}
}

func takeStep(step string) error {
	verb, argument, _ := strings.Cut(step, "=")
	switch verb {
	case "exit":
		status, _ := strconv.Atoi(argument)
		syscall.Exit(status)
	case "cat":
		_, err := io.Copy(os.Stdout, os.Stdin)
		return err
	case "await":
		signals := make(chan os.Signal, 2)
		signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
		fmt.Println("ready")
		first := <-signals
		time.Sleep(200 * time.Millisecond) // Long enough for a copy to come.
		fmt.Printf("got %v and %d more\n", first, len(signals))
	case "hang":
		fmt.Println("ready")
		time.Sleep(time.Minute)
	case "post":
		fields := strings.Split(argument, ",")
		return post(fields[0], fields[1], fields[2], []byte("SECRET"))
	case "logs":
		body, _ := logRequest().MarshalProto()
		return post("/v1/logs", "application/x-protobuf", "", body)
	default:
		return export(verb, argument)
	}
	return nil
}

func logRequest() plogotlp.ExportRequest {
	logs := plog.NewLogs()
	logs.ResourceLogs().AppendEmpty().ScopeLogs().AppendEmpty().LogRecords().AppendEmpty().SetEventName("gen_ai.choice")
	return plogotlp.NewExportRequestFromLogs(logs)
}

// export sends a file's spans, a log record and no metrics, by a way such as json+gzip.
func export(way, path string) error {
	text, err := os.ReadFile(path)
	spans, logs, metrics := ptraceotlp.NewExportRequest(), logRequest(), pmetricotlp.NewExportRequest()
	if err = errors.Join(err, spans.UnmarshalJSON(text)); err != nil {
		return err
	}
	protocol, compression, _ := strings.Cut(way, "+")
	if protocol == "grpc" {
		connection, err := grpc.NewClient(strings.TrimPrefix(os.Getenv("OTEL_EXPORTER_OTLP_ENDPOINT"), "http://"),
			grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithDefaultCallOptions(grpc.UseCompressor(compression)))
		if err != nil {
			return err
		}
		_, spansErr := ptraceotlp.NewGRPCClient(connection).Export(context.Background(), spans)
		_, logsErr := plogotlp.NewGRPCClient(connection).Export(context.Background(), logs)
		_, metricsErr := pmetricotlp.NewGRPCClient(connection).Export(context.Background(), metrics)
		return errors.Join(spansErr, logsErr, metricsErr)
	}
	for path, request := range map[string]interface {
		MarshalProto() ([]byte, error)
		MarshalJSON() ([]byte, error)
	}{"/v1/traces": spans, "/v1/logs": logs, "/v1/metrics": metrics} {
		body, _ := request.MarshalProto()
		if protocol == "json" {
			body, _ = request.MarshalJSON()
		}
		var packed bytes.Buffer
		if w := map[string]io.WriteCloser{"gzip": gzip.NewWriter(&packed), "deflate": zlib.NewWriter(&packed)}[compression]; w != nil {
			_, writeErr := w.Write(body)
			err = errors.Join(err, writeErr, w.Close())
			body = packed.Bytes()
		}
		err = errors.Join(err, post(path, "application/"+protocol, compression, body))
	}
	return err
}

func post(path, mediaType, encoding string, body []byte) error {
	request, err := http.NewRequest(http.MethodPost, os.Getenv("OTEL_EXPORTER_OTLP_ENDPOINT")+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", mediaType)
	request.Header.Set("Content-Encoding", encoding)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return errors.New(response.Status)
	}
	return nil
}

func runArguments(flags []string, steps ...string) []string {
	return slices.Concat([]string{"run"}, flags, []string{"--", os.Args[0], "as-agent"}, steps)
}

func runAgent(flags []string, steps ...string) outcome {
	return cli("", runArguments(flags, steps...)...)
}

func TestRunReportsAsCheckDoesOverEveryProtocol(t *testing.T) {
	want := cli("", "check", "--format", "json", violatedFile)
	for _, way := range []string{"grpc", "grpc+gzip", "x-protobuf", "x-protobuf+gzip", "x-protobuf+deflate", "json", "json+gzip"} {
		t.Run(way, func(t *testing.T) {
			record := filepath.Join(t.TempDir(), "record.jsonl")
			assert.Equal(t, want, runAgent([]string{"--format", "json", "--record", record}, way+"="+violatedFile))
			assert.Equal(t, want, cli("", "check", "--format", "json", record))
			text, err := os.ReadFile(record)
			require.NoError(t, err)
			assert.Equal(t, 2, bytes.Count(text, []byte("\n")))
			assert.Contains(t, string(text), `"eventName":"gen_ai.choice"`)
		})
	}
}

func TestRunExitStatus(t *testing.T) {
	clean := "json=" + cleanFile
	for name, tt := range map[string]struct {
		flags, steps   []string
		status         int
		stdout, stderr string
	}{
		"clean":               {nil, []string{clean}, 0, "1 clean", ""},
		"gate":                {[]string{"--fail-on", "warning"}, []string{"json=" + warnedFile}, 1, "Failed: warning", ""},
		"no file to explain":  {nil, []string{"json=" + violatedFile}, 1, "add --record FILE", ""},
		"command fails":       {nil, []string{"json=" + violatedFile, "exit=7"}, 7, "1 violated", "failed with status 7"},
		"fails before a span": {nil, []string{"exit=3"}, 3, "", "sent no span"},
		"nothing came":        {nil, nil, 2, "", "Likely causes"},
		"only logs":           {nil, []string{"logs"}, 2, "", "logs, but no span"},
		"wrong path":          {nil, []string{"post=/,application/json,"}, 2, "", "spans go to /v1/traces"},
		"wrong type":          {nil, []string{"post=/v1/traces,text/plain,"}, 2, "", `Content-Type is "text/plain"`},
		"wrong encoding":      {nil, []string{"post=/v1/traces,application/json,br"}, 2, "", `Content-Encoding is "br"`},
		"damaged gzip":        {nil, []string{"post=/v1/traces,application/json,gzip"}, 2, "", "unexpected EOF"},
		"one request damaged": {nil, []string{clean, "post=/v1/traces,application/json,"}, 2, "record_damaged", "not OTLP"},
	} {
		t.Run(name, func(t *testing.T) {
			done := runAgent(tt.flags, tt.steps...)
			assert.Equal(t, tt.status, done.status)
			assert.Contains(t, done.stdout, tt.stdout)
			assert.Contains(t, done.stderr, tt.stderr)
			assert.Equal(t, tt.stdout == "", done.stdout == "")
			assert.Equal(t, tt.stderr == "", done.stderr == "")
			assert.NotContains(t, done.stderr, "SECRET")
		})
	}
}

func TestRunLeavesStandardStreamsToTheCommand(t *testing.T) {
	output := write(t, "an earlier report")
	flags := []string{"--format", "json", "--output", output}
	for status, steps := range map[gate.Status][]string{gate.Passed: {"cat", "json=" + cleanFile}, gate.Unchecked: {"cat"}} {
		assert.Equal(t, "a question", cli("a question", runArguments(flags, steps...)...).stdout)
		text, err := os.ReadFile(output)
		require.NoError(t, err)
		assert.Equal(t, status, gateOf(t, string(text)).Status)
	}
}

func TestRunRefusesBadArgumentsBeforeItStartsTheCommand(t *testing.T) {
	absent := filepath.Join(t.TempDir(), "absent", "file")
	t.Setenv("PATH", "")
	for message, arguments := range map[string][]string{
		"needs a command": {"run"},
		"not found":       {"run", "no-such-program"},
		"pip install":     {"run", "opentelemetry-instrument", "python"},
		"--record":        runArguments([]string{"--record", absent}, "cat"),
		"--output":        runArguments([]string{"--output", absent}, "cat"),
		"--baseline":      runArguments([]string{"--baseline", absent}, "cat"),
		"needs --config":  runArguments([]string{"--processor", "x"}, "cat"),
	} {
		done := cli("started", arguments...)
		assert.Equal(t, exitUnusable, done.status)
		assert.Contains(t, done.stderr, message)
		assert.Empty(t, done.stdout)
	}
}

func TestEnvironmentSendsEverythingToTheReceiver(t *testing.T) {
	got := map[string]string{}
	for _, entry := range exportingTo("http://127.0.0.1:1", []string{
		"OTEL_EXPORTER_OTLP_ENDPOINT=https://vendor.example", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=https://vendor.example",
		"OTEL_EXPORTER_OTLP_PROTOCOL=grpc", "OTEL_TRACES_EXPORTER=none", "OTEL_TRACES_SAMPLER=always_off", "OTEL_SDK_DISABLED=true",
		"OTEL_SERVICE_NAME=mine", "NO_PROXY=.example",
	}) {
		name, value, _ := strings.Cut(entry, "=")
		got[name] = value
	}
	assert.Equal(t, map[string]string{
		"OTEL_EXPORTER_OTLP_ENDPOINT": "http://127.0.0.1:1", "OTEL_EXPORTER_OTLP_PROTOCOL": "grpc", "OTEL_SERVICE_NAME": "mine",
		"OTEL_TRACES_EXPORTER": "otlp", "OTEL_LOGS_EXPORTER": "otlp", "OTEL_BSP_SCHEDULE_DELAY": "100", "OTEL_BLRP_SCHEDULE_DELAY": "100",
		"NO_PROXY": ".example,127.0.0.1", "no_proxy": ".example,127.0.0.1",
	}, got)
}
