package facts

import (
	"encoding/binary"
	"errors"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/usage"
)

// ErrDamaged means that bytes are not what an Encoder wrote.
var ErrDamaged = errors.New("damaged span facts")

// Decode adds the spans encoded in src to dst.
func Decode(dst []Span, src []byte) ([]Span, error) {
	d := decoder{rest: src, whole: string(src)}
	for len(d.rest) > 0 && !d.damaged {
		switch field := d.next(); {
		case field == fieldID:
			d.closeSpan()
			dst = append(dst, Span{ID: d.id()})
			d.span = &dst[len(dst)-1]
			d.shape = &d.span.Shape
		case d.span == nil:
			d.damaged = true
		default:
			d.set(field)
		}
	}
	if d.damaged {
		return nil, ErrDamaged
	}
	d.closeSpan()
	return dst, nil
}

type decoder struct {
	rest []byte
	// whole is the input as one string, which all texts are part of.
	whole   string
	damaged bool
	ids     recent[uint64]
	texts   recent[string]
	start   pcommon.Timestamp

	// kind, number and bytes are the current field's.
	kind   protowire.Type
	number uint64
	bytes  []byte

	span  *Span
	shape *Shape
}

func (d *decoder) closeSpan() {
	if d.span != nil && d.shape == &d.span.Shape {
		d.span.Arrived = d.span.Shape
	}
}

// next reads one field, known or not.
func (d *decoder) next() protowire.Number {
	field, kind, size := protowire.ConsumeTag(d.rest)
	if size < 0 {
		d.damaged = true
		return 0
	}
	value := d.rest[size:]
	d.kind, d.number, d.bytes = kind, 0, nil
	switch kind {
	case protowire.VarintType:
		d.number, size = protowire.ConsumeVarint(value)
	case protowire.Fixed32Type:
		var digest uint32
		digest, size = protowire.ConsumeFixed32(value)
		d.number = uint64(digest)
	case protowire.Fixed64Type:
		d.number, size = protowire.ConsumeFixed64(value)
		d.ids.add(d.number)
	case protowire.BytesType:
		d.bytes, size = protowire.ConsumeBytes(value)
		end := len(d.whole) - len(value) + max(0, size)
		d.texts.add(d.whole[end-len(d.bytes) : end])
	default:
		size = -1
	}
	if size < 0 {
		d.damaged = true
		return 0
	}
	d.rest = value[size:]
	return field
}

// resolve returns the value that the current field has in full, or refers to.
func resolve[T comparable](d *decoder, values *recent[T], inFull protowire.Type) T {
	distance := d.number
	if d.kind == inFull {
		distance = 1
	}
	value, valid := values.at(distance)
	d.damaged = d.damaged || !valid
	return value
}

func (d *decoder) text() string { return resolve(d, &d.texts, protowire.BytesType) }
func (d *decoder) bits() uint64 { return resolve(d, &d.ids, protowire.Fixed64Type) }

func (d *decoder) id() (id pcommon.SpanID) {
	binary.LittleEndian.PutUint64(id[:], d.bits())
	return id
}

func (d *decoder) delta() pcommon.Timestamp {
	return pcommon.Timestamp(protowire.DecodeZigZag(d.number))
}

func (d *decoder) usage() (tokens usage.Tokens) {
	for c, packed := 0, d.bytes; c < len(tokens) && len(packed) > 0; c++ {
		count, size := protowire.ConsumeVarint(packed)
		if size < 0 {
			d.damaged = true
			break
		}
		tokens[c], packed = int64(count), packed[size:]
	}
	return tokens
}

// last returns the item that the current field belongs to.
func last[T any](d *decoder, items []T) *T {
	if len(items) == 0 {
		d.damaged = true
		return new(T)
	}
	return &items[len(items)-1]
}

