// Code generated from the Go events package by internal/tsgen. DO NOT EDIT.

export const MAX_REQUEST_BYTES = 524288;
export const MAX_TEXT_BYTES = 262144;
export const MAX_ID_BYTES = 256;
export const MAX_PAGE = 1000;
export const CURSOR_NOW = "now";
export const DEFAULT_SUBJECTS = "turnkeeper";
export const DEFAULT_RUNTIME = "default";
export const UNESCAPED = "+-/0123456789:=@ABCDEFGHIJKLMNOPQRSTUVWXYZ_abcdefghijklmnopqrstuvwxyz~";
export const RETRYABLE_CODES: readonly Code[] = ["overloaded", "unavailable"];

type Shaped<R extends keyof EventFields, O extends keyof EventFields> = {
  [F in R]-?: NonNullable<EventFields[F]>;
} & Pick<EventFields, O>;

/** An event, with the fields that its type requires and allows. */
export type TurnEvent =
  | (Shaped<"type" | "session" | "turn", "position" | "at" | "time" | "expect" | "mode" | "chat" | "runtime" | "policy" | "labels" | "address" | "worker" | "meta"> & { type: "turn.started" })
  | (Shaped<"type" | "session" | "turn", "position" | "at" | "time" | "meta"> & { type: "turn.cancelled" })
  | (Shaped<"type" | "session" | "turn" | "input", "position" | "at" | "time" | "address" | "meta"> & { type: "input.added" })
  | (Shaped<"type" | "session" | "turn" | "input", "position" | "at" | "time" | "address" | "meta"> & { type: "input.consumed" })
  | (Shaped<"type" | "session" | "turn" | "input", "position" | "at" | "time" | "address" | "meta"> & { type: "input.requeued" })
  | (Shaped<"type" | "session" | "turn" | "attempt", "position" | "at" | "time" | "worker" | "purpose" | "model" | "decision" | "refused" | "meta"> & { type: "attempt.started" })
  | (Shaped<"type" | "session" | "turn" | "attempt" | "status", "position" | "at" | "time" | "refused" | "retryable" | "will_retry" | "error" | "meta"> & { type: "attempt.ended"; status: "ok" | "error" | "timeout" | "aborted" | "yielded" })
  | (Shaped<"type" | "session" | "turn" | "attempt" | "response", "position" | "at" | "time" | "refused" | "meta"> & { type: "response.started" })
  | (Shaped<"type" | "session" | "turn" | "attempt" | "response" | "stop", "position" | "at" | "time" | "refused" | "calls" | "usage" | "text" | "meta"> & { type: "response.ended" })
  | (Shaped<"type" | "session" | "turn" | "attempt" | "call", "position" | "at" | "time" | "response" | "refused" | "name" | "effect" | "detached" | "meta"> & { type: "tool.started" })
  | (Shaped<"type" | "session" | "turn" | "attempt" | "call" | "status", "position" | "at" | "time" | "response" | "refused" | "name" | "effect" | "detached" | "terminal" | "meta"> & { type: "tool.finished"; status: "ok" | "error" | "declined" | "background" })
  | (Shaped<"type" | "session" | "turn" | "send", "position" | "at" | "time" | "address" | "worker" | "attempt" | "response" | "decision" | "refused" | "kind" | "to" | "final" | "text" | "part" | "parts" | "replaces" | "meta"> & { type: "send.started"; kind?: "text" | "reaction" | "notice" | "draft" | undefined })
  | (Shaped<"type" | "session" | "turn" | "send" | "status", "position" | "at" | "time" | "address" | "worker" | "attempt" | "response" | "decision" | "refused" | "kind" | "to" | "final" | "text" | "part" | "parts" | "replaces" | "retryable" | "retry_after" | "receipt" | "meta"> & { type: "send.finished"; status: "delivered" | "failed" | "partial" | "unknown" | "bounced" | "retracted"; kind?: "text" | "reaction" | "notice" | "draft" | undefined })
  | (Shaped<"type" | "session" | "turn" | "wait", "position" | "at" | "time" | "detached" | "kind" | "meta"> & { type: "wait.started"; kind?: "approval" | "question" | "child" | "compaction" | "queued" | undefined })
  | (Shaped<"type" | "session" | "turn" | "wait", "position" | "at" | "time" | "detached" | "kind" | "meta"> & { type: "wait.ended"; kind?: "approval" | "question" | "child" | "compaction" | "queued" | undefined })
  | (Shaped<"type" | "session" | "turn", "position" | "at" | "time" | "meta"> & { type: "activity" })
  | (Shaped<"type" | "session" | "turn", "position" | "at" | "time" | "meta"> & { type: "tick" })
  | (Shaped<"type" | "session" | "turn" | "worker", "position" | "at" | "time" | "meta"> & { type: "worker.lost" });

