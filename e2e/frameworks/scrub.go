package main

import (
	"regexp"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/otlp/pack"
)

// aboutMachine matches the attributes that describe where a run took place.
var aboutMachine = regexp.MustCompile(`^(host|process|os|container)\.|^code\.file|^exception\.stacktrace$|^mlflow\.(user|source\.)|^service\.instance\.id$`)

// frames matches the frames of a Python traceback that is part of a text, such as a status message.
var frames = regexp.MustCompile(`(?m)^  File ".*\n(    .*\n)*`)

// sourcePath matches the absolute path of a Python file, as the text of a task or a function gives it.
var sourcePath = regexp.MustCompile(`(?:/[\w.+-]+)+/([\w-]+\.py)\b`)

// scrub takes the machine out of a recording. A path that is left begins with "…" in place of one of the folders.
func scrub(td ptrace.Traces, folders ...string) {
	clean := func(text string) string {
		text = sourcePath.ReplaceAllString(frames.ReplaceAllString(text, ""), "$1")
		for _, folder := range folders {
			text = strings.ReplaceAll(text, folder, "…")
		}
		return text
	}
	for _, resource := range td.ResourceSpans().All() {
		scrubMap(resource.Resource().Attributes(), clean)
	}
	for span := range pack.All(td) {
		span.Status().SetMessage(clean(span.Status().Message()))
		scrubMap(span.Attributes(), clean)
		for _, event := range span.Events().All() {
			scrubMap(event.Attributes(), clean)
		}
	}
}

func scrubMap(attributes pcommon.Map, clean func(string) string) {
	attributes.RemoveIf(func(key string, _ pcommon.Value) bool { return aboutMachine.MatchString(key) })
	for _, value := range attributes.All() {
		scrubValue(value, clean)
	}
}

func scrubValue(value pcommon.Value, clean func(string) string) {
	switch value.Type() {
	case pcommon.ValueTypeStr:
		value.SetStr(clean(value.Str()))
	case pcommon.ValueTypeMap:
		scrubMap(value.Map(), clean)
	case pcommon.ValueTypeSlice:
		for _, element := range value.Slice().All() {
			scrubValue(element, clean)
		}
	}
}