func (d *decoder) set(field protowire.Number) {
	switch s := d.span; field {
	case fieldParent:
		d.shape.Parent = d.id()
	case fieldStart:
		d.start = pcommon.Timestamp(d.number)
		d.shape.Start = d.start
	case fieldStartDelta:
		d.start += d.delta()
		d.shape.Start = d.start
	case fieldDuration:
		d.shape.End = d.shape.Start + d.delta()
	case fieldCallID:
		d.shape.CallID = d.text()
	case fieldUsage:
		d.shape.Usage = d.usage()
	case fieldArrived:
		d.shape = &s.Arrived
	case fieldRole:
		s.Role = Role(d.number)
	case fieldTraits:
		s.Traits = Trait(d.number)
	case fieldContent:
		s.Content = uint32(d.number)
	case fieldOrigin:
		origin := d.bits()
		s.Scope, s.Resource = uint32(origin>>32), uint32(origin)
	case fieldName:
		s.Name = d.text()
	case fieldBilledUsage:
		s.Billed = s.Usage
	case fieldBilled:
		s.Billed = d.usage()
	case fieldProvider:
		s.Provider = d.text()
	case fieldModel:
		s.Model = d.text()
	case fieldResponseID:
		s.ResponseID = d.text()
	case fieldArguments:
		s.Arguments = uint32(d.number)
	case fieldEchoedID:
		s.EchoedID = d.text()
	case fieldOutcome:
		s.Outcome = Outcome(d.number)
	case fieldIncomplete:
		s.Incomplete = Incomplete(d.number)
	case fieldOverride:
		s.Override = uint32(d.number)
	case fieldBadOutcome:
		s.BadOutcome = d.text()
	case fieldBadCount:
		s.BadCount = d.text()
	case fieldLabel:
		s.Label = d.text()
	case fieldService:
		s.Service = d.text()
	case fieldPart:
		s.Part = uint32(d.number)
	case fieldSettings:
		s.Settings = uint32(d.number)
	case fieldExtra:
		s.Extra = d.usage()
	case fieldDoubt:
		s.Doubt = Doubt(d.number)
	case fieldTotal:
		s.Total = int64(d.number)
	case fieldUnreadScope:
		s.UnreadScope = d.text()
	case fieldUnreadKeys:
		s.UnreadKeys = d.text()
	case fieldProviderRequestID:
		s.RequestID = d.text()
	case fieldConversation:
		s.Conversation = uint32(d.number)
	case fieldDetail:
		s.Detail = usage.Detail(d.text())
	case fieldOtherModel:
		s.Terms.OtherModel = d.text()
	case fieldHost:
		s.Terms.Host = d.text()
	case fieldTier:
		s.Terms.Tier = d.text()
	case fieldAskedTier:
		s.Terms.AskedTier = d.text()
	case fieldSpeed:
		s.Terms.Speed = d.text()
	case fieldBatch:
		s.Terms.Batch = d.number != 0
	case fieldSubscription:
		s.Terms.Subscription = d.number != 0
	case fieldCost:
		s.Cost.Amount = int64(d.number)
	case fieldIsCharge:
		s.Cost.IsCharge = d.number != 0
	case fieldSampling:
		s.Sampling = uint32(d.number)
	case fieldUnreadCount:
		s.UnreadCount = int64(d.number)
	case fieldUnreadKey:
		s.UnreadKey = d.text()
	case fieldValues:
		s.Values = Values(d.text())
	case fieldDecidedBy:
		s.DecidedBy = Decider(d.number)
	case fieldMCPServer:
		s.MCPServer = d.text()
	default:
		d.setInList(field)
	}
}

func (d *decoder) setInList(field protowire.Number) {
	switch s := d.span; field {
	case fieldReported:
		s.Reported = append(s.Reported, d.text())
	case fieldRequest:
		s.Requests = append(s.Requests, ToolRequest{Name: d.text()})
	case fieldRequestID:
		last(d, s.Requests).ID = d.text()
	case fieldRequestArguments:
		last(d, s.Requests).Arguments = uint32(d.number)
	case fieldRequestOptional:
		last(d, s.Requests).Optional = d.number != 0
	case fieldRequestIgnored:
		last(d, s.Requests).Ignored = d.number != 0
	case fieldRequestValues:
		last(d, s.Requests).Values = Values(d.text())
	case fieldAnswerDecidedBy:
		last(d, s.Answers).DecidedBy = Decider(d.number)
	case fieldAnswerIsDecision:
		last(d, s.Answers).IsDecision = d.number != 0
	case fieldResult:
		s.Results = append(s.Results, Result{ID: d.text()})
	case fieldResultOutcome:
		last(d, s.Results).Outcome = Outcome(d.number)
	case fieldInherited:
		s.Inherited = append(s.Inherited, Attribute{Key: d.text()})
	case fieldInheritedValue:
		last(d, s.Inherited).Value = d.text()
	case fieldAnswer:
		s.Answers = append(s.Answers, Answer{ID: d.text()})
	case fieldAnswerName:
		last(d, s.Answers).Name = d.text()
	case fieldAnswerOutcome:
		last(d, s.Answers).Outcome = Outcome(d.number)
	case fieldAnswerInInput:
		last(d, s.Answers).InInput = d.number != 0
	case fieldAnswerOutputTool:
		last(d, s.Answers).OutputTool = d.number != 0
	case fieldLink:
		s.Links = append(s.Links, Link{To: d.id()})
	case fieldLinkKind:
		last(d, s.Links).Kind = LinkKind(d.number)
	case fieldCallRecord:
		s.CallRecords = append(s.CallRecords, CallRecord{Call: d.id()})
	case fieldCallRecordState:
		last(d, s.CallRecords).State = uint32(d.number)
	}
}

// IDs returns the ids of the spans encoded in src, or none if it is damaged.
func IDs(src []byte) (ids []pcommon.SpanID) {
	d := decoder{rest: src, whole: string(src)}
	for len(d.rest) > 0 && !d.damaged {
		if d.next() == fieldID {
			ids = append(ids, d.id())
		}
	}
	if d.damaged {
		return nil
	}
	return ids
}
