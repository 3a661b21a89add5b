package price

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/cockroachdb/apd/v3"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/usage"
)

const (
	requestsKey = "requests_kcount"
	// maxDigits bounds a price on each side of its decimal point.
	maxDigits = 40
	// Prices are per million tokens, and per thousand requests.
	perMillion, perThousand = 6, 3
)

// tokenKeys is in the order of usage.Unit.
var tokenKeys = [...]string{"input_mtok", "output_mtok", "cache_read_mtok", "cache_write_mtok", "output_reasoning_mtok"}

// The format also has classes that no request counts. Such tokens stay in their parent class.
var (
	inputParts  = regexp.MustCompile(`^(input_((text|audio|image|video)(_tool)?|tool)|cache_((text|audio|image|video)_)?(read|write(_5m|_1h)?))_mtok$`)
	outputParts = regexp.MustCompile(`^output_((text|audio|image|video)(_reasoning|_citation)?|reasoning|citation)_mtok$`)
	otherUnits  = regexp.MustCompile(`^((input_|output_)?audio_hours|input_(mchars|gpixels|(annotated_)?document_kpages)|` +
		`(input_text_messages|(rerank|web|social|storage)_searches|code_executions)_kcount)$`)
)

// prices is one set of prices. A class with no price is nil.
type prices struct {
	tokens  [len(tokenKeys)]*rate
	request *rate
	// unknown is a key that was ignored, and may be a misspelling of one that is missing.
	unknown string
	// unusable is set where only units other than tokens and requests have a price.
	unusable error
}

// rate is the price of one token or request.
type rate struct {
	base Amount
	// tiers are in ascending order.
	tiers []tier
}

type tier struct {
	start int64
	price Amount
}

var errNegative = errors.New("a count of tokens is negative")

func (p *prices) quote(tokens usage.Tokens) (Quote, error) {
	if p.unusable != nil {
		return Quote{}, p.unusable
	}
	if slices.Min(tokens[:]) < 0 {
		return Quote{}, errNegative
	}
	// A part with a price of its own is taken out of its total.
	charged := tokens
	for _, part := range [...]usage.Unit{usage.CacheRead, usage.CacheWrite, usage.Reasoning} {
		if total := part.Total(); p.tokens[part] != nil {
			if charged[total] -= tokens[part]; charged[total] < 0 {
				return Quote{}, fmt.Errorf("the %s tokens do not fit in the %s", part.Class(), total.Class())
			}
		}
	}
	var q Quote
	for _, total := range usage.Totals {
		switch {
		case p.tokens[total] != nil || tokens[total] == 0:
		case p.unknown != "":
			return Quote{}, fmt.Errorf("the model has no %s, and its key %q is unknown", tokenKeys[total], p.unknown)
		case p.tokens != (prices{}).tokens:
			q.Lacks = tokenKeys[total]
		}
	}
	for class, r := range p.tokens {
		q.charge(r, charged[class], tokens[usage.Input])
	}
	q.charge(p.request, 1, tokens[usage.Input])
	return q, nil
}

// charge adds count units, all at the price of the highest tier that the request's input exceeds.
func (q *Quote) charge(r *rate, count, input int64) {
	if r == nil || count == 0 {
		return
	}
	price := &r.base
	for i := range r.tiers {
		if input > r.tiers[i].start {
			price, q.Tiered = &r.tiers[i].price, true
		}
	}
	q.Cost = q.Cost.Add(price.times(count))
}

func (ps *parser) prices(v value) (*prices, error) {
	fields, err := asObject(v)
	if err != nil {
		return nil, err
	}
	p, keys := &prices{}, fields.keys()
	for _, key := range keys {
		class, per := slices.Index(tokenKeys[:], key), int32(perMillion)
		var parent string
		switch {
		case inputParts.MatchString(key):
			parent = tokenKeys[usage.Input]
		case outputParts.MatchString(key):
			parent = tokenKeys[usage.Output]
		case key == requestsKey:
			per = perThousand
		case class < 0 && !otherUnits.MatchString(key):
			ps.warn("the unknown price key %q is ignored", key)
			p.unknown = key
			continue
		}
		if parent != "" && fields[parent] == nil {
			return nil, fmt.Errorf("%s needs %s beside it", key, parent)
		}
		r, err := required(fields, key, func(v value) (*rate, error) { return parseRate(v, per) })
		switch {
		case err != nil:
			return nil, err
		case class >= 0:
			p.tokens[class] = r
		case key == requestsKey:
			p.request = r
		}
	}
	if len(keys) > 0 && p.tokens == (prices{}).tokens && p.request == nil {
		p.unusable = fmt.Errorf("the model is priced by %q, not by tokens", strings.Join(keys, ", "))
	}
	return p, nil
}

// parseRate reads the price of 10^per units.
func parseRate(v value, per int32) (*rate, error) {
	amount := func(v value) (Amount, error) { return parseAmount(v, per) }
	if v.Kind() != '{' {
		base, err := amount(v)
		return &rate{base: base}, err
	}
	fields, err := asObject(v)
	if err != nil {
		return nil, err
	}
	r := &rate{}
	if r.base, err = required(fields, "base", amount); err != nil {
		return nil, err
	}
	r.tiers, err = required(fields, "tiers", listOf(func(v value) (t tier, err error) {
		fields, err := asObject(v)
		if err != nil {
			return t, err
		}
		if t.start, err = required(fields, "start", parseTokens); err != nil {
			return t, err
		}
		t.price, err = required(fields, "price", amount)
		return t, err
	}))
	slices.SortStableFunc(r.tiers, func(a, b tier) int { return cmp.Compare(a.start, b.start) })
	return r, err
}

func parseTokens(v value) (int64, error) {
	// A spreadsheet or pandas writes 200000.0.
	count, err := strconv.ParseFloat(string(v), 64)
	if err != nil || count < 0 || count > 1<<53 || count != math.Trunc(count) {
		return 0, want("a whole number of tokens", v)
	}
	return int64(count), nil
}

func parseAmount(v value, per int32) (Amount, error) {
	text, err := asString(v)
	if err != nil {
		text = string(v)
	}
	tooLong := func() error { return want(fmt.Sprintf("at most %d digits on each side of the point", maxDigits), v) }
	if len(text) > 4*maxDigits {
		return Amount{}, tooLong()
	}
	var a Amount
	if _, _, err := a.value.SetString(text); err != nil || a.value.Form != apd.Finite || a.value.Negative {
		return Amount{}, want("a number of dollars that is not negative", v)
	}
	if exponent := int64(a.value.Exponent); exponent < -maxDigits || exponent+a.value.NumDigits() > maxDigits {
		return Amount{}, tooLong()
	}
	a.value.Exponent -= per
	return a, nil
}
