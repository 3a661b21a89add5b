package attr

import (
	"regexp"
	"strings"
)

var (
	contentKey = regexp.MustCompile(`(?i)messages|prompt|completion|instructions|arguments|[._]args|parameters|result|content|documents|query|` +
		`response\.(text|object|toolCalls|reasoning)|(llm|tool|model)_(request|response)|(^|[.:_])(input|output)(\.value)?$|(inputs|outputs)$|^ai\.values?$`)
	labelKey = regexp.MustCompile(`[._](name|id|version)$`)
)

// MayHoldContent reports whether frameworks record prompts, arguments or results under such a key.
func MayHoldContent(key string) bool {
	return contentKey.MatchString(key) && !labelKey.MatchString(key)
}

// maxLabelBytes is far above any name, and keeps a label within what backends take.
const maxLabelBytes = 256

// Label cuts a value to the length of a dimension's. It also drops invalid UTF-8 and NUL,
// for which Prometheus would refuse the series and PostgreSQL the row.
func Label(value string) string {
	value = strings.ToValidUTF8(value[:min(len(value), maxLabelBytes)], "")
	return strings.ReplaceAll(value, "\x00", "")
}
