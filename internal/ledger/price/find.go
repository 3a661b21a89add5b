package price

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/provider"
)

// files are in order of precedence: the last that was loaded comes first.
type files []file

type file struct {
	name    string
	sellers []*seller
}

// seller is a provider's entry in a file.
type seller struct {
	id string
	// These are nil where the file has none. Only the published table has api.
	providerMatch, modelMatch, api clause
	multiplier                     *Amount
	fallbacks                      []string
	models                         []*model
	// used is set once its multiplier has had a say in some request's price.
	used atomic.Bool
}

// entry is what one file says of a model. Its model is nil if only the provider's multiplier applies.
type entry struct {
	file   string
	seller *seller
	model  *model
	// borrowed is set for a model that was found through fallback_model_providers.
	borrowed bool
}

// match is what all files say of a model.
type match struct {
	// provider and model are the names under which it was found.
	provider, model string
	// entries has the earliest file's first.
	entries []entry
	err     error
}

var errNoModel = errors.New("the request names no model")

// find works out who sells the model, and under which name.
func (fs files) find(providerName, modelName string, terms provider.Terms) match {
	providerName = provider.Normalize(providerName)
	if host := fs.providerAt(terms.Host, providerName); host != "" {
		found := fs.findNamed(host, modelName, terms.OtherModel)
		// A user's own file may have the server's models under the name that its spans give.
		if own := fs[:len(fs)-1].findNamed(providerName, modelName, terms.OtherModel); found.err != nil && own.err == nil {
			return own
		}
		return found
	}
	// A maker's own client may call its model on AWS.
	for _, name := range [...]string{modelName, terms.OtherModel} {
		if isMaker := providerName == "" || provider.ID(providerName) == provider.Anthropic; isMaker && bedrockID.MatchString(name) {
			if found := fs.findModel(provider.AWS, name); found.err == nil {
				return found
			}
		}
	}
	return fs.findNamed(providerName, modelName, terms.OtherModel)
}

// providerAt returns the provider whose API is at the host, if that is known and is not the one named.
func (fs files) providerAt(host, named string) string {
	if host == "" {
		return ""
	}
	serves := func(s *seller) bool { return s.api != nil && s.api("https://"+host+"/") }
	id := fs.providerID(named)
	if fs.first(func(s *seller) bool { return s.id == id && serves(s) }) != nil {
		return ""
	}
	if s := fs.first(serves); s != nil {
		return s.id
	}
	return ""
}

// findNamed takes the other name where the first is an alias, or the same model's.
func (fs files) findNamed(providerName, modelName, otherName string) match {
	found := fs.findModel(providerName, modelName)
	if found.err != nil && otherName != "" && provider.CanBeSameModel(modelName, otherName) &&
		(provider.Maker(otherName) != "" || provider.Maker(modelName) == "") {
		if other := fs.findModel(providerName, otherName); other.err == nil {
			return other
		}
	}
	return found
}

// bedrockID matches names such as us.anthropic.claude-sonnet-4-5-20250929-v1:0, which only AWS uses.
var bedrockID = regexp.MustCompile(`^([a-z][a-z0-9-]*\.){1,2}[a-z].*-v?\d+:\d+$`)

func (fs files) findModel(providerName, written string) match {
	found := match{provider: provider.ID(providerName), model: written}
	name := provider.Normalize(written)
	if name == "" {
		found.err = errNoModel
		return found
	}
	// A gateway's model names begin with the real provider.
	if providerName == provider.LiteLLM && fs.providerID(provider.LiteLLM) == "" {
		providerName = ""
		if prefix, rest, prefixed := strings.Cut(name, "/"); prefixed && fs.providerID(prefix) != "" {
			providerName, name = prefix, rest
		}
	}
	ids, err := fs.providerIDs(providerName, name)
	if err != nil {
		found.err = err
		return found
	}
	found.provider = ids[len(ids)-1]
	spellings := fs.spellings(providerName, name, ids)
	for i := range slices.Backward(fs) {
		if e := fs[i:].findInFirst(ids, spellings); e.seller != nil {
			found.entries = append(found.entries, e)
		}
	}
	if !slices.ContainsFunc(found.entries, func(e entry) bool { return e.model != nil && len(e.model.periods) > 0 }) {
		found.err = fmt.Errorf("no price for model %q of provider %q", name, found.provider)
	}
	return found
}

