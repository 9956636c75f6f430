import { randomUUID } from "node:crypto";

import { Attempt } from "./attempt.ts";
import type { Client } from "./client.ts";
import { NotSentError } from "./errors.ts";
import type { Running } from "./running.ts";
import { clip } from "./text.ts";
import {
  MAX_ID_BYTES,
  MAX_TEXT_BYTES,
  type Decision,
  type DecisionKind,
  type EventType,
  type Key,
  type Purpose,
  type TurnEvent,
} from "./wire.ts";

/** The events of one type. */
export type EventOf<T extends EventType> = Extract<TurnEvent, { type: T }>;

type Unkeyed<E> = E extends unknown ? Omit<E, keyof Key> : never;

/** An event without its session and turn. */
export type EventBody<T extends EventType = EventType> = Unkeyed<EventOf<T>>;

/** A send. With no `kind` and `to` it is text to the source; with no `final` it is unmarked. */
export type Message = Pick<EventOf<"send.started">, "text" | "final" | "kind" | "to">;

/**
 * Puts a text in the chat. A string that it returns is the chat's id for the message. If it throws, nobody knows
 * whether the text arrived, unless the error is a `NotSentError`.
 */
export type Post = (text: string) => unknown;

/** The attempt that each kind of decision asks for. */
export const PURPOSES: Partial<Record<DecisionKind, Purpose>> = {
  finalize: "finalizer",
  continue: "continue",
  retry: "retry",
};

export interface TurnContext {
  client: Client;
  running: Running;
  /** Waits a short while for the answers to the session's events so far. */
  caughtUp: (signal: AbortSignal) => Promise<void>;
}

/** Reports one turn. It holds no state, so any worker can make one for any turn. */
export class TurnHandle implements Key {
  readonly session: string;
  readonly turn: string;
  readonly #context: TurnContext;

  constructor(key: Key, context: TurnContext) {
    this.session = key.session;
    this.turn = key.turn;
    this.#context = context;
  }

  /** Fills in the session, the turn and the time. */
  stamp<E extends EventBody>(event: E): E & Key {
    const key: Key = { session: this.session, turn: this.turn };
    return Object.assign({}, event, key, { time: event.time ?? new Date().toISOString() });
  }

  /** Stamps an event and queues it. */
  report(event: EventBody): void {
    this.#context.client.report(this.stamp(event));
  }

  /** Reports the turn's main attempt. The signal is the runtime's own way to stop it. */
  startAttempt(model?: string, signal?: AbortSignal): Attempt {
    const attempt = new Attempt(this, this.#context, "main", signal);
    this.report({ type: "attempt.started", attempt: attempt.id, model });
    return attempt;
  }

  /** Claims the attempt that a `finalize`, `continue` or `retry` asks for. It gives undefined if that is stale. */
  async resume(decision: Decision, model?: string, signal?: AbortSignal): Promise<Attempt | undefined> {
    const purpose = PURPOSES[decision.kind];
    if (!purpose) throw new TypeError(`a ${decision.kind} decision starts no attempt`);
    const { client, running } = this.#context;
    const attempt = new Attempt(this, this.#context, purpose, signal);
    const claim = this.stamp({
      type: "attempt.started",
      attempt: attempt.id,
      purpose,
      model,
      decision: decision.number,
    });
    let granted = false;
    try {
      ({ granted } = await client.claimDecision(claim, signal));
    } finally {
      if (!granted) running.delete(this, attempt.id);
    }
    return granted ? attempt : undefined;
  }

  /**
   * Claims a send, posts it unless it is suppressed, and reports the result. It says whether the message went out, and
   * throws what `post` throws. Without an attempt the send is the runtime's own.
   */
  async send(message: Message, post: Post, attempt?: Attempt): Promise<boolean> {
    const claim = this.#started(message, attempt?.id);
    const { granted } = await this.#context.client.claim(claim, attempt?.signal);
    if (granted) await this.#post(claim, message, post, attempt?.signal);
    return granted;
  }

  /** Carries out a `deliver`. It waits for its claim, and gives false if that is refused. */
  deliver(decision: Decision, post: Post, signal?: AbortSignal): Promise<boolean> {
    return this.#carryOut({ text: decision.text, final: true }, post, signal);
  }

  /** Carries out a `fallback` as `deliver` does, with the runtime's own words as the notice. */
  fallback(notice: string, post: Post, signal?: AbortSignal): Promise<boolean> {
    return this.#carryOut({ text: notice, kind: "notice" }, post, signal);
  }

  #started(message: Message, attempt?: string): EventOf<"send.started"> {
    const text = message.text && clip(message.text, MAX_TEXT_BYTES);
    return this.stamp({ ...message, type: "send.started", send: randomUUID(), attempt, text });
  }

  async #carryOut(message: Message, post: Post, signal: AbortSignal | undefined): Promise<boolean> {
    const claim = this.#started(message);
    const { granted } = await this.#context.client.claimDecision(claim, signal);
    if (granted) await this.#post(claim, message, post, signal);
    return granted;
  }

  async #post(claim: EventOf<"send.started">, message: Message, post: Post, signal?: AbortSignal): Promise<void> {
    const finished = { type: "send.finished", attempt: claim.attempt, send: claim.send } as const;
    try {
      if (signal?.aborted) throw new NotSentError(signal.reason, true);
      const id = await post(message.text ?? "");
      this.report({
        ...finished,
        status: "delivered",
        receipt: typeof id === "string" ? clip(id, MAX_ID_BYTES) : undefined,
      });
    } catch (error) {
      const proven = error instanceof NotSentError;
      this.report({ ...finished, status: proven ? "failed" : "unknown", retryable: proven && error.retryable });
      throw error;
    }
  }
}
