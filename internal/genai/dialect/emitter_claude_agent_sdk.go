package dialect

import "github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"

var claudeAgentSDK = emitter{
	spans: []Dialect{
		{
			Name:  "Claude Agent SDK",
			Match: Match{Scope: ".*openinference.*claude.agent.sdk"},
			quirk: readClaudeAgentSDK,
		},
	},
	habits: []Dialect{
		{
			Name:               "the Claude Agent SDK's habits in JavaScript",
			Match:              Match{Scope: "@arizeai/openinference-instrumentation-claude-agent-sdk"},
			InputIncludesCache: new(false),
			hidesParts:         true,
		},
	},
}

// The Claude Agent SDK runs Claude Code in another process, whose own spans may lie beside it.
func readClaudeAgentSDK(s *span) { s.Mark(facts.Remote|facts.Launches, s.Role == facts.Agent) }
