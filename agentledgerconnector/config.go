package agentledgerconnector

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/record"
)

// Config is the connector's configuration. docs/reference/ledger.md describes each key.
type Config struct {
	// Dimensions are added to every record and data point.
	Dimensions []Dimension `mapstructure:"dimensions"`
	// CardinalityLimit bounds the series of each metric. The rest add up in an overflow series.
	CardinalityLimit int `mapstructure:"cardinality_limit"`
	// NewSeriesDelay is how long a new series stays at zero, so that Prometheus scrapes it before it first grows.
	NewSeriesDelay time.Duration `mapstructure:"new_series_delay"`

	_ struct{} // Prevents unkeyed literals.
}

type (
	// Dimension is an attribute or a key of client metadata, such as a team.
	Dimension = record.Dimension
	// Source is where a dimension's value is read.
	Source = record.Source
)

// The sources. With none named, they are tried in this order.
const (
	SourceSpan     = record.SourceSpan
	SourceResource = record.SourceResource
	SourceMetadata = record.SourceMetadata
)

// Validate reports every bad setting with its key, its value and what is allowed.
func (c *Config) Validate() error {
	var errs []error
	if c.CardinalityLimit < 1 {
		errs = append(errs, fmt.Errorf("cardinality_limit is %d; it must be 1 or more", c.CardinalityLimit))
	}
	if c.NewSeriesDelay < 0 || c.NewSeriesDelay > time.Hour {
		errs = append(errs, fmt.Errorf("new_series_delay is %s; it must be from 0s to 1h", c.NewSeriesDelay))
	}
	for i, d := range c.Dimensions {
		var must string
		switch {
		case d.Name == "" || strings.HasPrefix(d.Name, attr.Prefix):
			must = "be a key that does not start with " + attr.Prefix
		case slices.ContainsFunc(c.Dimensions[:i], func(earlier Dimension) bool { return earlier.Name == d.Name }):
			must = "be listed once"
		case d.Reads(SourceSpan) && attr.MayHoldContent(d.Name):
			must = "not be a span attribute that can hold prompts, arguments or results"
		}
		if must != "" {
			errs = append(errs, fmt.Errorf("dimensions::%d::name is %q; it must %s", i, d.Name, must))
		}
		if sources := []Source{SourceSpan, SourceResource, SourceMetadata}; !slices.ContainsFunc(sources, d.Reads) {
			errs = append(errs, fmt.Errorf("dimensions::%d::source is %q; it must be unset or one of %q", i, d.Source, sources))
		}
	}
	return errors.Join(errs...)
}
