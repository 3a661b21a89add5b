package engine

import (
	"context"
	"errors"
	"slices"
	"time"

	"go.opentelemetry.io/collector/extension/xextension/storage"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/history"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/judge"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/otlp/pack"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/otlp/tenant"
)

// refusal is a retryable error, with the reason under which it is counted.
type refusal struct {
	reason string
	error
}

func (r *refusal) Unwrap() error { return r.error }

const refusedDownstream = "downstream"

var (
	errBufferFull     = &refusal{"buffer_full", errors.New("agent_contract: the buffer is full (max_buffer_mib); try again")}
	errTooManyTenants = &refusal{"too_many_tenants", errors.New("agent_contract: too many tenants (metadata_cardinality_limit); try again")}
	errNotStored      = &refusal{"storage", errors.New("agent_contract: the request could not be stored; try again")}
	errStopped        = &refusal{"stopped", errors.New("agent_contract: shutting down; try again")}
)

// intake is the scratch space of one request.
type intake struct {
	pack.Splitter
	pack.Compressor
	judge *judge.Judge
}

// ConsumeTraces admits the whole request or none of it. Nil is the acknowledgement.
func (e *Engine) ConsumeTraces(ctx context.Context, td ptrace.Traces) error {
	in := e.intakes.Get().(*intake)
	defer e.intakes.Put(in)
	spans := td.SpanCount()
	if spans == 0 {
		return nil
	}
	untrusted := e.settings.Policy.RemoveUntrusted(td)
	if refused := e.admit(ctx, td, in); refused != nil {
		e.telemetry.refused(refused.reason, spans)
		return refused
	}
	e.telemetry.accepted(spans)
	e.telemetry.untrusted(untrusted)
	return nil
}

func (e *Engine) admit(ctx context.Context, td ptrace.Traces, in *intake) *refusal {
	e.admitting.RLock()
	defer e.admitting.RUnlock()
	if e.stopped {
		return errStopped
	}
	owner, offsets := e.settings.MetadataKeys.Of(ctx), e.noteRecord(ctx, td)
	var wanted []bool
	if e.settings.Window.NonGenAIWait > 0 {
		in.Survey(td, nil)
	} else if wanted = e.inGenAITraces(owner, in.Survey(td, in.judge.MayBeGenAI)); !slices.Contains(wanted, true) {
		return e.pass(ctx, owner, td)
	}
	parts := in.Take(td, wanted)
	defer clear(parts)
	for i := range parts {
		e.read(in.judge, &parts[i], parts[i].Uncompressed())
	}
	if refused := e.hold(ctx, owner, parts, offsets, td, in.judge); refused != nil {
		// After an attempt to pass it on, the request may be another component's.
		if refused.reason != refusedDownstream {
			in.GiveBack(td)
		}
		return refused
	}
	e.compress(&in.Compressor)
	return nil
}

// inGenAITraces reports, for each part, whether it belongs to a GenAI trace.
func (e *Engine) inGenAITraces(owner tenant.ID, parts []pack.Part) []bool {
	wanted := make([]bool, len(parts))
	e.mu.Lock()
	defer e.mu.Unlock()
	for i := range parts {
		key := tenant.Trace{Tenant: owner, ID: parts[i].ID}
		wanted[i] = parts[i].GenAI || e.buffer.Has(key) || e.history.Get(key).GenAI
	}
	return wanted
}

// read gives a part the facts of its spans. If that fails it has none, and its trace is passed on unjudged.
func (e *Engine) read(j *judge.Judge, part *pack.Part, spans []pack.Span) {
	defer func() {
		if fault := recover(); fault != nil {
			e.logFault("Could not read a span; please report this", part.ID, fault)
			part.Facts, part.Summary = nil, facts.Summary{Spans: len(spans), Root: true, GenAI: true}
		}
	}()
	part.Facts, part.Summary = j.ReadAll(spans)
}

// hold keeps the parts, if the rest of their request can be passed on.
func (e *Engine) hold(ctx context.Context, owner tenant.ID, parts []pack.Part, offsets []*storage.Operation, rest ptrace.Traces, j *judge.Judge) *refusal {
	reserved, refused := e.reserve(ctx, owner, parts)
	if refused != nil {
		return refused
	}
	refused = e.storeParts(ctx, owner, parts, offsets)
	if refused == nil && rest.ResourceSpans().Len() > 0 {
		if refused = e.pass(ctx, owner, rest); refused != nil {
			e.unstoreParts(ctx, parts)
		}
	}
	if refused != nil {
		parts = nil
	}
	for _, s := range e.commit(owner, reserved, parts) {
		e.warnOfRunaway(j, &s)
	}
	return refused
}

// commit ends a reservation by adding the parts, which may be none, to the buffer.
func (e *Engine) commit(owner tenant.ID, reserved int, parts []pack.Part) (suspects []suspect) {
	e.mu.Lock()
	defer e.mu.Unlock()
	now, added := time.Now(), 0
	for i := range parts {
		key, spans := tenant.Trace{Tenant: owner, ID: parts[i].ID}, parts[i].Uncompressed()
		parts[i].Add(summaryOf(e.history.Get(key)))
		added += e.buffer.Add(owner, &parts[i], now)
		// Stored spans have been warned of, and those with no trace id need not be one trace.
		if spans == nil || key.ID.IsEmpty() || parts[i].AtMost == (Spending{}) {
			continue
		}
		if trace, found := e.buffer.TakeSuspect(key, e.settings.WarnAbove); found {
			suspects = append(suspects, suspect{trace, key, spans[len(spans)-1].Origin})
		}
	}
	e.memory.Charge(owner, added-reserved, 0)
	e.wakeIfLeaving()
	return suspects
}

// summaryOf says what released spans mean for the deadline of later ones: the root may be among them.
func summaryOf(h history.History) facts.Summary {
	return facts.Summary{Root: h.Parts > 0, GenAI: h.GenAI}
}

// pass hands spans on at once. The sender does the retrying.
func (e *Engine) pass(ctx context.Context, owner tenant.ID, td ptrace.Traces) *refusal {
	if err := e.outbox.Pass(ctx, owner, td); err != nil {
		return &refusal{refusedDownstream, err}
	}
	return nil
}
