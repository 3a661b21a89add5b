package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"syscall"
	"time"

	"github.com/open-telemetry/opentelemetry-collector-contrib/extension/storage/filestorage"
	"github.com/open-telemetry/opentelemetry-collector-contrib/processor/groupbytraceprocessor"
	"github.com/open-telemetry/opentelemetry-collector-contrib/processor/tailsamplingprocessor"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/extension/extensiontest"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/collector/processor"
	"go.opentelemetry.io/collector/processor/batchprocessor"
	"go.opentelemetry.io/collector/processor/processortest"
	"go.yaml.in/yaml/v3"

	"github.com/agentcontractprocessor/agentcontractprocessor"
)

var factories = map[string]processor.Factory{
	"agent_contract": agentcontractprocessor.NewFactory(),
	"tail_sampling":  tailsamplingprocessor.NewFactory(),
	"groupbytrace":   groupbytraceprocessor.NewFactory(),
	"batch":          batchprocessor.NewFactory(),
}

// host has the storage extension, and stops what was started.
type host struct {
	extensions map[component.ID]component.Component
	started    []component.Component
}

func (h *host) GetExtensions() map[component.ID]component.Component { return h.extensions }

func (h *host) start(c component.Component, err error) error {
	if err != nil {
		return err
	}
	h.started = append(h.started, c)
	return c.Start(context.Background(), h)
}

func (h *host) stop() (err error) {
	for _, c := range slices.Backward(h.started) {
		err = errors.Join(err, c.Shutdown(context.Background()))
	}
	return err
}

func (h *host) pipeline(dir string, steps []step, out *counter) (consumer.Traces, error) {
	ctx, disks := context.Background(), filestorage.NewFactory()
	diskConfig := disks.CreateDefaultConfig().(*filestorage.Config)
	diskConfig.Directory = dir
	disk, err := disks.Create(ctx, extensiontest.NewNopSettings(disks.Type()), diskConfig)
	if err = h.start(disk, err); err != nil {
		return nil, err
	}
	h.extensions = map[component.ID]component.Component{component.NewID(disks.Type()): disk}

	next, _ := consumer.NewTraces(func(_ context.Context, td ptrace.Traces) error { // It fails only on nil.
		out.add(td)
		return nil
	})
	for _, s := range slices.Backward(steps) {
		factory := factories[s.kind]
		config := factory.CreateDefaultConfig()
		var settings map[string]any
		if err := errors.Join(yaml.Unmarshal([]byte(s.settings), &settings), confmap.NewFromStringMap(settings).Unmarshal(config)); err != nil {
			return nil, err
		}
		p, err := factory.CreateTraces(ctx, processortest.NewNopSettings(factory.Type()), config, next)
		if err = h.start(p, err); err != nil {
			return nil, err
		}
		next = p
	}
	return next, nil
}

// runInProcess measures unmarshalling and the processors alone, in this process.
func runInProcess(w *workload, v *variant, wait, over time.Duration) (spent cost, err error) {
	dir, err := os.MkdirTemp(filepath.Dir(w.path), "run")
	if err != nil {
		return spent, err
	}
	var h host
	var out counter
	defer func() { err = errors.Join(err, h.stop(), os.RemoveAll(dir)) }()
	first, err := h.pipeline(dir, v.steps(wait), &out)
	if err != nil {
		return spent, err
	}
	debug.FreeOSMemory()
	before := ownCPU()
	if err = w.play(over, func(request []byte) error {
		td, err := (&ptrace.ProtoUnmarshaler{}).UnmarshalTraces(request)
		if err != nil {
			return err
		}
		return first.ConsumeTraces(context.Background(), td)
	}); err != nil {
		return spent, err
	}
	lost := out.await(w, wait)
	return cost{cpu: ownCPU() - before, lost: lost}, nil
}

func ownCPU() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // It fails only on a bad argument.
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
