package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/confmap/provider/envprovider"
	"go.opentelemetry.io/collector/confmap/provider/fileprovider"

	"github.com/agentcontractprocessor/agentcontractprocessor"
	"github.com/agentcontractprocessor/agentcontractprocessor/agentledgerconnector"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/judge"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/metadata"
)

// loadPolicy reads the processor's settings from a collector's configuration.
// The action becomes repair: check makes no repairs, and nothing here drops.
func loadPolicy(ctx context.Context, path, processorID string) (*judge.Policy, error) {
	config := agentcontractprocessor.NewFactory().CreateDefaultConfig().(*agentcontractprocessor.Config)
	config.TrustUpstream = true // The files are the user's own, unless the configuration says otherwise.
	switch {
	case path != "":
		if err := readConfig(ctx, path, processorID, config); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	case processorID != "":
		return nil, errors.New("--processor needs --config")
	}
	config.Action = judge.Repair
	return judge.Compile(config.Settings)
}

// readSection returns the components of one kind in a collector's configuration.
func readSection(ctx context.Context, path, kind string) (*confmap.Conf, error) {
	resolver, err := confmap.NewResolver(confmap.ResolverSettings{
		URIs:              []string{"file:" + path},
		ProviderFactories: []confmap.ProviderFactory{fileprovider.NewFactory(), envprovider.NewFactory()},
		DefaultScheme:     "env",
	})
	if err != nil {
		return nil, err
	}
	whole, err := resolver.Resolve(ctx)
	if err != nil {
		return nil, err
	}
	return whole.Sub(kind)
}

// loadDimensions returns those of the first agent_ledger connector in a collector's configuration, if there is one.
func loadDimensions(ctx context.Context, path string) ([]agentledgerconnector.Dimension, error) {
	if path == "" {
		return nil, nil
	}
	connectors, err := readSection(ctx, path, "connectors")
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	factory := agentledgerconnector.NewFactory()
	for _, id := range slices.Sorted(maps.Keys(connectors.ToStringMap())) {
		if kind, _, _ := strings.Cut(id, "/"); kind != factory.Type().String() {
			continue
		}
		config := factory.CreateDefaultConfig().(*agentledgerconnector.Config)
		section, err := connectors.Sub(id)
		if err == nil {
			err = cmp.Or(section.Unmarshal(config), config.Validate())
		}
		if err != nil {
			return nil, fmt.Errorf("%s: connectors::%s: %w", path, id, err)
		}
		return config.Dimensions, nil
	}
	return nil, nil
}

func readConfig(ctx context.Context, path, processorID string, into *agentcontractprocessor.Config) error {
	processors, err := readSection(ctx, path, "processors")
	if err != nil {
		return err
	}
	if processorID, err = pickProcessor(slices.Sorted(maps.Keys(processors.ToStringMap())), processorID); err != nil {
		return err
	}
	section, err := processors.Sub(processorID)
	if err == nil {
		err = section.Unmarshal(into)
	}
	if err == nil {
		err = into.Validate()
	}
	if err != nil {
		return fmt.Errorf("processors::%s: %w", processorID, err)
	}
	return nil
}

func pickProcessor(ids []string, wanted string) (string, error) {
	ours := slices.DeleteFunc(ids, func(id string) bool {
		kind, _, _ := strings.Cut(id, "/")
		return kind != metadata.Type.String()
	})
	switch {
	case len(ours) == 0:
		return "", fmt.Errorf("there is no %s under processors", metadata.Type)
	case wanted == "" && len(ours) == 1:
		return ours[0], nil
	case wanted == "":
		return "", fmt.Errorf("there are several processors; choose one of %q with --processor", ours)
	case !slices.Contains(ours, wanted):
		return "", fmt.Errorf("--processor is %q; it must be one of %q", wanted, ours)
	}
	return wanted, nil
}
