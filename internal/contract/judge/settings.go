package judge

import (
	"time"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/rules"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/dialect"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/model"
)

// Action is what to do about a finding.
type Action string

// The actions. Ignore is for single rules only.
const (
	Ignore   Action = "ignore"
	Annotate Action = "annotate"
	Repair   Action = "repair"
	Drop     Action = "drop"
)

// RuleSettings are the settings of one rule.
type RuleSettings struct {
	Action Action `mapstructure:"action"`
}

// Override gives some spans an action and rules of their own.
type Override struct {
	// Conditions are OTTL conditions on a span or its resource. Any one is enough.
	Conditions []string `mapstructure:"conditions"`
	// Action replaces the processor's action, if it is set.
	Action Action `mapstructure:"action"`
	// Rules replace the processor's entries for the same rules.
	Rules map[string]RuleSettings `mapstructure:"rules"`
	// IgnoreTools are added to the processor's.
	IgnoreTools []string `mapstructure:"ignore_tools"`
}

// Settings are the part of the processor's configuration that decides how a trace is judged.
type Settings struct {
	// Action applies to findings whose rule has no entry in Rules. Drop applies to errors only.
	Action Action `mapstructure:"action"`
	// Rules gives single rules, by name, an action of their own.
	Rules          map[string]RuleSettings `mapstructure:"rules"`
	rules.Contract `mapstructure:",squash"`
	// EndTimeTolerance is the clock noise allowed between spans.
	EndTimeTolerance time.Duration `mapstructure:"end_time_tolerance"`
	// IgnoreTools are RE2 patterns for the whole names of tools that never get a span.
	IgnoreTools []string `mapstructure:"ignore_tools"`
	// Overrides are tried in order on each span, and the first that matches wins.
	Overrides []Override `mapstructure:"overrides"`
	// Dialects describe the user's own frameworks. The first that matches a span counts, over any built-in one.
	Dialects []dialect.Dialect `mapstructure:"dialects"`
	// Inherit lists the attributes that hold for all work beneath their span, such as a team.
	Inherit []string `mapstructure:"inherit"`
	// TrustUpstream believes the agent_contract attributes on incoming spans. If it is false they are removed.
	TrustUpstream bool `mapstructure:"trust_upstream"`
}

// DefaultSettings annotate, and change nothing.
func DefaultSettings() Settings {
	return Settings{
		Action: Annotate,
		Contract: rules.Contract{
			Closure: rules.Optimistic, ToolAnchor: rules.Executor, ToolRetries: rules.LogicalCall, UsageRollup: rules.Move,
		},
		EndTimeTolerance: model.DefaultTolerance,
	}
}
