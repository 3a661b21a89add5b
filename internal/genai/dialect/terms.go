package dialect

import (
	"cmp"
	"math"
	"net/url"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/provider"
)

// readTerms reads the attributes that a request's price depends on.
func (s *span) readTerms(r *row) {
	k, t := &r.Keys, &s.Terms
	s.fill(&t.Tier, k.ServiceTier...)
	s.fill(&t.AskedTier, k.askedTier...)
	s.fill(&t.Speed, k.Speed...)
	s.fill(&t.Host, k.Host...)
	s.fill(&t.OtherModel, k.otherModel...)
	t.Batch = t.Batch || strings.EqualFold(s.str(k.Batch...), "true")
	for _, key := range k.EstimatedCost {
		if value, present := s.get(key); present {
			s.statedCost(costIn(value), false)
		}
	}
	for _, key := range k.Charge {
		if value, present := s.get(key); present {
			s.statedCost(costIn(value), true)
			s.usage.isCharged = s.usage.isCharged || r == s.custom
		}
	}
}

// costIn reads a number, or the total of an object of costs.
func costIn(value pcommon.Value) float64 {
	if text := value.Str(); strings.HasPrefix(text, "{") {
		return max(gjson.Get(text, "total").Num, gjson.Get(text, "total_cost").Num)
	}
	return parseNumber(value)
}

// maxCost keeps sums of costs within an int64.
const maxCost = 10_000

func (s *span) statedCost(dollars float64, mayBeCharge bool) {
	if dollars >= 0 && dollars <= maxCost {
		amount := int64(math.Round(dollars * math.Pow10(-provider.CostExponent)))
		s.Cost = provider.Cost{Amount: amount, IsCharge: mayBeCharge}.Or(s.Cost)
	}
}

// readTerm reads a member of a response, or of its usage.
func (s *span) readTerm(name, value string) {
	switch name {
	case "service_tier", "serviceTier":
		s.Terms.Tier = cmp.Or(s.Terms.Tier, value)
	case "speed":
		s.Terms.Speed = cmp.Or(s.Terms.Speed, value)
	}
}

func (s *span) readResponseTerms(payload string) {
	for _, name := range [...]string{"service_tier", "serviceTier"} {
		if _, rest, found := strings.Cut(payload, `"`+name+`":`); found {
			s.readTerm(name, text(gjson.Parse(rest)))
		}
	}
	// A deployment's name says nothing of the model that answered.
	if answered := text(gjson.Get(payload, "model")); answered != "" && provider.Maker(s.Model) == "" {
		s.Model, s.Terms.OtherModel = answered, s.Model
	}
}

// normalizeTerms keeps only what can bear on a price.
func (s *span) normalizeTerms() {
	t := &s.Terms
	if !s.HasUsage() {
		*t, s.Cost = provider.Terms{}, provider.Cost{}
		return
	}
	t.Tier, t.AskedTier, t.Speed = provider.Normalize(t.Tier), provider.Normalize(t.AskedTier), provider.Normalize(t.Speed)
	if provider.IsStandard(t.AskedTier) {
		t.AskedTier = ""
	}
	if t.OtherModel == s.Model {
		t.OtherModel = ""
	}
	t.Host = baseURL(t.Host)
	t.Subscription = t.Subscription || s.Provider != "" && provider.IsSubscription(s.Provider)
	if s.Cost.IsCharge && !s.usage.isCharged {
		s.Cost.IsCharge = provider.ChargesPerRequest(s.Provider) || strings.Contains(t.Host, provider.OpenRouter)
	}
}

// baseURL returns a host and any path, with no scheme, user, port or query. It is empty for this machine.
func baseURL(address string) string {
	if strings.Contains(address, "://") {
		parsed, err := url.Parse(address)
		if err != nil {
			return ""
		}
		address = strings.TrimSuffix(parsed.Hostname()+parsed.Path, "/")
	}
	if strings.HasPrefix(address, "127.") || strings.HasPrefix(address, "localhost") {
		return ""
	}
	return strings.ToLower(address)
}

// samplingOf returns the threshold in a trace state such as ot=th:c, out of 2^32.
func samplingOf(state string) uint32 {
	for member := range strings.SplitSeq(state, ",") {
		value, isOurs := strings.CutPrefix(strings.TrimSpace(member), "ot=")
		if !isOurs {
			continue
		}
		for field := range strings.SplitSeq(value, ";") {
			if digits, found := strings.CutPrefix(field, "th:"); found {
				threshold, _ := strconv.ParseUint((digits + "00000000")[:8], 16, 32) // A malformed one says nothing.
				return uint32(threshold)
			}
		}
	}
	return 0
}
