// Package usage has the table of units in which a request is measured, and the
// rule by which two records of one request become one.
package usage

import (
	"math/bits"
	"slices"
	"strconv"
	"strings"
)

// Unit is something that a request uses and that may have a price, such as cached audio tokens.
// Its number is its row in the table, and is stored.
type Unit uint8

// The units of Tokens, which nearly every request has.
const (
	Input Unit = iota
	Output
	CacheRead
	CacheWrite
	Reasoning
)

// Totals are the units of Tokens that lie inside no other.
var Totals = [...]Unit{Input, Output}

// trait is a set of things that are true of all that a unit counts. A unit lies
// inside every unit whose traits it has: cached audio is input, is cached and is audio.
type trait uint32

const (
	tokens trait = 1 << iota
	characters
	messages
	seconds
	pixels
	pages
	reranks
	webSearches
	socialSearches
	storageSearches
	codeExecutions
	requests

	in
	out

	text
	audio
	image
	video

	read
	write
	tool
	reasoning
	citation

	for5m
	for1h
	annotated

	input  = tokens | in
	output = tokens | out
)

type row struct {
	// name and priceKey are genai-prices' own.
	name, priceKey string
	// per is how many of the unit one price is for.
	per    int64
	traits trait
}

const million = 1_000_000

// table has a row for each unit. Add new rows at the end, since their numbers are stored.
var table = [...]row{
	Input:      {"input_tokens", "input_mtok", million, input},
	Output:     {"output_tokens", "output_mtok", million, output},
	CacheRead:  {"cache_read_tokens", "cache_read_mtok", million, input | read},
	CacheWrite: {"cache_write_tokens", "cache_write_mtok", million, input | write},
	Reasoning:  {"output_reasoning_tokens", "output_reasoning_mtok", million, output | reasoning},
	{"cache_write_5m_tokens", "cache_write_5m_mtok", million, input | write | for5m},
	{"cache_write_1h_tokens", "cache_write_1h_mtok", million, input | write | for1h},
	{"input_tool_tokens", "input_tool_mtok", million, input | tool},
	{"output_citation_tokens", "output_citation_mtok", million, output | citation},

	{"input_text_tokens", "input_text_mtok", million, input | text},
	{"input_text_tool_tokens", "input_text_tool_mtok", million, input | text | tool},
	{"cache_text_read_tokens", "cache_text_read_mtok", million, input | text | read},
	{"cache_text_write_tokens", "cache_text_write_mtok", million, input | text | write},
	{"cache_text_write_5m_tokens", "cache_text_write_5m_mtok", million, input | text | write | for5m},
	{"cache_text_write_1h_tokens", "cache_text_write_1h_mtok", million, input | text | write | for1h},
	{"output_text_tokens", "output_text_mtok", million, output | text},
	{"output_text_reasoning_tokens", "output_text_reasoning_mtok", million, output | text | reasoning},
	{"output_text_citation_tokens", "output_text_citation_mtok", million, output | text | citation},

	{"input_audio_tokens", "input_audio_mtok", million, input | audio},
	{"input_audio_tool_tokens", "input_audio_tool_mtok", million, input | audio | tool},
	{"cache_audio_read_tokens", "cache_audio_read_mtok", million, input | audio | read},
	{"cache_audio_write_tokens", "cache_audio_write_mtok", million, input | audio | write},
	{"cache_audio_write_5m_tokens", "cache_audio_write_5m_mtok", million, input | audio | write | for5m},
	{"cache_audio_write_1h_tokens", "cache_audio_write_1h_mtok", million, input | audio | write | for1h},
	{"output_audio_tokens", "output_audio_mtok", million, output | audio},
	{"output_audio_reasoning_tokens", "output_audio_reasoning_mtok", million, output | audio | reasoning},
	{"output_audio_citation_tokens", "output_audio_citation_mtok", million, output | audio | citation},

	{"input_image_tokens", "input_image_mtok", million, input | image},
	{"input_image_tool_tokens", "input_image_tool_mtok", million, input | image | tool},
	{"cache_image_read_tokens", "cache_image_read_mtok", million, input | image | read},
	{"cache_image_write_tokens", "cache_image_write_mtok", million, input | image | write},
	{"cache_image_write_5m_tokens", "cache_image_write_5m_mtok", million, input | image | write | for5m},
	{"cache_image_write_1h_tokens", "cache_image_write_1h_mtok", million, input | image | write | for1h},
	{"output_image_tokens", "output_image_mtok", million, output | image},
	{"output_image_reasoning_tokens", "output_image_reasoning_mtok", million, output | image | reasoning},
	{"output_image_citation_tokens", "output_image_citation_mtok", million, output | image | citation},

	{"input_video_tokens", "input_video_mtok", million, input | video},
	{"input_video_tool_tokens", "input_video_tool_mtok", million, input | video | tool},
	{"cache_video_read_tokens", "cache_video_read_mtok", million, input | video | read},
	{"cache_video_write_tokens", "cache_video_write_mtok", million, input | video | write},
	{"cache_video_write_5m_tokens", "cache_video_write_5m_mtok", million, input | video | write | for5m},
	{"cache_video_write_1h_tokens", "cache_video_write_1h_mtok", million, input | video | write | for1h},
	{"output_video_tokens", "output_video_mtok", million, output | video},
	{"output_video_reasoning_tokens", "output_video_reasoning_mtok", million, output | video | reasoning},
	{"output_video_citation_tokens", "output_video_citation_mtok", million, output | video | citation},

	{"requests", "requests_kcount", 1000, requests},
	{"web_searches", "web_searches_kcount", 1000, webSearches},
	{"social_searches", "social_searches_kcount", 1000, socialSearches},
	{"storage_searches", "storage_searches_kcount", 1000, storageSearches},
	{"code_executions", "code_executions_kcount", 1000, codeExecutions},
	{"rerank_searches", "rerank_searches_kcount", 1000, reranks},
	{"input_text_messages", "input_text_messages_kcount", 1000, messages | in | text},
	{"audio_seconds", "audio_hours", 3600, seconds | audio},
	{"input_audio_seconds", "input_audio_hours", 3600, seconds | audio | in},
	{"output_audio_seconds", "output_audio_hours", 3600, seconds | audio | out},
	{"input_characters", "input_mchars", million, characters | in},
	{"input_pixels", "input_gpixels", 1000 * million, pixels | in},
	{"input_document_pages", "input_document_kpages", 1000, pages | in},
	{"input_annotated_document_pages", "input_annotated_document_kpages", 1000, pages | in | annotated},
}

