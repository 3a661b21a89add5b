package agentcontractprocessor

import (
	"errors"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/judge"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/dialect"
)

// The settings that decide which invariants are checked, and what is done when one does not hold.
// The invariants themselves are in internal/rules.
type (
	// Settings are the actions, the rules and the choice of contract.
	Settings = judge.Settings
	// Action is ignore, annotate, repair or drop.
	Action = judge.Action
	// RuleSettings are the settings of one rule.
	RuleSettings = judge.RuleSettings
	// Override gives the spans that match a condition their own action and rules.
	Override = judge.Override
	// Dialect says how a framework of the user's own writes its spans.
	Dialect = dialect.Dialect
	// DialectMatch says which spans are a dialect's own.
	DialectMatch = dialect.Match
	// DialectRoles lists the values that give a span each role.
	DialectRoles = dialect.Roles
	// DialectKeys lists the attributes that hold each fact.
	DialectKeys = dialect.Keys
)

// compileInvariants gives each rule its action, for the processor and for each override.
func (c *Config) compileInvariants() (*judge.Policy, error) { return judge.Compile(c.Settings) }

func (c *Config) validateInvariants() error {
	_, err := c.compileInvariants()
	return errors.Join(err, checkDuration("end_time_tolerance", c.EndTimeTolerance, true))
}
