package main

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestServeGivesTheCommandLinesAnswer(t *testing.T) {
	const token = "0123456789abcdef0123"
	traces, prices := write(t, lines(t, autumn())), write(t, modelPrice)
	said, out := io.Pipe()
	cmd := newServeCommand()
	var logged strings.Builder
	cmd.SetOut(out)
	cmd.SetErr(&logged)
	cmd.SetArgs([]string{
		"--listen", "127.0.0.1:0", "--prices", prices, "--tokens", write(t, token+"\nfedcba9876543210 taem=payments\n"),
		"--budgets", write(t, "[{name: payments, where: {team: payments}, monthly_usd: 5}]"), traces,
	})
	ctx, stop := context.WithCancel(t.Context())
	var serving sync.WaitGroup
	serving.Go(func() { assert.NoError(t, errors.Join(cmd.ExecuteContext(ctx), out.Close())) })
	defer serving.Wait()
	defer stop()
	line, err := bufio.NewReader(said).ReadString('\n')
	require.NoError(t, err)
	assert.Contains(t, logged.String(), "taem")

	get := func(path string) string {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.Fields(line)[1]+path, http.NoBody)
		require.NoError(t, err)
		request.Header.Set("Authorization", "Bearer "+token)
		response, err := http.DefaultClient.Do(request)
		require.NoError(t, err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		return string(body)
	}
	assert.JSONEq(t, succeed(t, "bill", "--format", "json", "--prices", prices, "--by", "team", traces), get("/api/v1/bill?by=team"))
	assert.Contains(t, get("/metrics"), `agent_budget_limit_usd{budget="payments"} 5`)
}

func TestServeIsRefused(t *testing.T) {
	for cause, arguments := range map[string][]string{
		"must be on loopback": {"--listen", ":8080", cleanFile},
		"standard input":      {"-"},
		"--timeout":           {"--timeout", "0", cleanFile},
		"--tokens: ":          {"--tokens", write(t, "short"), cleanFile},
		"--budgets: ":         {"--budgets", write(t, "name: a"), cleanFile},
		"no such file":        {"absent.db"},
	} {
		assertRefused(t, cause, append([]string{"serve"}, arguments...)...)
	}
}