/** One line of a turn's log. */
export type LogRecord = TurnEvent | (Decision & { type: "decision" }) | (Mark & { type: "mark" });

/** Answer is the reply to a submitted request, sent once its events are on disk. */
export type Answer = {
  /** Decisions are those that the request caused. A repeat gets the ones that its original caused. */
  decisions: Decision[];
  /** Granted holds the send and attempt ids of the claims that hold. */
  granted: string[];
  /** Warnings name the fields that were ignored. */
  warnings?: string[] | undefined;
};

/** Attempt is one run of the model loop within a turn. */
export type Attempt = {
  id: string;
  purpose: Purpose;
  model?: string | undefined;
  state: State;
  status?: Status | undefined;
};

/** Bucket counts the turns that started in one interval. */
export type Bucket = {
  start: string;
  turns: number;
  open: number;
  faulty: number;
  outcomes: Partial<Record<Outcome, number>>;
};

/** Chat is the kind of conversation. */
export type Chat =
  | "direct"
  | "group";

/** Code is a stable name for a kind of failure. A Code is itself an error, so that errors.Is(err, events.ErrOverloaded) works on either side of the wire. */
export type Code =
  | "invalid_json"
  | "invalid_event"
  | "invalid_query"
  | "mixed_sessions"
  | "unknown_turn"
  | "unknown_policy"
  | "too_large"
  | "turn_full"
  | "conflict"
  | "not_found"
  | "unauthorized"
  | "forbidden"
  | "overloaded"
  | "unavailable"
  | "damaged"
  | "internal";

/** Cost counts model calls and their tokens. */
export type Cost = Usage & {
  calls: number;
};

/** Counts are the totals over a set of turns. A turn counts once under each of its faults and findings, and each of its attempts' models. */
export type Counts = {
  turns: number;
  /** Open, Unfinished and Outcomes add up to Turns. */
  open: number;
  unfinished: number;
  outcomes: Partial<Record<Outcome, number>>;
  /** Attention counts the turns that need it, and Faulty those with any fault. */
  attention: number;
  faulty: number;
  faults: Partial<Record<Fault, number>>;
  findings: Partial<Record<Finding, number>>;
  runtimes: Record<string, number>;
  models: Record<string, number>;
  /** Buckets are in time order. Empty ones are left out. */
  buckets?: Bucket[] | undefined;
};

/** CountsQuery counts the turns that a filter selects. */
export type CountsQuery = Filter & {
  /** Interval, if set, also counts them over time, in buckets of this length. */
  interval?: string | undefined;
};

/** Decision is what Turnkeeper tells a runtime to do about a turn. */
export type Decision = {
  session: string;
  turn: string;
  /** Number counts the turn's decisions from 1. */
  number: number;
  /** ID is derived from the three fields above, so a replay gives the same one. */
  id?: string | undefined;
  runtime?: string | undefined;
  kind: DecisionKind;
  reason: Reason;
  /** Rule names the row of the rules or timers that made the decision. */
  rule?: string | undefined;
  /** Outcome is set on a close. */
  outcome?: Outcome | undefined;
  time: string;
  /** Pending is true while the runtime has yet to act. */
  pending?: boolean | undefined;
  /** Attempt, Send and Input name what the decision is about. */
  attempt?: string | undefined;
  send?: string | undefined;
  input?: string | undefined;
  /** Work lists a continue's calls whose result is unknown, or the work that a follow_up is to report on. */
  work?: Work[] | undefined;
  /** After is the earliest time to make the send that the decision asks for. */
  after?: string | undefined;
  /** Address is where that send goes, and Replaces the draft that it can take over. */
  address?: string | undefined;
  replaces?: string | undefined;
  /** Receipt is the channel's id for the draft to take over or retract. */
  receipt?: string | undefined;
  /** Text is what a deliver sends, and TextFrom the event that it comes from. TextOffset counts the bytes of that event's text which the user already has. */
  text?: string | undefined;
  text_from?: number | undefined;
  text_offset?: number | undefined;
  /** Sent is what the user has already been told, so that a finalize or continue need not repeat it. SentFrom holds the events it comes from. */
  sent?: string[] | undefined;
  sent_from?: number[] | undefined;
  /** Cause is the position of the event that led to the decision, and Evidence holds the positions of all those it rests on. */
  cause: number;
  evidence: number[];
  /** Explanation is one plain sentence. It never quotes a message. */
  explanation: string;
  /** WhyNot says why the nearest alternative did not apply. */
  why_not?: string | undefined;
};

