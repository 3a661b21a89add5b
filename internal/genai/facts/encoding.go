package facts

import "google.golang.org/protobuf/encoding/protowire"

// Facts are encoded as a flat series of protobuf fields. A field whose value is
// zero is left out, and one that a reader does not know is skipped, so a new
// fact needs only a new number. docs/design/storage-format.md describes the rest.
//
// These numbers are stored: never change or reuse one. The first 15 take one byte.
const (
	fieldID          protowire.Number = 1 // Opens a span.
	fieldParent      protowire.Number = 2
	fieldStartDelta  protowire.Number = 3
	fieldDuration    protowire.Number = 4
	fieldRole        protowire.Number = 5
	fieldTraits      protowire.Number = 6
	fieldContent     protowire.Number = 7
	fieldOrigin      protowire.Number = 8
	fieldName        protowire.Number = 9
	fieldCallID      protowire.Number = 10
	fieldUsage       protowire.Number = 11
	fieldBilledUsage protowire.Number = 12 // Billed equals Usage.
	fieldProvider    protowire.Number = 13
	fieldModel       protowire.Number = 14
	fieldResponseID  protowire.Number = 15
	fieldStart       protowire.Number = 16
	fieldArrived     protowire.Number = 17 // The fields of a Shape that follow are those of Arrived.
	fieldBilled      protowire.Number = 18
	fieldArguments   protowire.Number = 19
	fieldEchoedID    protowire.Number = 20
	fieldOutcome     protowire.Number = 21
	fieldIncomplete  protowire.Number = 22
	fieldOverride    protowire.Number = 23
	fieldBadOutcome  protowire.Number = 24
	fieldBadCount    protowire.Number = 25
	fieldLabel       protowire.Number = 26
	fieldService     protowire.Number = 27
	fieldReported    protowire.Number = 29
	fieldPart        protowire.Number = 30
	fieldSettings    protowire.Number = 31

	fieldRequest          protowire.Number = 32 // Opens a request, with its name.
	fieldRequestID        protowire.Number = 33
	fieldRequestArguments protowire.Number = 34
	fieldRequestOptional  protowire.Number = 35
	fieldRequestIgnored   protowire.Number = 36
	fieldRequestValues    protowire.Number = 37

	fieldAnswer           protowire.Number = 40 // Opens an answer, with its id.
	fieldAnswerName       protowire.Number = 41
	fieldAnswerOutcome    protowire.Number = 42
	fieldAnswerInInput    protowire.Number = 43
	fieldAnswerOutputTool protowire.Number = 44
	fieldAnswerDecidedBy  protowire.Number = 45
	fieldAnswerIsDecision protowire.Number = 46

	fieldLink     protowire.Number = 48 // Opens a link, with its target.
	fieldLinkKind protowire.Number = 49

	fieldCallRecord      protowire.Number = 52 // Opens a call record, with its call.
	fieldCallRecordState protowire.Number = 53

	fieldExtra       protowire.Number = 56
	fieldDoubt       protowire.Number = 57
	fieldTotal       protowire.Number = 58
	fieldUnreadScope protowire.Number = 59
	fieldUnreadKeys  protowire.Number = 60

	fieldProviderRequestID protowire.Number = 61
	fieldConversation      protowire.Number = 62

	fieldResult        protowire.Number = 64 // Opens a result, with its id.
	fieldResultOutcome protowire.Number = 65

	fieldInherited      protowire.Number = 68 // Opens an attribute, with its key.
	fieldInheritedValue protowire.Number = 69

	fieldDetail       protowire.Number = 70
	fieldOtherModel   protowire.Number = 71
	fieldHost         protowire.Number = 72
	fieldTier         protowire.Number = 73
	fieldAskedTier    protowire.Number = 74
	fieldSpeed        protowire.Number = 75
	fieldBatch        protowire.Number = 76
	fieldSubscription protowire.Number = 77
	fieldCost         protowire.Number = 78
	fieldIsCharge     protowire.Number = 79
	fieldSampling     protowire.Number = 80
	fieldUnreadCount  protowire.Number = 81
	fieldUnreadKey    protowire.Number = 82
	fieldValues       protowire.Number = 83
	fieldDecidedBy    protowire.Number = 84
	fieldMCPServer    protowire.Number = 85
)

// window is how many of the latest ids, and of the latest texts, can be referred to.
const window = 32

// recent has the latest values that were written in full. One that comes again is
// written as a varint that says how far back it is, so encodings may be concatenated.
type recent[T comparable] struct {
	values [window]T
	count  uint
}

func (r *recent[T]) add(value T) { r.values[r.count%window], r.count = value, r.count+1 }

// distanceOf returns 0 if the value is not among them.
func (r *recent[T]) distanceOf(value T) uint64 {
	for distance := uint(1); distance <= min(r.count, window); distance++ {
		if r.values[(r.count-distance)%window] == value {
			return uint64(distance)
		}
	}
	return 0
}

func (r *recent[T]) at(distance uint64) (value T, valid bool) {
	if distance == 0 || distance > uint64(min(r.count, window)) {
		return value, false
	}
	return r.values[(r.count-uint(distance))%window], true
}
