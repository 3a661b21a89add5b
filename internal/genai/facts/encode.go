package facts

import (
	"encoding/binary"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/usage"
)

// Append adds the encoding of spans to dst.
func Append(dst []byte, spans ...*Span) []byte {
	e := Encoder{buf: dst}
	for _, span := range spans {
		e.Add(span)
	}
	return e.buf
}

// Encoder writes one span at a time.
type Encoder struct {
	buf   []byte
	ids   recent[uint64]
	texts recent[string]
	// start is the last start time written, or 0.
	start pcommon.Timestamp
}

// maxKeptBytes bounds the buffer that an Encoder reuses.
const maxKeptBytes = 128 << 10

// Take returns a copy of what has been written, and starts afresh.
func (e *Encoder) Take() []byte {
	encoded := append([]byte(nil), e.buf...)
	if e.buf = e.buf[:0]; cap(e.buf) > maxKeptBytes {
		e.buf = nil
	}
	// The texts may be parts of a prompt, which they must not keep alive.
	clear(e.texts.values[:min(e.texts.count, window)])
	e.ids.count, e.texts.count, e.start = 0, 0, 0
	return encoded
}

// Len returns the length of what has been written.
func (e *Encoder) Len() int { return len(e.buf) }

// Add writes a span.
func (e *Encoder) Add(s *Span) {
	e.newID(fieldID, idBits(s.ID))
	e.shape(&s.Shape)
	e.number(fieldRole, uint64(s.Role))
	e.number(fieldTraits, uint64(s.Traits))
	e.digest(fieldContent, s.Content)
	e.id(fieldOrigin, uint64(s.Scope)<<32|uint64(s.Resource))
	e.text(fieldName, s.Name)
	if s.Billed == s.Usage && s.Usage.Any() {
		e.number(fieldBilledUsage, 1)
	} else {
		e.usage(fieldBilled, &s.Billed)
	}
	e.text(fieldProvider, s.Provider)
	e.text(fieldModel, s.Model)
	e.text(fieldResponseID, s.ResponseID)
	e.digest(fieldArguments, s.Arguments)
	e.text(fieldEchoedID, s.EchoedID)
	e.number(fieldOutcome, uint64(s.Outcome))
	e.number(fieldIncomplete, uint64(s.Incomplete))
	e.digest(fieldOverride, s.Override)
	e.text(fieldBadOutcome, s.BadOutcome)
	e.text(fieldBadCount, s.BadCount)
	e.text(fieldLabel, s.Label)
	e.text(fieldService, s.Service)
	e.number(fieldPart, uint64(s.Part))
	e.digest(fieldSettings, s.Settings)
	e.usage(fieldExtra, &s.Extra)
	e.number(fieldDoubt, uint64(s.Doubt))
	e.number(fieldTotal, uint64(s.Total))
	e.text(fieldUnreadScope, s.UnreadScope)
	e.text(fieldUnreadKeys, s.UnreadKeys)
	e.text(fieldProviderRequestID, s.RequestID)
	e.digest(fieldConversation, s.Conversation)
	e.text(fieldDetail, string(s.Detail))
	e.text(fieldOtherModel, s.Terms.OtherModel)
	e.text(fieldHost, s.Terms.Host)
	e.text(fieldTier, s.Terms.Tier)
	e.text(fieldAskedTier, s.Terms.AskedTier)
	e.text(fieldSpeed, s.Terms.Speed)
	e.number(fieldBatch, protowire.EncodeBool(s.Terms.Batch))
	e.number(fieldSubscription, protowire.EncodeBool(s.Terms.Subscription))
	e.number(fieldCost, uint64(s.Cost.Amount))
	e.number(fieldIsCharge, protowire.EncodeBool(s.Cost.IsCharge))
	e.number(fieldSampling, uint64(s.Sampling))
	e.number(fieldUnreadCount, uint64(s.UnreadCount))
	e.text(fieldUnreadKey, s.UnreadKey)
	e.text(fieldValues, string(s.Values))
	e.number(fieldDecidedBy, uint64(s.DecidedBy))
	e.text(fieldMCPServer, s.MCPServer)
	e.lists(s)
	if s.Arrived != s.Shape {
		e.number(fieldArrived, 1)
		e.shape(&s.Arrived)
	}
}

