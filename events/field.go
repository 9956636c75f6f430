package events

import "slices"

// field describes one member of an [Event].
type field struct {
	name string
	// in returns a pointer to the member. Its type says how it is read and written.
	in func(*Event) any
	// needed and optional are the types of event that have the field.
	needed, optional []Type
	privacy          privacy

	// values, if set, are all that a string may be.
	values []string
	// least and most bound a number, or the bytes of a string. No most is no bound.
	least, most int
	form        form

	index int
	// key is how the member begins in JSON, after another.
	key string
}

// privacy says what [Event.Redacted] keeps of a field. It keeps nothing of one that does not say.
type privacy uint8

const (
	secret    privacy = iota // nothing
	prose                    // what the rules read of a message
	pseudonym                // which other values it equals
	public                   // all of it
)

// form says what may stand for a string.
type form uint8

const (
	onlyString form = iota
	identifier      // an integer too, since chats number their messages
	anyValue        // anything, since channels name a message in their own ways
)

// The types of event, in the groups that share fields.
var (
	anyType   = Type("").Values()
	turnStart = []Type{TurnStarted}
	inputs    = []Type{InputAdded, InputConsumed, InputRequeued}
	runStart  = []Type{AttemptStarted}
	runEnd    = []Type{AttemptEnded}
	responses = []Type{ResponseStarted, ResponseEnded}
	answers   = []Type{ResponseEnded}
	tools     = []Type{ToolStarted, ToolFinished}
	toolEnd   = []Type{ToolFinished}
	sends     = []Type{SendStarted, SendFinished}
	sendEnd   = []Type{SendFinished}
	waits     = []Type{WaitStarted, WaitEnded}
	attempts  = of(runStart, runEnd, responses, tools)
)

// fields drives decoding, encoding, the schema and redaction. It has a row for
// each member of [Event], in the same order.
var fields = numbered(
	listed[Type]("type", func(e *Event) any { return (*string)(&e.Type) }).neededBy(anyType),
	id("session", func(e *Event) any { return &e.Session }).neededBy(anyType),
	id("turn", func(e *Event) any { return &e.Turn }).neededBy(anyType),
	value("position", func(e *Event) any { return &e.Position }).from(1).on(anyType),
	value("at", func(e *Event) any { return &e.At }).on(anyType),
	value("time", func(e *Event) any { return &e.Time }).on(anyType),

	listed[Expect]("expect", func(e *Event) any { return (*string)(&e.Expect) }).on(turnStart),
	listed[Mode]("mode", func(e *Event) any { return (*string)(&e.Mode) }).on(turnStart),
	listed[Chat]("chat", func(e *Event) any { return (*string)(&e.Chat) }).on(turnStart),
	value("runtime", func(e *Event) any { return &e.Runtime }).upTo(MaxIDBytes).on(turnStart),
	value("policy", func(e *Event) any { return &e.Policy }).upTo(MaxIDBytes).on(turnStart),
	value("labels", func(e *Event) any { return &e.Labels }).upTo(MaxLabels).kept(pseudonym).on(turnStart),
	id("address", func(e *Event) any { return &e.Address }).from(0).on(turnStart, inputs, sends),
	id("worker", func(e *Event) any { return &e.Worker }).neededBy([]Type{WorkerLost}).on(turnStart, runStart, sends),

	id("input", func(e *Event) any { return &e.Input }).neededBy(inputs).on(runStart),
	id("attempt", func(e *Event) any { return &e.Attempt }).neededBy(attempts).on(sends),
	id("response", func(e *Event) any { return &e.Response }).neededBy(responses).on(tools, sends),
	id("call", func(e *Event) any { return &e.Call }).neededBy(tools),
	id("send", func(e *Event) any { return &e.Send }).neededBy(sends),
	id("wait", func(e *Event) any { return &e.Wait }).neededBy(waits),

	listed[Purpose]("purpose", func(e *Event) any { return (*string)(&e.Purpose) }).on(runStart),
	value("model", func(e *Event) any { return &e.Model }).upTo(MaxIDBytes).on(runStart),
	value("decision", func(e *Event) any { return &e.Decision }).from(1).on(runStart, sends),
	value("refused", func(e *Event) any { return &e.Refused }).on(attempts, sends),

	listed[Stop]("stop", func(e *Event) any { return (*string)(&e.Stop) }).neededBy(answers),
	value("calls", func(e *Event) any { return &e.Calls }).on(answers),
	value("usage", func(e *Event) any { return &e.Usage }).on(answers),

	value("name", func(e *Event) any { return &e.Name }).upTo(MaxIDBytes).on(tools),
	listed[Effect]("effect", func(e *Event) any { return (*string)(&e.Effect) }).on(tools),
	value("detached", func(e *Event) any { return &e.Detached }).on(tools, waits),

	listed[Kind]("kind", func(e *Event) any { return (*string)(&e.Kind) }).on(sends, waits),
	listed[To]("to", func(e *Event) any { return (*string)(&e.To) }).on(sends),
	value("final", func(e *Event) any { return &e.Final }).on(sends),
	value("text", func(e *Event) any { return &e.Text }).upTo(MaxTextBytes).kept(prose).on(answers, sends),
	value("part", func(e *Event) any { return &e.Part }).from(1).upTo(MaxParts).on(sends),
	value("parts", func(e *Event) any { return &e.Parts }).from(1).upTo(MaxParts).on(sends),
	id("replaces", func(e *Event) any { return &e.Replaces }).on(sends),

	listed[Status]("status", func(e *Event) any { return (*string)(&e.Status) }).neededBy(runEnd, toolEnd, sendEnd),
	value("terminal", func(e *Event) any { return &e.Terminal }).on(toolEnd),
	value("retryable", func(e *Event) any { return &e.Retryable }).on(runEnd, sendEnd),
	value("retry_after", func(e *Event) any { return &e.RetryAfter }).on(sendEnd),
	value("will_retry", func(e *Event) any { return &e.WillRetry }).on(runEnd),
	private("error", func(e *Event) any { return &e.Error }).upTo(MaxTextBytes).on(runEnd),
	private("receipt", func(e *Event) any { return &e.Receipt }).taking(anyValue).on(sendEnd),
	private("meta", func(e *Event) any { return &e.Meta }).on(anyType),
)

