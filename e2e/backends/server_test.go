package backends

import (
	"bytes"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/agentcontractprocessor/agentcontractprocessor/e2e/harness"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
)

// backend is a running server. A project keeps the spans of one treatment apart.
type backend interface {
	send(t *testing.T, project string, td ptrace.Traces)
	// totals returns the tokens that the server shows for each trace id, once it holds so many spans.
	totals(t *testing.T, project string, spans int) map[string]agenttest.Tokens
	// export returns a project's spans as the server's users save them.
	export(t *testing.T, project string) []byte
}

// server is the base URL of a process that lasts as long as the test.
type server string

func start(t *testing.T, address, healthPath string, env []string, command ...string) server {
	dir := t.TempDir()
	log, err := os.Create(filepath.Join(dir, "log"))
	require.NoError(t, err)
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, log, log
	// The environment is not inherited, so that no credential or proxy is.
	cmd.Env = append([]string{"HOME=" + dir, "PATH=" + os.Getenv("PATH"), "DO_NOT_TRACK=true", "AWS_EC2_METADATA_DISABLED=true", "NO_GCE_CHECK=true"}, env...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	require.NoError(t, cmd.Start())
	ended := make(chan struct{}, 1)
	go func() {
		_ = cmd.Wait() // Its log says why it ended.
		ended <- struct{}{}
	}()
	healthy := false
	t.Cleanup(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // With its workers, if any is left.
		<-ended
		if text, _ := os.ReadFile(log.Name()); !healthy {
			t.Logf("the end of the server's log:\n%s", text[max(0, len(text)-3000):])
		}
	})
	harness.Await(t, command[0], func() bool {
		require.Empty(t, ended, "the server has ended")
		response, err := http.Get("http://" + address + healthPath)
		healthy = err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
		return healthy
	})
	return server("http://" + address)
}

// call makes a request that must succeed, and returns the answer.
func (s server) call(t *testing.T, method, path string, headers map[string]string, body []byte) []byte {
	request, err := http.NewRequest(method, string(s)+path, bytes.NewReader(body))
	require.NoError(t, err)
	request.Header.Set("Content-Type", "application/json")
	for name, value := range headers {
		request.Header.Set(name, value)
	}
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	require.Equal(t, http.StatusOK, response.StatusCode, "%s: %s", path, answer)
	return answer
}

func (s server) sendOTLP(t *testing.T, projectHeader, project string, td ptrace.Traces) {
	body, err := (&ptrace.ProtoMarshaler{}).MarshalTraces(td)
	require.NoError(t, err)
	s.call(t, http.MethodPost, "/v1/traces", map[string]string{"Content-Type": "application/x-protobuf", projectHeader: project}, body)
}
