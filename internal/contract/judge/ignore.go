package judge

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/model"
)

// toolPatterns match the whole names of tools.
type toolPatterns []*regexp.Regexp

func (t toolPatterns) match(tool string) bool {
	return slices.ContainsFunc(t, func(m *regexp.Regexp) bool { return slices.Equal(m.FindStringIndex(tool), []int{0, len(tool)}) })
}

// compileIgnoreTools is called for the processor, and then for each override.
func (p *Policy) compileIgnoreTools(prefix string, patterns []string) error {
	var compiled toolPatterns
	for i, pattern := range patterns {
		matcher, err := regexp.Compile(pattern)
		if err != nil {
			return fmt.Errorf("%signore_tools::%d is %q; it must be an RE2 pattern: %w", prefix, i, pattern, err)
		}
		matcher.Longest()
		compiled, p.options.NeedsNoSpan = append(compiled, matcher), p.ignores
	}
	p.ignoredTools = append(p.ignoredTools, compiled)
	return nil
}

// maxOverrideDepth bounds the search for an ancestor's override, which keeps the work linear.
const maxOverrideDepth = 256

func (p *Policy) ignores(requester *model.Node, tool string) bool {
	if p.ignoredTools[0].match(tool) {
		return true
	}
	// As with actions, a span that matches no override takes that of its parent in the same resource.
	for n := requester; n != nil && n.Resource == requester.Resource && requester.Depth-n.Depth < maxOverrideDepth; n = n.Up {
		if position := slices.Index(p.overrides, n.Override); position >= 0 {
			return p.ignoredTools[position+1].match(tool)
		}
	}
	return false
}