/** DecisionKind is what a decision asks of the runtime. */
export type DecisionKind =
  | "release"
  | "cancel"
  | "suppress"
  | "deliver"
  | "fallback"
  | "finalize"
  | "continue"
  | "retry"
  | "reconcile"
  | "requeue"
  | "retract"
  | "follow_up"
  | "status"
  | "alert"
  | "close";

/** DecisionsPage is one page of decisions. Next is empty on the last. */
export type DecisionsPage = {
  decisions: Decision[];
  next: string;
};

/** Delivery says whether the reply has reached the user. */
export type Delivery =
  | "missing"
  | "pending"
  | "delivered";

/** Effect says what a tool does to the world and to what the model knows. */
export type Effect =
  | "write"
  | "read"
  | "housekeeping";

/** Error is a refusal, the same over every interface. */
export type ErrorDetail = {
  code: Code;
  message: string;
  /** Event counts from 1 within the request, if one event is at fault. */
  event?: number | undefined;
  field?: string | undefined;
};

/** ErrorBody is how an Error travels. */
export type ErrorBody = {
  error: ErrorDetail;
};

/** Event is one thing that happened in a turn. Its Type says which of the other fields apply; [ShapeOf] lists them. A listed value left empty means its default, which is the first of its Values. */
export type EventFields = {
  type: EventType;
  session: string;
  turn: string;
  /** Position counts the turn's events from 1. The service sets it. */
  position?: number | undefined;
  /** At is the service's clock when it took the event. Timers read only this. */
  at?: string | undefined;
  /** Time is the runtime's clock. */
  time?: string | undefined;
  expect?: Expect | undefined;
  mode?: Mode | undefined;
  chat?: Chat | undefined;
  runtime?: string | undefined;
  policy?: string | undefined;
  labels?: Record<string, string> | undefined;
  /** Address is the thread or topic of a turn, an input or a send, in the runtime's own terms. */
  address?: string | undefined;
  /** Worker names a process that sends heartbeats, so that its loss can be noticed. */
  worker?: string | undefined;
  input?: string | undefined;
  attempt?: string | undefined;
  response?: string | undefined;
  call?: string | undefined;
  send?: string | undefined;
  wait?: string | undefined;
  purpose?: Purpose | undefined;
  model?: string | undefined;
  /** Decision is the number of the decision that an attempt or a send carries out. */
  decision?: number | undefined;
  /** Refused is true on the first mention of an attempt that was not to run. The service sets it. */
  refused?: boolean | undefined;
  stop?: Stop | undefined;
  /** Calls is how many tools and sends the response asked for. */
  calls?: number | undefined;
  usage?: Usage | undefined;
  name?: string | undefined;
  effect?: Effect | undefined;
  /** Detached marks background work, or a child, whose end owes the user no report. */
  detached?: boolean | undefined;
  kind?: Kind | undefined;
  to?: To | undefined;
  /** Final is true for an answer, false for progress and nil for an unmarked send. */
  final?: boolean | undefined;
  /** Text is what a send says, or a response's answer text without reasoning. */
  text?: string | undefined;
  /** Part numbers a send from 1 among the Parts that one text was cut into. */
  part?: number | undefined;
  parts?: number | undefined;
  /** Replaces names the draft that a send takes over. */
  replaces?: string | undefined;
  status?: Status | undefined;
  terminal?: boolean | undefined;
  retryable?: boolean | undefined;
  /** RetryAfter is how many seconds the channel asked the sender to wait. */
  retry_after?: float64 | undefined;
  will_retry?: boolean | undefined;
  error?: string | undefined;
  receipt?: string | undefined;
  /** Meta is a free-form JSON object. No rule reads it; see [Provenance] for the keys that are shown on the turn. */
  meta?: Record<string, unknown> | undefined;
};

