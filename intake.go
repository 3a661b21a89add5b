package agentcontractprocessor

import (
	"context"
	"errors"
	"slices"
	"time"

	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/pack"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/tenant"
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
	errStopped        = &refusal{"stopped", errors.New("agent_contract: shutting down; try again")}
)

// intake is the scratch space of one request.
type intake struct {
	pack.Splitter
	pack.Compressor
}

// ConsumeTraces admits the whole request or none of it. Nil is the acknowledgement.
func (p *contractProcessor) ConsumeTraces(ctx context.Context, td ptrace.Traces) error {
	in := p.intakes.Get().(*intake)
	defer p.intakes.Put(in)
	spans := td.SpanCount()
	if spans == 0 {
		return nil
	}
	if refused := p.admit(ctx, td, in); refused != nil {
		p.telemetry.refused(refused.reason, spans)
		return refused
	}
	p.telemetry.accepted(spans)
	return nil
}

func (p *contractProcessor) admit(ctx context.Context, td ptrace.Traces, in *intake) *refusal {
	p.admitting.RLock()
	defer p.admitting.RUnlock()
	if p.stopped {
		return errStopped
	}
	owner, parts := p.tenants.Of(ctx), in.Survey(td)
	var wanted []bool
	if p.config.Window.NonGenAIWait == 0 {
		if wanted = p.buffer.wants(owner, parts); !slices.Contains(wanted, true) {
			return p.pass(ctx, owner, td)
		}
	}
	parts = in.Take(td, wanted)
	defer clear(parts)
	if refused := p.hold(ctx, owner, parts, td); refused != nil {
		// After an attempt to pass it on, the request may be another component's.
		if refused.reason != refusedDownstream {
			in.GiveBack(td)
		}
		return refused
	}
	p.buffer.compress(&in.Compressor)
	return nil
}

// hold keeps the parts, if the rest of their request can be passed on.
func (p *contractProcessor) hold(ctx context.Context, owner tenant.ID, parts []pack.Part, rest ptrace.Traces) *refusal {
	room, refused := p.buffer.reserve(ctx, owner, parts)
	if refused != nil {
		return refused
	}
	first, refused := p.storeParts(ctx, owner, parts)
	if refused == nil && rest.ResourceSpans().Len() > 0 {
		if refused = p.pass(ctx, owner, rest); refused != nil {
			p.unstoreParts(ctx, first, len(parts))
		}
	}
	if refused != nil {
		parts = nil
	}
	p.buffer.commit(room, parts, first, time.Now())
	return refused
}

// pass hands spans on at once. The sender does the retrying.
func (p *contractProcessor) pass(ctx context.Context, owner tenant.ID, td ptrace.Traces) *refusal {
	if err := p.outbox.Pass(ctx, owner, td); err != nil {
		return &refusal{refusedDownstream, err}
	}
	return nil
}