// providerIDs returns the ids under which a request's model is looked for, the most exact first.
func (fs files) providerIDs(providerName, modelName string) ([]string, error) {
	if providerName == "" {
		if p := fs.first(func(p *seller) bool { return p.modelMatch != nil && p.modelMatch(modelName) }); p != nil {
			return []string{p.id}, nil
		}
		// A file of one provider needs no model_match.
		for _, f := range fs {
			if len(f.sellers) == 1 && f.sellers[0].model(modelName) != nil {
				return []string{f.sellers[0].id}, nil
			}
		}
		return nil, fmt.Errorf("the request names no provider, and model %q implies none", modelName)
	}
	id := fs.providerID(providerName)
	if id == "" {
		return nil, fmt.Errorf("no prices for provider %q", providerName)
	}
	// A file may name a provider as spans spell it. Its other models are still under the usual id.
	if usual := provider.ID(providerName); usual != id && fs.byID(usual) != nil {
		return []string{id, usual}, nil
	}
	return []string{id}, nil
}

// providerID returns the id of the provider that a name stands for, or nothing.
func (fs files) providerID(name string) string {
	for _, id := range [...]string{name, provider.ID(name)} {
		if fs.byID(id) != nil {
			return id
		}
	}
	if p := fs.first(func(p *seller) bool { return p.providerMatch != nil && p.providerMatch(name) }); p != nil {
		return p.id
	}
	return ""
}

// findInFirst searches the first file. Its fallbacks reach no later file, so
// a rate agreed with OpenAI does not price the same model on Azure.
func (fs files) findInFirst(ids, spellings []string) (found entry) {
	for _, id := range ids {
		s := fs[:1].byID(id)
		if s == nil {
			continue
		}
		for _, name := range spellings {
			if m := s.model(name); m != nil {
				return entry{fs[0].name, s, m, false}
			}
			for _, fallback := range s.fallbacks {
				if other := fs.first(func(p *seller) bool { return p.id == fallback && p.model(name) != nil }); other != nil {
					return entry{fs[0].name, s, other.model(name), true}
				}
			}
		}
		if m := s.modelWithoutVendor(spellings[0]); m != nil {
			return entry{fs[0].name, s, m, false}
		}
		if s.multiplier != nil {
			found = entry{file: fs[0].name, seller: s}
		}
	}
	return found
}

// modelWithoutVendor finds a model of AWS whose name has lost the vendor before it, if only one fits.
func (p *seller) modelWithoutVendor(name string) (found *model) {
	for _, m := range p.models {
		if p.id == provider.AWS && strings.HasSuffix(m.id, "."+name) {
			if found != nil {
				return nil
			}
			found = m
		}
	}
	return found
}

var compactDate = regexp.MustCompile(`-20\d{6}(?:[-:]|$)`)

// spellings returns a model's name, and then the other ways in which a file may have it.
func (fs files) spellings(providerName, name string, ids []string) []string {
	all := []string{name}
	// Google's API says models/gemini-2.5-pro, and gateways say openai/gpt-5.
	// Where no provider is named, the prefix may be only the maker of a model that another serves.
	prefix, rest, found := strings.Cut(name, "/")
	if found && (prefix == "models" || providerName != "" && slices.Contains(ids, fs.providerID(prefix))) {
		all = append(all, rest)
	}
	for _, spelling := range all {
		if dashed := compactDate.ReplaceAllStringFunc(spelling, dashDate); dashed != spelling {
			all = append(all, dashed)
		}
	}
	return all
}

// dashDate turns -20251211 into -2025-12-11.
func dashDate(found string) string {
	const compact = "-20060102"
	date, err := time.Parse(compact, found[:len(compact)])
	if err != nil {
		return found
	}
	return "-" + date.Format(time.DateOnly) + found[len(compact):]
}

func (fs files) byID(id string) *seller {
	return fs.first(func(p *seller) bool { return p.id == id })
}

func (fs files) first(wanted func(*seller) bool) *seller {
	for _, f := range fs {
		if i := slices.IndexFunc(f.sellers, wanted); i >= 0 {
			return f.sellers[i]
		}
	}
	return nil
}

func (p *seller) model(name string) *model {
	for _, m := range p.models {
		if m.match(name) {
			return m
		}
	}
	return nil
}
