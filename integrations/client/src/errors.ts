import { RETRYABLE_CODES, type Code, type Decision, type ErrorDetail, type EventType, type Key } from "./wire.ts";

/** A refusal by the service, or a failure to reach it (code `unavailable`). */
export class TurnkeeperError extends Error {
  override readonly name = "TurnkeeperError";
  readonly code: Code;
  /** The place of the event at fault within its request, from 1. */
  readonly event: number | undefined;
  readonly field: string | undefined;

  constructor(detail: ErrorDetail) {
    super(`${detail.message} (${detail.code})`);
    this.code = detail.code;
    this.event = detail.event;
    this.field = detail.field;
  }

  /** Whether the same request may succeed later. Sending it again is always safe. */
  get retryable(): boolean {
    return RETRYABLE_CODES.includes(this.code);
  }
}

/** Names an event that was not stored and will not be sent again. Its `cause` says why. */
export class DroppedError extends Error {
  override readonly name = "DroppedError";
  readonly key: Key;
  readonly type: EventType;

  constructor({ session, turn, type }: Key & { type: EventType }, cause: Error) {
    super(`dropped ${type} of ${describe({ session, turn })}: ${cause.message}`, { cause });
    this.key = { session, turn };
    this.type = type;
  }
}

export class ClosedError extends Error {
  override readonly name = "ClosedError";
  override readonly message = "the Turnkeeper client is closed";
}

export class BufferFullError extends Error {
  override readonly name = "BufferFullError";
  override readonly message = "the buffer of events waiting for Turnkeeper is full";
}

/** The reason on the signal of an attempt that a `release` or a `cancel` stopped. */
export class StoppedError extends Error {
  override readonly name = "StoppedError";
  readonly decision: Decision;

  constructor(decision: Decision) {
    super(`attempt stopped by ${decision.kind}:${decision.reason}`);
    this.decision = decision;
  }
}

/** Thrown by a `Post` as proof that nothing reached the chat. If it is retryable the service may ask again. */
export class NotSentError extends Error {
  override readonly name = "NotSentError";
  readonly retryable: boolean;
  /** The seconds that the chat asked the sender to wait. */
  readonly retryAfter: number | undefined;

  constructor(cause: unknown, retryable: boolean, retryAfter?: number) {
    super(asError(cause).message, { cause });
    this.retryAfter = retryAfter !== undefined && retryAfter > 0 && retryAfter < Infinity ? retryAfter : undefined;
    this.retryable = retryable || this.retryAfter !== undefined;
  }
}

export function asError(thrown: unknown): Error {
  return thrown instanceof Error ? thrown : new Error(String(thrown));
}

export function describe(key: Key): string {
  return `turn ${JSON.stringify(key.turn)} in session ${JSON.stringify(key.session)}`;
}