// narrowed holds the values of kind and status that each type of event allows.
var narrowed = map[string]map[Type][]string{
	"kind": {SendStarted: sendKinds, SendFinished: sendKinds, WaitStarted: waitKinds, WaitEnded: waitKinds},
	"status": {
		AttemptEnded: spelled(StatusOK, StatusError, StatusTimeout, StatusAborted, StatusYielded),
		ToolFinished: spelled(StatusOK, StatusError, StatusDeclined, StatusBackground),
		SendFinished: spelled(StatusDelivered, StatusFailed, StatusPartial, StatusUnknown, StatusBounced, StatusRetracted),
	},
}

var (
	sendKinds = spelled(KindText, KindReaction, KindNotice, KindDraft)
	waitKinds = spelled(KindApproval, KindQuestion, KindChild, KindCompaction, KindQueued)
)

func private(name string, in func(*Event) any) *field { return &field{name: name, in: in} }

// value is a field that says nothing of the people in the chat.
func value(name string, in func(*Event) any) *field { return private(name, in).kept(public) }

func id(name string, in func(*Event) any) *field {
	return private(name, in).kept(pseudonym).taking(identifier).from(1).upTo(MaxIDBytes)
}

func (f *field) neededBy(types ...[]Type) *field { f.needed = of(types...); return f }
func (f *field) on(types ...[]Type) *field       { f.optional = of(types...); return f }
func (f *field) from(least int) *field           { f.least = least; return f }
func (f *field) upTo(most int) *field            { f.most = most; return f }
func (f *field) kept(p privacy) *field           { f.privacy = p; return f }
func (f *field) taking(form form) *field         { f.form = form; return f }

func of(groups ...[]Type) []Type { return slices.Concat(groups...) }

func numbered(all ...*field) []*field {
	for i, f := range all {
		f.index, f.key = i, `,"`+f.name+`":`
	}
	return all
}

// listed is a string that is one of the Values of T.
func listed[T interface {
	~string
	Values() []T
}](name string, in func(*Event) any) *field {
	f := value(name, in)
	f.values = spelled(T("").Values()...)
	return f
}

func spelled[T ~string](values ...T) []string {
	texts := make([]string, len(values))
	for i, v := range values {
		texts[i] = string(v)
	}
	return texts
}