/** Expect says whether a turn is owed a reply. */
export type Expect =
  | "required"
  | "optional";

/** Fault is a way in which a turn let its user down. A fault that shares its name with a [Finding] is that finding. The other findings cost the user nothing. */
export type Fault =
  | "wrong_address"
  | "duplicate_reply"
  | "missing_reply"
  | "unconfirmed_reply"
  | "false_notice"
  | "early_release"
  | "stalled";

/** FeedQuery reads a runtime's decisions, or with no Runtime everybody's. With no cursor it starts with those that are pending, and does not wait. The Next of its [DecisionsPage] is never empty. */
export type FeedQuery = Paging & {
  runtime?: string | undefined;
  /** Wait is how long to hold the query while no decision follows the cursor, at most [MaxStreamWait]. */
  wait?: string | undefined;
};

/** Filter selects turns. Every field that is set must match. */
export type Filter = {
  /** Search is found, as whole words, in a turn's ids, address or labels. */
  search?: string | undefined;
  session?: string | undefined;
  runtime?: string | undefined;
  delivery?: Delivery | undefined;
  outcome?: Outcome | undefined;
  finding?: Finding | undefined;
  fault?: Fault | undefined;
  attention?: boolean | undefined;
  /** Label holds "key=value" pairs, or bare keys that match any value. */
  label?: string[] | undefined;
  /** Open selects the turns that are going on now, and Unfinished the history whose record ends before it has an outcome. */
  open?: boolean | undefined;
  unfinished?: boolean | undefined;
  /** Since (inclusive) and Until (exclusive) bound when the turn started. */
  since?: string | undefined;
  until?: string | undefined;
};

/** Finding is something the runtime did wrong. */
export type Finding =
  | "duplicate_reply"
  | "early_release"
  | "failed_after_final"
  | "false_notice"
  | "needless_attempt"
  | "stalled"
  | "wrong_address";

/** Heartbeat says that a worker lives. It is not logged. */
export type Heartbeat = {
  worker: string;
  /** Leaving is true at a clean close, so that the worker's turns go on at once. */
  leaving?: boolean | undefined;
};

/** HeartbeatAnswer is the reply to a [Heartbeat]. */
export type HeartbeatAnswer = {
  /** Every is how often the service wants one. */
  every: string;
};

/** ImportAnswer is the reply to an import request. */
export type ImportAnswer = {
  /** Stored counts the events added, and Skipped those that were there already. */
  stored: number;
  skipped: number;
};

/** Key names one turn. */
export type Key = {
  session: string;
  turn: string;
};

/** Kind is the kind of a send (the first four) or of a wait (the rest). */
export type Kind =
  | "text"
  | "reaction"
  | "notice"
  | "draft"
  | "approval"
  | "question"
  | "child"
  | "compaction"
  | "queued";

/** LogPage is one page of a turn's log. Next is empty on the last. */
export type LogPage = {
  records: LogRecord[];
  next: string;
};

/** LogQuery reads one turn's log in order. */
export type LogQuery = Key & Paging;

/** Mark is a change that settlement made to a turn without asking anything of the runtime. Marks are logged beside decisions, so that a turn can be rebuilt from its log without deciding again. */
export type Mark = {
  session: string;
  turn: string;
  kind: MarkKind;
  /** Time is when the event that caused the mark was taken. */
  time?: string | undefined;
  reason?: Reason | undefined;
  timer?: Timer | undefined;
  attempt?: string | undefined;
  send?: string | undefined;
  status?: Status | undefined;
  outcome?: Outcome | undefined;
  policy?: Policy | undefined;
};

/** MarkKind is what a mark changes. */
export type MarkKind =
  | "policy"
  | "allow"
  | "unclaimed"
  | "promote"
  | "reopen"
  | "end"
  | "adopt"
  | "revive"
  | "outcome"
  | "timer"
  | "imported";

/** Mode says how the model reaches the user. */
export type Mode =
  | "automatic"
  | "tool_only";

/** OnStall says what follows a stall. */
export type OnStall =
  | "alert"
  | "resume";

/** Outcome is how a turn closed. It is empty, and null in JSON, while the turn is open. */
export type Outcome =
  | "delivered"
  | "silent"
  | "notified"
  | "unanswered"
  | "unknown"
  | "cancelled";

