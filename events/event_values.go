package events

// Type is what an event reports.
type Type string

// The values of Type.
const (
	TurnStarted     Type = "turn.started"
	TurnCancelled   Type = "turn.cancelled"  // the user stopped it
	InputAdded      Type = "input.added"     // a user message joined the turn
	InputConsumed   Type = "input.consumed"  // the model has been given it
	InputRequeued   Type = "input.requeued"  // it got a turn of its own
	AttemptStarted  Type = "attempt.started" // a claim: wait for the answer, then run
	AttemptEnded    Type = "attempt.ended"
	ResponseStarted Type = "response.started"
	ResponseEnded   Type = "response.ended"
	ToolStarted     Type = "tool.started"
	ToolFinished    Type = "tool.finished"
	SendStarted     Type = "send.started" // a claim: wait for the answer, then send
	SendFinished    Type = "send.finished"
	WaitStarted     Type = "wait.started"
	WaitEnded       Type = "wait.ended"
	Activity        Type = "activity"    // tokens or output are flowing
	Tick            Type = "tick"        // time has passed; written by the service
	WorkerLost      Type = "worker.lost" // a worker's heartbeats stopped; written by the service
)

// Values lists every Type.
func (Type) Values() []Type {
	return []Type{
		TurnStarted, TurnCancelled, InputAdded, InputConsumed, InputRequeued, AttemptStarted, AttemptEnded,
		ResponseStarted, ResponseEnded, ToolStarted, ToolFinished, SendStarted, SendFinished, WaitStarted,
		WaitEnded, Activity, Tick, WorkerLost,
	}
}

// ByService reports whether only the service may write events of this type.
func (t Type) ByService() bool { return t == Tick || t == WorkerLost }

// Expect says whether a turn is owed a reply.
type Expect string

// The values of Expect.
const (
	ExpectRequired Expect = "required"
	ExpectOptional Expect = "optional"
)

// Values lists every Expect.
func (Expect) Values() []Expect {
	return []Expect{ExpectRequired, ExpectOptional}
}

// Mode says how the model reaches the user.
type Mode string

// The values of Mode.
const (
	ModeAutomatic Mode = "automatic" // its closing text is the reply
	ModeToolOnly  Mode = "tool_only" // its closing text is private
)

// Values lists every Mode.
func (Mode) Values() []Mode {
	return []Mode{ModeAutomatic, ModeToolOnly}
}

// Chat is the kind of conversation.
type Chat string

// The values of Chat.
const (
	ChatDirect Chat = "direct"
	ChatGroup  Chat = "group"
)

// Values lists every Chat.
func (Chat) Values() []Chat {
	return []Chat{ChatDirect, ChatGroup}
}

// Purpose says why an attempt runs.
type Purpose string

// The values of Purpose.
const (
	PurposeMain      Purpose = "main"
	PurposeRetry     Purpose = "retry"
	PurposeContinue  Purpose = "continue"
	PurposeFinalizer Purpose = "finalizer"
	PurposeFollowUp  Purpose = "follow_up"
)

// Values lists every Purpose.
func (Purpose) Values() []Purpose {
	return []Purpose{PurposeMain, PurposeRetry, PurposeContinue, PurposeFinalizer, PurposeFollowUp}
}

// Stop says why a response ended.
type Stop string

// The values of Stop.
const (
	StopStop    Stop = "stop"
	StopToolUse Stop = "tool_use"
	StopLength  Stop = "length"
	StopRefusal Stop = "refusal"
	StopError   Stop = "error"
)

// Values lists every Stop.
func (Stop) Values() []Stop {
	return []Stop{StopStop, StopToolUse, StopLength, StopRefusal, StopError}
}

// Effect says what a tool does to the world and to what the model knows.
type Effect string

// The values of Effect.
const (
	EffectWrite        Effect = "write"
	EffectRead         Effect = "read"
	EffectHousekeeping Effect = "housekeeping" // tells the model nothing, such as a plan update
)

// Values lists every Effect.
func (Effect) Values() []Effect {
	return []Effect{EffectWrite, EffectRead, EffectHousekeeping}
}

// Kind is the kind of a send (the first four) or of a wait (the rest).
type Kind string

// The values of Kind.
const (
	KindText       Kind = "text"
	KindReaction   Kind = "reaction"
	KindNotice     Kind = "notice" // the runtime's apology for having no answer
	KindDraft      Kind = "draft"  // a streaming preview, which is never the reply
	KindApproval   Kind = "approval"
	KindQuestion   Kind = "question"
	KindChild      Kind = "child"
	KindCompaction Kind = "compaction"
	KindQueued     Kind = "queued" // the turn waits behind another
)

// Values lists every Kind.
func (Kind) Values() []Kind {
	return []Kind{KindText, KindReaction, KindNotice, KindDraft, KindApproval, KindQuestion, KindChild, KindCompaction, KindQueued}
}

// To is where a send goes.
type To string

// The values of To.
const (
	ToSource To = "source" // the conversation that the input came from
	ToOther  To = "other"
)

// Values lists every To.
func (To) Values() []To {
	return []To{ToSource, ToOther}
}

// Status is how an attempt, tool or send ended. [ShapeOf] says which apply to which.
type Status string

// The values of Status.
const (
	StatusOK         Status = "ok"
	StatusError      Status = "error" // a crash or restart too
	StatusTimeout    Status = "timeout"
	StatusAborted    Status = "aborted" // interrupted from outside
	StatusYielded    Status = "yielded"
	StatusDeclined   Status = "declined"
	StatusBackground Status = "background" // the model got a handle and the work goes on
	StatusDelivered  Status = "delivered"
	StatusFailed     Status = "failed" // proven not sent
	StatusPartial    Status = "partial"
	StatusUnknown    Status = "unknown"
	StatusBounced    Status = "bounced"   // the channel took it, and failed it later
	StatusRetracted  Status = "retracted" // a draft was taken down
)

// Values lists every Status.
func (Status) Values() []Status {
	return []Status{
		StatusOK, StatusError, StatusTimeout, StatusAborted, StatusYielded, StatusDeclined,
		StatusBackground, StatusDelivered, StatusFailed, StatusPartial, StatusUnknown, StatusBounced, StatusRetracted,
	}
}
