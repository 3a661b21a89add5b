package dialect

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/usage"
)

// readUsageObject reads a JSON object with counts under a provider's own names, and its details.
func (s *span) readUsageObject(payload string) {
	// A number that was cut off would read as a smaller one.
	if payload != "" && !isCut(payload) {
		s.readUsageMembers(gjson.Parse(asJSON(payload)), "", 0)
	}
}

// maxUsageDepth is that of LiteLLM's cache lifetimes, and one more.
const maxUsageDepth = 3

// readUsageMembers takes the path to the object, which ends in a dot.
func (s *span) readUsageMembers(object gjson.Result, path string, depth int) {
	object.ForEach(func(key, value gjson.Result) bool {
		switch name := key.Str; {
		case value.Type == gjson.Number:
			s.readUsageNumber(path, name, value.Num)
		case value.Type == gjson.String && depth == 0:
			s.readTerm(name, value.Str)
		case depth >= maxUsageDepth:
		case name == "iterations":
			s.readIterations(value)
		case value.IsArray():
			// Gemini lists its modalities.
			each(value, func(part gjson.Result) {
				count := part.Get("tokenCount").Num + part.Get("token_count").Num
				s.readUsageNumber(path+name+".", strings.ToLower(part.Get("modality").Str), count)
			})
		case value.IsObject():
			s.readUsageMembers(value, path+name+".", depth+1)
		}
		return true
	})
}

func (s *span) readUsageNumber(path, name string, number float64) {
	if name == "cost" && path == "" {
		s.statedCost(number, true)
		return
	}
	count, valid := wholeCount(number)
	class, known := providerNames[name]
	if valid && known && (path == "" || class != class.Total() && class != total) {
		s.usage.content.set(class, count)
		return
	}
	if number == 0 && !strings.Contains(path, "cache") {
		return
	}
	// Gemini's prompt count leaves these out.
	if name == "toolUsePromptTokenCount" || name == "tool_use_prompt_token_count" {
		s.Extra[usage.Input] = count
		s.usage.units.set(inputTool, number)
		return
	}
	info := s.describeName(usageFamilies[0] + path + name)
	switch {
	case info.isUnit:
		s.usage.units.take(info.unit, pcommon.NewValueDouble(number))
	case info.hints&billable != 0 && count > 0:
		s.usage.unread = append(s.usage.unread, namedCount{"usage." + path + name, count})
	}
}

var inputTool = usage.Must("input_tool_tokens")

// readIterations notes the work within a request that its own counts leave out, such as an advisor's.
func (s *span) readIterations(iterations gjson.Result) {
	each(iterations, func(iteration gjson.Result) {
		if count := iteration.Get("input_tokens").Int(); count > 0 && iteration.Get("type").Str != "message" {
			s.usage.unread = append(s.usage.unread, namedCount{"usage.iterations", count})
		}
	})
}

// usageMembers are the names under which a response has its usage.
var usageMembers = [...]string{`"usage":`, `"usageMetadata":`, `"usage_metadata":`, `"token_usage":`}

// readCaptured reads the provider's response, where a model span has it, for what the attributes leave out.
func (s *span) readCaptured() {
	known := s.usage.merged()
	if !s.isModelCall() || !known.hasTotals() {
		return
	}
	for i := range s.entries {
		e := &s.entries[i]
		if e.hints&usageObject != 0 && s.readUsageAttribute(e, &known) {
			continue
		}
		if e.hints&answer == 0 || e.name == outputMessages {
			continue
		}
		if payload := e.value.Str(); strings.Contains(payload, "oken") && !s.readCapturedIn(payload, &known) {
			s.noteCountsApart(e.name, payload)
		}
	}
}

// readUsageAttribute reads an attribute that is itself the request's usage object, under a key that no dialect lists.
func (s *span) readUsageAttribute(e *entry, known *counts) (read bool) {
	payload := e.value.Str()
	if e.value.Type() == pcommon.ValueTypeMap {
		payload = e.value.AsString()
	}
	isListed := func(r *row) bool { return slices.Contains(r.Keys.Usage, e.name) }
	if !strings.HasPrefix(payload, "{") || len(payload) > maxUsageBytes || slices.ContainsFunc(s.rows, isListed) {
		return false
	}
	return s.readIfOfRequest(gjson.Parse(asJSON(payload)), known)
}

func (s *span) readIfOfRequest(object gjson.Result, known *counts) (read bool) {
	if !object.IsObject() || isCut(object.Raw) || !isOfRequest(object, known) {
		return false
	}
	s.readUsageMembers(object, "", 0)
	s.noteIfCacheApart(object, known)
	return true
}

func (s *span) readCapturedIn(payload string, known *counts) (read bool) {
	for _, member := range usageMembers {
		_, rest, found := strings.Cut(payload, member)
		if !found {
			continue
		}
		// Get stops at the end of the object.
		object := gjson.Get(`{"usage":`+rest[:min(len(rest), maxUsageBytes)], "usage")
		if s.readIfOfRequest(object, known) {
			s.readResponseTerms(payload)
			read = true
		}
	}
	if read {
		return true
	}
	// Python prints a response's dictionaries with single quotes.
	_, rest, found := strings.Cut(payload, "usage': ")
	return found && s.readIfOfRequest(gjson.Get(`{"usage":`+asJSON(rest[:min(len(rest), maxUsageBytes)]), "usage"), known)
}

const maxUsageBytes = 4 << 10

// isOfRequest reports whether a usage object has the span's own output count. A payload may quote that of another request.
func isOfRequest(object gjson.Result, known *counts) bool {
	var stated counts
	object.ForEach(func(key, value gjson.Result) bool {
		if class, isCount := providerNames[key.Str]; isCount && value.Type == gjson.Number {
			stated.set(class, value.Int())
		}
		return true
	})
	output, own := stated.values[usage.Output], known.values[usage.Output]
	return stated.stated[usage.Output] && (output == own || output+stated.values[usage.Reasoning] == own)
}

// noteIfCacheApart finds a span that has passed on the input count of an API which leaves the cache out of it.
func (s *span) noteIfCacheApart(object gjson.Result, known *counts) {
	raw := object.Get("input_tokens")
	if raw.Exists() && object.Get("cache_read_input_tokens").Exists() && !object.Get("total_tokens").Exists() {
		s.usage.content.set(uncached, raw.Int())
		s.usage.cacheApart = raw.Int() == known.values[usage.Input]
	}
}

// countsApart are the members of a response whose tokens its API leaves out of the input or the output.
var countsApart = [...]string{`"thoughtsTokenCount":`, `"thoughts_token_count":`, `"cache_read_input_tokens":`, `"cache_creation_input_tokens":`}

// noteCountsApart looks for them in a payload that has no usage object of this request.
func (s *span) noteCountsApart(key, payload string) {
	for _, member := range countsApart {
		_, rest, _ := strings.Cut(payload, member)
		if count := gjson.Parse(rest[:min(len(rest), 24)]).Int(); count > 0 {
			s.usage.unread = append(s.usage.unread, namedCount{key, count})
		}
	}
}
