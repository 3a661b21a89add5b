package agenttest

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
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