func (e *Encoder) shape(s *Shape) {
	if !s.Parent.IsEmpty() {
		e.id(fieldParent, idBits(s.Parent))
	}
	if e.start == 0 || s.Start == 0 {
		e.varint(fieldStart, uint64(s.Start))
	} else {
		e.varint(fieldStartDelta, protowire.EncodeZigZag(int64(s.Start-e.start)))
	}
	e.start = s.Start
	e.varint(fieldDuration, protowire.EncodeZigZag(int64(s.End-s.Start)))
	e.text(fieldCallID, s.CallID)
	e.usage(fieldUsage, &s.Usage)
}

func (e *Encoder) lists(s *Span) {
	for _, r := range s.Requests {
		e.anyText(fieldRequest, r.Name)
		e.text(fieldRequestID, r.ID)
		e.digest(fieldRequestArguments, r.Arguments)
		e.text(fieldRequestValues, string(r.Values))
		e.number(fieldRequestOptional, protowire.EncodeBool(r.Optional))
		e.number(fieldRequestIgnored, protowire.EncodeBool(r.Ignored))
	}
	for _, a := range s.Answers {
		e.anyText(fieldAnswer, a.ID)
		e.text(fieldAnswerName, a.Name)
		e.number(fieldAnswerOutcome, uint64(a.Outcome))
		e.number(fieldAnswerDecidedBy, uint64(a.DecidedBy))
		e.number(fieldAnswerIsDecision, protowire.EncodeBool(a.IsDecision))
		e.number(fieldAnswerInInput, protowire.EncodeBool(a.InInput))
		e.number(fieldAnswerOutputTool, protowire.EncodeBool(a.OutputTool))
	}
	for _, r := range s.Results {
		e.anyText(fieldResult, r.ID)
		e.number(fieldResultOutcome, uint64(r.Outcome))
	}
	for _, a := range s.Inherited {
		e.anyText(fieldInherited, a.Key)
		e.text(fieldInheritedValue, a.Value)
	}
	for _, link := range s.Links {
		e.id(fieldLink, idBits(link.To))
		e.number(fieldLinkKind, uint64(link.Kind))
	}
	for _, record := range s.CallRecords {
		e.id(fieldCallRecord, idBits(record.Call))
		e.number(fieldCallRecordState, uint64(record.State))
	}
	for _, rule := range s.Reported {
		e.anyText(fieldReported, rule)
	}
}

func idBits(id pcommon.SpanID) uint64 { return binary.LittleEndian.Uint64(id[:]) }

func (e *Encoder) tag(field protowire.Number, kind protowire.Type) {
	e.buf = binary.AppendUvarint(e.buf, protowire.EncodeTag(field, kind))
}

func (e *Encoder) varint(field protowire.Number, value uint64) {
	e.tag(field, protowire.VarintType)
	e.buf = binary.AppendUvarint(e.buf, value)
}

func (e *Encoder) number(field protowire.Number, value uint64) {
	if value != 0 {
		e.varint(field, value)
	}
}

func (e *Encoder) digest(field protowire.Number, value uint32) {
	if value != 0 {
		e.tag(field, protowire.Fixed32Type)
		e.buf = protowire.AppendFixed32(e.buf, value)
	}
}

func (e *Encoder) newID(field protowire.Number, value uint64) {
	e.tag(field, protowire.Fixed64Type)
	e.buf = protowire.AppendFixed64(e.buf, value)
	e.ids.add(value)
}

func (e *Encoder) id(field protowire.Number, value uint64) {
	if distance := e.ids.distanceOf(value); distance > 0 {
		e.varint(field, distance)
	} else {
		e.newID(field, value)
	}
}

func (e *Encoder) text(field protowire.Number, value string) {
	if value != "" {
		e.anyText(field, value)
	}
}

func (e *Encoder) anyText(field protowire.Number, value string) {
	if distance := e.texts.distanceOf(value); distance > 0 && value != "" {
		e.varint(field, distance)
		return
	}
	e.tag(field, protowire.BytesType)
	e.buf = protowire.AppendString(e.buf, value)
	e.texts.add(value)
}

// usage writes the counts in the order of Count, less the zeros at the end.
func (e *Encoder) usage(field protowire.Number, tokens *usage.Tokens) {
	counts := tokens[:]
	for len(counts) > 0 && counts[len(counts)-1] == 0 {
		counts = counts[:len(counts)-1]
	}
	if len(counts) == 0 {
		return
	}
	var room [len(tokens) * binary.MaxVarintLen64]byte
	packed := room[:0]
	for _, count := range counts {
		packed = binary.AppendUvarint(packed, uint64(count))
	}
	e.tag(field, protowire.BytesType)
	e.buf = protowire.AppendBytes(e.buf, packed)
	e.texts.add("") // A reader counts every length-delimited field, since it may not know which are texts.
}