// Units is how many units there are.
const Units = Unit(len(table))

// Requests counts requests. No usage holds it: each request is one.
var Requests = Must("requests")

var byName = func() map[string]Unit {
	units := map[string]Unit{"reasoning_tokens": Reasoning}
	for u := range Units {
		units[u.String()] = u
	}
	return units
}()

// Named returns the unit with genai-prices' name.
func Named(name string) (Unit, bool) {
	u, known := byName[name]
	return u, known
}

// Must is Named for a name that is written in the code.
func Must(name string) Unit {
	u, known := Named(name)
	if !known {
		panic("no unit is named " + name)
	}
	return u
}

// PricedBy returns the unit whose price has the key.
func PricedBy(key string) (Unit, bool) {
	i := slices.IndexFunc(table[:], func(r row) bool { return r.priceKey == key })
	return Unit(i), i >= 0
}

func (u Unit) String() string { return table[u].name }

// PriceKey returns the key of the unit's price in a price file.
func (u Unit) PriceKey() string { return table[u].priceKey }

// Per returns how many of the unit a price is for.
func (u Unit) Per() int64 { return table[u].per }

// Scale returns how many counts make one of the unit. Seconds are counted in thousandths.
func (u Unit) Scale() int64 {
	if table[u].traits&seconds != 0 {
		return 1000
	}
	return 1
}

// Format writes a count as a decimal number of the unit.
func (u Unit) Format(count int64) string {
	if u.Scale() == 1 {
		return strconv.FormatInt(count, 10)
	}
	return strconv.FormatFloat(float64(count)/float64(u.Scale()), 'f', -1, 64)
}

// IsToken reports whether the unit counts tokens.
func (u Unit) IsToken() bool { return table[u].traits&tokens != 0 }

// IsIn reports whether all that the unit counts is counted by the other too. A unit is in itself.
func (u Unit) IsIn(other Unit) bool {
	return table[u].traits&table[other].traits == table[other].traits
}

// Total returns Input or Output for a unit of tokens.
func (u Unit) Total() Unit {
	if u.IsIn(Output) {
		return Output
	}
	return Input
}

// Overlap returns the unit that counts what both count, if they can have anything in common.
func (u Unit) Overlap(other Unit) (Unit, bool) {
	both := table[u].traits | table[other].traits
	i := slices.IndexFunc(table[:], func(r row) bool { return r.traits == both })
	return Unit(i), i >= 0
}

// InnermostFirst lists every unit before the units that it lies inside.
var InnermostFirst = func() []Unit {
	units := make([]Unit, Units)
	for u := range Units {
		units[u] = u
	}
	depth := func(u Unit) int { return bits.OnesCount32(uint32(table[u].traits)) }
	slices.SortStableFunc(units, func(a, b Unit) int { return depth(b) - depth(a) })
	return units
}()

// Class returns the short name of a unit of tokens, such as cache_read.
func (u Unit) Class() string {
	if u == Reasoning {
		return "reasoning"
	}
	return strings.TrimSuffix(u.String(), "_tokens")
}
