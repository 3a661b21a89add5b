package agenttest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
)

// Recording is a trace file and what is expected of it. testdata/README.md describes the keys.
type Recording struct {
	Path             string           `json:"-"`
	Spans            *int             `json:"spans"`
	CacheReadTokens  *int64           `json:"cache_read_tokens"`
	CacheWriteTokens *int64           `json:"cache_write_tokens"`
	ReasoningTokens  *int64           `json:"reasoning_tokens"`
	CallCount        *int             `json:"call_count"`
	InputTokens      *int64           `json:"input_tokens"`
	OutputTokens     *int64           `json:"output_tokens"`
	Errors           []string         `json:"errors"`
	Warnings         []string         `json:"warnings"`
	NoOtherWarning   bool             `json:"no_other_warning"`
	Succeeded        *int             `json:"succeeded"`
	Calls            []map[string]any `json:"calls"`
	Config           json.RawMessage  `json:"config"`
	// Cost is in dollars by priced/rates.json, or "unpriced". OrCost is right too.
	Cost   string `json:"cost"`
	OrCost string `json:"or_cost"`
	// Ledger is what bill and calls give, with the logs beside the file. LogsAlone says that those give its tokens.
	Ledger    *Recording `json:"ledger"`
	LogsAlone bool       `json:"logs_alone"`
}

// Recordings lists the recordings beneath a directory.
func Recordings(directory string) (all []Recording, err error) {
	err = filepath.WalkDir(directory, func(path string, _ fs.DirEntry, err error) error {
		stem, isExpectation := strings.CutSuffix(path, ".expect.json")
		if err != nil || !isExpectation {
			return err
		}
		text, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		all = append(all, Recording{Path: stem + ".json"})
		return json.Unmarshal(text, &all[len(all)-1])
	})
	return all, err
}

// Sources returns the recording's file, and that of its logs if it has one.
func (r *Recording) Sources() []string {
	logs := strings.TrimSuffix(r.Path, ".json") + ".logs.json"
	if _, err := os.Stat(logs); err == nil {
		return []string{r.Path, logs}
	}
	return []string{r.Path}
}

// Joined returns what is expected once traces and logs are joined.
func (r *Recording) Joined() *Recording {
	joined := *r
	if l := r.Ledger; l != nil {
		joined.InputTokens, joined.OutputTokens = cmp.Or(l.InputTokens, r.InputTokens), cmp.Or(l.OutputTokens, r.OutputTokens)
		joined.CacheReadTokens, joined.CacheWriteTokens = cmp.Or(l.CacheReadTokens, r.CacheReadTokens), cmp.Or(l.CacheWriteTokens, r.CacheWriteTokens)
		joined.ReasoningTokens, joined.LogsAlone = cmp.Or(l.ReasoningTokens, r.ReasoningTokens), l.LogsAlone
		if l.Calls != nil || l.CallCount != nil {
			joined.Calls, joined.CallCount, joined.Succeeded = l.Calls, l.CallCount, l.Succeeded
		}
	}
	return &joined
}

// WrongCalls says how a list of calls, as JSON has them, differs from what is expected, if it does.
func (r *Recording) WrongCalls(calls []map[string]any) error {
	succeeded := 0
	for _, c := range calls {
		if c["outcome"] == "executed" && c["failed"] == false {
			succeeded++
		}
	}
	switch {
	case r.Succeeded != nil && *r.Succeeded != succeeded:
		return fmt.Errorf("%d calls succeeded, and not %d", succeeded, *r.Succeeded)
	case r.CallCount != nil && *r.CallCount != len(calls), r.Calls != nil && len(r.Calls) != len(calls):
		return fmt.Errorf("there are %d calls", len(calls))
	}
	for i, fields := range r.Calls {
		for field, value := range fields {
			allowed, isList := value.([]any)
			if !isList {
				allowed = []any{value}
			}
			if !slices.ContainsFunc(allowed, func(want any) bool { return reflect.DeepEqual(want, calls[i][field]) }) {
				return fmt.Errorf("call %d has %s %v, and not %v", i, field, calls[i][field], value)
			}
		}
	}
	return nil
}
