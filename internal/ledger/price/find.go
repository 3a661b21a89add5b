package price

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	providers "github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/provider"
)

// files are in order of precedence: the last that was loaded comes first.
type files []file

type file []*provider

type provider struct {
	id string
	// providerMatch and modelMatch are nil where the file has none.
	providerMatch, modelMatch clause
	fallbacks                 []string
	models                    []*model
}

// litellm is a gateway, whose model names begin with the real provider.
const litellm = "litellm"

var errNoModel = errors.New("the request names no model")

// find returns each file's entry for a model.
func (fs files) find(providerName, modelName string) ([]*model, error) {
	providerName, modelName = normalize(providerName), normalize(modelName)
	if modelName == "" {
		return nil, errNoModel
	}
	if providerName == litellm && fs.providerID(litellm) == "" {
		providerName = ""
		if prefix, rest, found := strings.Cut(modelName, "/"); found && fs.providerID(prefix) != "" {
			providerName, modelName = prefix, rest
		}
	}
	found, err := fs.findAt(providerName, modelName)
	if err != nil && providerName == "" && bedrockID.MatchString(modelName) {
		return fs.findAt("aws", modelName)
	}
	return found, err
}

// bedrockID matches names such as us.anthropic.claude-sonnet-4-5-20250929-v1:0, which only AWS uses.
var bedrockID = regexp.MustCompile(`^([a-z][a-z0-9-]*\.){1,2}[a-z].*-v?\d+:\d+$`)

func (fs files) findAt(providerName, modelName string) ([]*model, error) {
	ids, err := fs.providerIDs(providerName, modelName)
	if err != nil {
		return nil, err
	}
	spellings := fs.spellings(providerName, modelName, ids)
	var found []*model
	for i := range fs {
		if m := fs[i:].findInFirst(ids, spellings); m != nil {
			found = append(found, m)
		}
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("no price for model %q of provider %q", modelName, ids[len(ids)-1])
	}
	return found, nil
}

// providerIDs returns the ids under which a request's model is looked for, the most exact first.
func (fs files) providerIDs(providerName, modelName string) ([]string, error) {
	if providerName == "" {
		if p := fs.first(func(p *provider) bool { return p.modelMatch != nil && p.modelMatch(modelName) }); p != nil {
			return []string{p.id}, nil
		}
		// A file of one provider needs no model_match.
		for _, f := range fs {
			if len(f) == 1 && f[0].model(modelName) != nil {
				return []string{f[0].id}, nil
			}
		}
		return nil, fmt.Errorf("the request names no provider, and model %q implies none", modelName)
	}
	id := fs.providerID(providerName)
	if id == "" {
		return nil, fmt.Errorf("no prices for provider %q", providerName)
	}
	// A file may name a provider as spans spell it. Its other models are still under the usual id.
	if usual := providers.ID(providerName); usual != id && fs.byID(usual) != nil {
		return []string{id, usual}, nil
	}
	return []string{id}, nil
}

// providerID returns the id of the provider that a name stands for, or nothing.
func (fs files) providerID(name string) string {
	for _, id := range [...]string{name, providers.ID(name)} {
		if fs.byID(id) != nil {
			return id
		}
	}
	if p := fs.first(func(p *provider) bool { return p.providerMatch != nil && p.providerMatch(name) }); p != nil {
		return p.id
	}
	return ""
}

// findInFirst searches the first file. Its fallbacks reach no later file, so
// a rate agreed with OpenAI does not price the same model on Azure.
func (fs files) findInFirst(ids, spellings []string) *model {
	for _, id := range ids {
		p := fs[:1].byID(id)
		if p == nil {
			continue
		}
		for _, name := range spellings {
			if m := p.model(name); m != nil {
				return m
			}
			for _, fallback := range p.fallbacks {
				if other := fs.first(func(p *provider) bool { return p.id == fallback && p.model(name) != nil }); other != nil {
					return other.model(name)
				}
			}
		}
	}
	return nil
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

func (fs files) byID(id string) *provider {
	return fs.first(func(p *provider) bool { return p.id == id })
}

func (fs files) first(wanted func(*provider) bool) *provider {
	for _, f := range fs {
		if i := slices.IndexFunc(f, wanted); i >= 0 {
			return f[i]
		}
	}
	return nil
}

func (p *provider) model(name string) *model {
	for _, m := range p.models {
		if m.match(name) {
			return m
		}
	}
	return nil
}

// normalize also removes the quotes of a name that an emitter wrote as JSON.
func normalize(name string) string {
	return strings.ToLower(strings.Trim(strings.TrimSpace(name), `"`))
}
