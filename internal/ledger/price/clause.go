package price

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/dlclark/regexp2"
)

const maxClauseDepth = 16

// clause tests a name that is in lower case.
type clause func(name string) bool

var comparisons = map[string]func(name, operand string) bool{
	"equals":      func(name, operand string) bool { return name == operand },
	"starts_with": strings.HasPrefix,
	"ends_with":   strings.HasSuffix,
	"contains":    strings.Contains,
}

var errClause = errors.New("want an object with one of equals, starts_with, ends_with, contains, regex, or, and")

func parseClause(v value, depth int) (clause, error) {
	if depth > maxClauseDepth {
		return nil, fmt.Errorf("clauses are nested more than %d deep", maxClauseDepth)
	}
	fields, err := asObject(v)
	if err != nil || len(fields) != 1 {
		return nil, errClause
	}
	key := fields.keys()[0]
	switch compare := comparisons[key]; {
	case compare != nil:
		operand, err := required(fields, key, asString)
		operand = strings.ToLower(operand)
		return func(name string) bool { return compare(name, operand) }, err
	case key == "regex":
		return required(fields, key, parseRegex)
	case key == "or", key == "and":
		parts, err := required(fields, key, listOf(func(v value) (clause, error) { return parseClause(v, depth+1) }))
		// One true part decides an or, and one false part an and.
		decisive := key == "or"
		return func(name string) bool {
			return slices.ContainsFunc(parts, func(part clause) bool { return part(name) == decisive }) == decisive
		}, err
	default:
		return nil, fmt.Errorf("unknown clause %q: %w", key, errClause)
	}
}

func parseRegex(v value) (clause, error) {
	pattern, err := asString(v)
	if err != nil {
		return nil, err
	}
	return compileRegex(pattern)
}

func compileRegex(pattern string) (clause, error) {
	linear, err := regexp.Compile(pattern)
	if err == nil {
		return linear.MatchString, nil
	}
	// The published table has look-aheads, which RE2 lacks.
	backtracking, err := regexp2.Compile(pattern, regexp2.RE2)
	if err != nil {
		return nil, err
	}
	return func(name string) bool {
		matched, _ := backtracking.MatchString(name) // It fails only on a timeout, and none is set.
		return matched
	}, nil
}
