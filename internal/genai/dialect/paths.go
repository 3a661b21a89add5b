package dialect

import (
	"strings"

	"github.com/tidwall/gjson"
	"go.opentelemetry.io/collector/pdata/pcommon"
)

// followPaths gives the span an attribute for each key of a user's dialect that goes on into an attribute's JSON.
func (s *span) followPaths() {
	for _, key := range s.custom.ownKeys {
		if s.find(key) != nil {
			continue
		}
		if found := s.follow(key); found.Exists() {
			s.add(entry{name: key, value: pcommon.NewValueStr(found.String()), inContent: true})
		}
	}
}

var indexes = strings.NewReplacer("[", ".", "]", "")

// follow takes the longest start of the key that is an attribute, and the rest as a path. a[0] is the same as a.0.
func (s *span) follow(key string) gjson.Result {
	key = indexes.Replace(key)
	for end := strings.LastIndexByte(key, '.'); end > 0; end = strings.LastIndexByte(key[:end], '.') {
		if payload := s.str(key[:end]); payload != "" && !isCut(payload) {
			return gjson.Get(asJSON(payload), key[end+1:])
		}
	}
	return gjson.Result{}
}

// asJSON turns Python's repr of a dictionary of numbers and plain words into JSON.
func asJSON(payload string) string {
	if strings.HasPrefix(payload, "{'") {
		return python.Replace(payload)
	}
	return payload
}

var python = strings.NewReplacer("'", `"`, ": None", ": null", ": True", ": true", ": False", ": false")

func (s *span) isInContent(key string) bool {
	e := s.find(key)
	return e != nil && e.inContent
}