/** Paging asks for one page of a list. */
export type Paging = {
  /** Cursor is the Next of the page before, or empty for the first page. */
  cursor?: string | undefined;
  /** Limit defaults to [DefaultPage] and may be at most [MaxPage]. A page can be shorter, so that it fits in one message. */
  limit?: number | undefined;
};

/** PendingQuery lists the decisions that runtimes have yet to act on. */
export type PendingQuery = Paging & {
  session?: string | undefined;
  runtime?: string | undefined;
};

/** Phase is where a turn's machine stands: what the turn is waiting for. */
export type Phase =
  | "starting"
  | "queued"
  | "running"
  | "sending"
  | "reconciling"
  | "delivering"
  | "recovering"
  | "retrying"
  | "yielded"
  | "settling"
  | "closed";

/** Policy holds the budgets and time limits of a turn. It is recorded when the turn starts, so a later edit changes neither open turns nor history. */
export type Policy = {
  max_finalizers: number;
  max_continues: number;
  max_retries: number;
  max_unasked: number;
  max_sends: number;
  promote_progress: boolean;
  honor_silence: boolean;
  on_stall: OnStall;
  stall_after: string;
  status_after: string;
  act_limit: string;
  idle_limit: string;
  tool_limit: string;
  worker_tool_limit: string;
  resend_limit: string;
  wait_limit: string;
  turn_limit: string;
};

/** Provenance is what an adapter says, in an event's meta, about how far the event can be trusted. It is shown on the turn and changes no decision. */
export type Provenance = {
  /** Inferred marks an event that the source implies but does not record. */
  inferred?: boolean | undefined;
  /** Evidence names what the adapter could see of the turn. The latest stands. */
  evidence?: string | undefined;
  /** Caveat is one sentence for whoever reads the verdict. */
  caveat?: string | undefined;
  /** Uncertain is a finding that this source can only show as possible. */
  uncertain?: Finding | undefined;
};

/** Purpose says why an attempt runs. */
export type Purpose =
  | "main"
  | "retry"
  | "continue"
  | "finalizer"
  | "follow_up";

/** What each query takes and returns. */
export type Queries = {
  "turn": { takes: Key; returns: Turn };
  "log": { takes: LogQuery; returns: LogPage };
  "turns": { takes: TurnsQuery; returns: TurnsPage };
  "counts": { takes: CountsQuery; returns: Counts };
  "pending": { takes: PendingQuery; returns: DecisionsPage };
  "stream": { takes: StreamQuery; returns: StreamPage };
  "feed": { takes: FeedQuery; returns: DecisionsPage };
};

/** Reason is the stable code for why a decision was made. */
export type Reason =
  | "final"
  | "terminal_tool"
  | "stale"
  | "superseded"
  | "turn_closed"
  | "turn_cancelled"
  | "expired"
  | "wait_expired"
  | "tool_timeout"
  | "no_end"
  | "stalled"
  | "idle"
  | "already_delivered"
  | "delivery_pending"
  | "no_notice_due"
  | "stay_silent"
  | "already_sent"
  | "closing_text"
  | "truncated"
  | "resend"
  | "failed"
  | "no_answer"
  | "resumed"
  | "interrupted"
  | "ended_early"
  | "text_not_sent"
  | "empty"
  | "send_unknown"
  | "unconsumed"
  | "decision_ignored"
  | "never_started"
  | "notice"
  | "undeliverable"
  | "progress_last"
  | "unmarked_last"
  | "reaction"
  | "not_owed"
  | "cancelled"
  | "already_running"
  | "would_repeat"
  | "too_many_runs"
  | "worker_lost"
  | "restarted"
  | "looping"
  | "wrong_address"
  | "steered"
  | "rest"
  | "unsent"
  | "work_ended"
  | "quiet"
  | "abandoned"
  | "bounced"
  | "piece";

/** Reply points at the send that answered a turn. */
export type Reply = {
  attempt?: string | undefined;
  send: string;
  /** Position is that of the send's first event. */
  position: number;
  /** Promoted is true if a rule made it the reply, not its own final flag. */
  promoted?: boolean | undefined;
};

/** State is where an attempt's machine stands. */
export type State =
  | "thinking"
  | "stalled"
  | "working"
  | "waiting"
  | "answered"
  | "released"
  | "cancelled"
  | "ended";

