// The wire's types, named for TypeScript. Their fields and values are generated from docs/openapi.json.

import type * as api from "./generated/types.gen.ts";

export type {
  Answer,
  Bucket,
  Cost,
  Counts,
  Decision,
  DecisionsPage,
  ErrorBody,
  ImportAnswer,
  Mark,
  Policy,
  Reply,
  Turn,
  TurnsPage,
  Work,
} from "./generated/types.gen.ts";

export const MAX_REQUEST_BYTES = 512 << 10;
export const MAX_TEXT_BYTES = 256 << 10;
export const MAX_ID_BYTES = 256;
export const MAX_PAGE = 1000;
export const MAX_PARTS = 1000;
export const CURSOR_NOW = "now";
export const DEFAULT_SUBJECTS = "turnkeeper";
export const DEFAULT_RUNTIME = "default";
/** The characters that stand for themselves in a subject. */
export const UNESCAPED = "+-/0123456789:=@ABCDEFGHIJKLMNOPQRSTUVWXYZ_abcdefghijklmnopqrstuvwxyz~";
export const RETRYABLE_CODES: readonly Code[] = ["overloaded", "unavailable"];

/** Lets an optional field be given as undefined, which JSON leaves out. */
type Loose<T> = { [K in keyof T]: T[K] | (undefined extends T[K] ? undefined : never) };
type ValuesOf<T, K extends string> = T extends unknown ? (K extends keyof T ? NonNullable<T[K]> : never) : never;
type KeysOf<T> = T extends unknown ? keyof T : never;
type Unkeyed<E> = E extends unknown ? Omit<E, keyof Key> : never;

/** Names one turn. */
export interface Key {
  session: string;
  turn: string;
}

/** An event, with the fields that its type requires and allows. */
export type TurnEvent = Loose<api.Event>;
export type EventType = TurnEvent["type"];
/** The events of one type. */
export type EventOf<T extends EventType> = Extract<TurnEvent, { type: T }>;
/** An event without its session and turn. */
export type EventBody<T extends EventType = EventType> = Unkeyed<EventOf<T>>;
/** Every field that some event has. */
export type EventFields = Key & { type: EventType } & { [K in KeysOf<TurnEvent>]?: ValuesOf<TurnEvent, K> | undefined };
/** One line of a turn's log. */
export type LogRecord = TurnEvent | (api.Decision & { type: "decision" }) | (api.Mark & { type: "mark" });

/** What an adapter says, in an event's `meta`, about how far the event can be trusted. */
export type Provenance = Loose<{ inferred?: boolean; evidence?: string; caveat?: string; uncertain?: Finding }>;

export type Chat = api.Turn["chat"];
export type Code = api.Error["code"];
export type DecisionKind = api.Decision["kind"];
export type Delivery = api.Turn["delivery"];
export type Effect = ValuesOf<TurnEvent, "effect">;
export type ErrorDetail = Loose<api.Error>;
export type Expect = api.Turn["expect"];
export type Finding = api.Turn["findings"][number];
export type Kind = ValuesOf<TurnEvent, "kind">;
export type MarkKind = api.Mark["kind"];
export type Mode = api.Turn["mode"];
export type OnStall = api.Policy["on_stall"];
export type Outcome = ValuesOf<api.Decision, "outcome">;
export type Phase = api.Turn["phase"];
export type Purpose = api.Attempt["purpose"];
export type Reason = api.Decision["reason"];
export type State = api.Attempt["state"];
export type Status = ValuesOf<TurnEvent, "status">;
export type Stop = ValuesOf<TurnEvent, "stop">;
export type Timer = ValuesOf<api.Mark, "timer">;
export type To = ValuesOf<TurnEvent, "to">;
export type Usage = ValuesOf<TurnEvent, "usage">;

type QueryOf<Data extends { query?: object }> = Loose<NonNullable<Data["query"]>>;

export type TurnsQuery = QueryOf<api.TurnsData>;
export type Paging = Pick<TurnsQuery, "cursor" | "limit">;
export type Filter = Omit<TurnsQuery, keyof Paging>;
export type CountsQuery = QueryOf<api.CountsData>;
export type PendingQuery = Omit<QueryOf<api.PendingData>, "pending">;
export type FeedQuery = QueryOf<api.FeedData>;
export type LogQuery = Key & Paging;
/** Reads the whole log from a cursor. `wait` is how long to hold the query while nothing follows the cursor. */
export type StreamQuery = Paging & Loose<{ session?: string; wait?: string }>;

/** One page of a turn's log. `next` is empty on the last. */
export interface LogPage {
  records: LogRecord[];
  next: string;
}

/** A stretch of the whole log. `next` resumes right after it, and `more` says that records already follow. */
export interface StreamPage extends LogPage {
  more?: boolean;
}

/** What each query takes and returns. */
export interface Queries {
  turn: { takes: Key; returns: api.Turn };
  log: { takes: LogQuery; returns: LogPage };
  turns: { takes: TurnsQuery; returns: api.TurnsPage };
  counts: { takes: CountsQuery; returns: api.Counts };
  pending: { takes: PendingQuery; returns: api.DecisionsPage };
  stream: { takes: StreamQuery; returns: StreamPage };
  feed: { takes: FeedQuery; returns: api.DecisionsPage };
}
