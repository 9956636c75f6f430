package events

import (
	"math/bits"
	"slices"
)

// Shape lists the fields of one type of event, by their JSON names.
type Shape struct {
	Required []string
	Optional []string
	// Statuses and Kinds are the values that this type allows.
	Statuses []Status
	Kinds    []Kind
}

// ShapeOf returns the shape of an event type. One rule is not in it:
// response.ended needs calls when its stop is tool_use.
func ShapeOf(t Type) Shape {
	i := slices.Index(types, t)
	if i < 0 {
		return Shape{}
	}
	s := shapes[i]
	return Shape{s.required.names(), s.optional.names(), slices.Clone(s.statuses), slices.Clone(s.kinds)}
}

type shape struct {
	of                 Type
	required, optional fieldSet
	statuses           []Status
	kinds              []Kind
}

// shapes are in the order of types.
var shapes = func() (all []*shape) {
	var (
		tool      = setOf(fResponse, fName, fEffect)
		send      = setOf(fAttempt, fResponse, fKind, fTo, fFinal, fText)
		sendKinds = []Kind{KindText, KindReaction, KindNotice}
		waitKinds = []Kind{KindApproval, KindQuestion, KindChild, KindCompaction}
	)
	byType := map[Type]*shape{
		TurnStarted:    {optional: setOf(fExpect, fMode, fChat, fRuntime, fPolicy, fLabels)},
		TurnCancelled:  {},
		InputAdded:     {required: setOf(fInput)},
		InputConsumed:  {required: setOf(fInput)},
		InputRequeued:  {required: setOf(fInput)},
		AttemptStarted: {required: setOf(fAttempt), optional: setOf(fPurpose, fModel, fDecision)},
		AttemptEnded: {
			required: setOf(fAttempt, fStatus), optional: setOf(fRetryable, fWillRetry, fError),
			statuses: []Status{StatusOK, StatusError, StatusTimeout, StatusAborted, StatusYielded},
		},
		ResponseStarted: {required: setOf(fAttempt, fResponse)},
		ResponseEnded:   {required: setOf(fAttempt, fResponse, fStop), optional: setOf(fCalls, fText, fUsage)},
		ToolStarted:     {required: setOf(fAttempt, fCall), optional: tool},
		ToolFinished: {
			required: setOf(fAttempt, fCall, fStatus), optional: tool | setOf(fTerminal),
			statuses: []Status{StatusOK, StatusError, StatusDeclined, StatusBackground},
		},
		SendStarted: {required: setOf(fSend), optional: send, kinds: sendKinds},
		SendFinished: {
			required: setOf(fSend, fStatus), optional: send | setOf(fRetryable, fReceipt), kinds: sendKinds,
			statuses: []Status{StatusDelivered, StatusFailed, StatusPartial, StatusUnknown},
		},
		WaitStarted: {required: setOf(fWait), optional: setOf(fKind), kinds: waitKinds},
		WaitEnded:   {required: setOf(fWait), optional: setOf(fKind), kinds: waitKinds},
		Activity:    {},
		Tick:        {},
	}
	for _, t := range types {
		s := byType[t]
		s.of, all = t, append(all, s)
		s.required |= setOf(fType, fSession, fTurn)
		s.optional |= setOf(fPosition, fAt, fTime, fMeta)
	}
	return all
}()

// field is an index into fieldNames.
type field uint8

const (
	fType field = iota
	fSession
	fTurn
	fPosition
	fAt
	fTime
	fExpect
	fMode
	fChat
	fRuntime
	fPolicy
	fLabels
	fInput
	fAttempt
	fResponse
	fCall
	fSend
	fWait
	fPurpose
	fModel
	fDecision
	fStop
	fCalls
	fUsage
	fName
	fEffect
	fKind
	fTo
	fFinal
	fText
	fStatus
	fTerminal
	fRetryable
	fWillRetry
	fError
	fReceipt
	fMeta
	fieldCount
)

var fieldNames = [fieldCount]string{
	fType: "type", fSession: "session", fTurn: "turn", fPosition: "position", fAt: "at", fTime: "time",
	fExpect: "expect", fMode: "mode", fChat: "chat", fRuntime: "runtime", fPolicy: "policy", fLabels: "labels",
	fInput: "input", fAttempt: "attempt", fResponse: "response", fCall: "call", fSend: "send", fWait: "wait",
	fPurpose: "purpose", fModel: "model", fDecision: "decision", fStop: "stop", fCalls: "calls", fUsage: "usage",
	fName: "name", fEffect: "effect", fKind: "kind", fTo: "to", fFinal: "final", fText: "text",
	fStatus: "status", fTerminal: "terminal", fRetryable: "retryable", fWillRetry: "will_retry",
	fError: "error", fReceipt: "receipt", fMeta: "meta",
}

// fieldsByInitial is quicker than a map, since few names share a first letter.
var fieldsByInitial = func() (sets [256]fieldSet) {
	for f := range fieldCount {
		sets[fieldNames[f][0]] |= 1 << f
	}
	return sets
}()

func fieldNamed(name []byte) (field, bool) {
	if len(name) > 0 {
		for f := range fieldsByInitial[name[0]].all {
			if fieldNames[f] == string(name) {
				return f, true
			}
		}
	}
	return 0, false
}

type fieldSet uint64

func setOf(fields ...field) fieldSet {
	var s fieldSet
	for _, f := range fields {
		s |= 1 << f
	}
	return s
}

func (s fieldSet) has(f field) bool { return s&(1<<f) != 0 }

func (s fieldSet) all(yield func(field) bool) {
	for s != 0 && yield(field(bits.TrailingZeros64(uint64(s)))) {
		s &= s - 1
	}
}

func (s fieldSet) names() []string {
	var names []string
	for f := range s.all {
		names = append(names, fieldNames[f])
	}
	return names
}