/** Status is how an attempt, tool or send ended. [ShapeOf] says which apply to which. */
export type Status =
  | "ok"
  | "error"
  | "timeout"
  | "aborted"
  | "yielded"
  | "declined"
  | "background"
  | "delivered"
  | "failed"
  | "partial"
  | "unknown"
  | "bounced"
  | "retracted";

/** Stop says why a response ended. */
export type Stop =
  | "stop"
  | "tool_use"
  | "length"
  | "refusal"
  | "error";

/** StreamPage is a stretch of the log. Next is never empty: it resumes right after these records. */
export type StreamPage = {
  records: LogRecord[];
  next: string;
  /** More is true if records already follow Next. */
  more?: boolean | undefined;
};

/** StreamQuery reads the whole log from a cursor. Records of one session come in order. An empty cursor starts at the oldest record kept. */
export type StreamQuery = Paging & {
  session?: string | undefined;
  /** Wait is how long to hold the query while nothing follows the cursor, at most [MaxStreamWait]. */
  wait?: string | undefined;
};

/** Timer names a deadline. */
export type Timer =
  | "send_overdue"
  | "turn_expired"
  | "stop_overdue"
  | "wait_expired"
  | "tool_overdue"
  | "end_overdue"
  | "stall"
  | "idle"
  | "reconcile_overdue"
  | "decision_ignored"
  | "recovery_stale"
  | "retry_overdue"
  | "yield_expired"
  | "never_started"
  | "cancel_lapsed"
  | "decision_lapsed"
  | "restart"
  | "part_overdue"
  | "status";

/** To is where a send goes. */
export type To =
  | "source"
  | "other";

/** Turn is the state of one turn, projected from its log. Queries and `replay --json` return the same object. */
export type Turn = {
  session: string;
  turn: string;
  phase: Phase;
  delivery: Delivery;
  /** Outcome and Reason say how the turn ended for the user. They are those of the close unless more happened after it, and empty while a reply is owed. */
  outcome: Outcome | null;
  reason?: Reason | undefined;
  findings: Finding[];
  /** Faults are the ways in which the user was let down, the worst first, and Cause explains that one. Attention is true if there is a fault, or if a live turn is stuck. See [Turn.Judge]. */
  faults: Fault[];
  cause?: string | undefined;
  attention?: boolean | undefined;
  /** Reply is the send that counts as the turn's reply. */
  reply?: Reply | undefined;
  runtime?: string | undefined;
  expect: Expect;
  mode: Mode;
  chat: Chat;
  address?: string | undefined;
  policy?: string | undefined;
  labels?: Record<string, string> | undefined;
  started: string;
  updated: string;
  closed?: string | undefined;
  /** Events is the position of the last event. */
  events: number;
  /** Posts counts the texts and notices that reached the source. */
  posts: number;
  /** Spent counts every model call. Wasted is the part of it that could change nothing: calls after a release, and those of stale or needless attempts. */
  spent: Cost;
  wasted?: Cost | undefined;
  attempts: Attempt[];
  decisions: Decision[];
  /** Imported is true for history, which has no timers and nothing pending. */
  imported?: boolean | undefined;
  /** The rest is gathered from the events' [Provenance]. */
  evidence?: string | undefined;
  inferred?: boolean | undefined;
  caveats?: string[] | undefined;
  uncertain?: Finding[] | undefined;
};

/** TurnsPage is one page of turns. Next is empty on the last. */
export type TurnsPage = {
  turns: Turn[];
  next: string;
};

/** TurnsQuery lists turns, newest first. */
export type TurnsQuery = Filter & Paging;

/** Type is what an event reports. */
export type EventType =
  | "turn.started"
  | "turn.cancelled"
  | "input.added"
  | "input.consumed"
  | "input.requeued"
  | "attempt.started"
  | "attempt.ended"
  | "response.started"
  | "response.ended"
  | "tool.started"
  | "tool.finished"
  | "send.started"
  | "send.finished"
  | "wait.started"
  | "wait.ended"
  | "activity"
  | "tick"
  | "worker.lost";

/** Usage counts a provider's tokens. */
export type Usage = {
  input_tokens: number;
  output_tokens: number;
};

/** Work names a tool call, or a wait for a child. */
export type Work = {
  attempt?: string | undefined;
  call?: string | undefined;
  wait?: string | undefined;
  name?: string | undefined;
  /** Status is how a call ended, if that is known. */
  status?: Status | undefined;
};
