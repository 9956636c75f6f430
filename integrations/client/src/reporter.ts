import { randomUUID } from "node:crypto";

import { NotSentError } from "./errors.ts";
import { clip } from "./text.ts";
import { MAX_ID_BYTES, MAX_TEXT_BYTES, type EventBody, type EventOf, type Key } from "./wire.ts";
import type { Verdict, Writer } from "./writer.ts";

/** A send. With no `kind` and `to` it is text to the source; with no `final` it is unmarked. */
export type Message = Pick<
  EventOf<"send.started">,
  "text" | "final" | "kind" | "to" | "address" | "decision" | "part" | "parts" | "replaces"
>;

/**
 * Puts a text in the chat. A string that it returns is the chat's id for the message. If it throws, nobody knows
 * whether the text arrived, unless the error is a `NotSentError`.
 */
export type Post = (text: string) => unknown;

export interface SendOptions {
  /** The attempt whose message tool makes the send. Without one the send is the runtime's own. */
  attempt?: string | undefined;
  signal?: AbortSignal | undefined;
  /** Wait for the verdict however long it takes, as a send that carries out a decision must. */
  awaitVerdict?: boolean | undefined;
}

export interface Sent extends Verdict {
  send: string;
  receipt?: string | undefined;
}

/** Reports one turn's events and sends. It holds no state, so any worker can make one for any turn. */
export class Reporter implements Key {
  readonly session: string;
  readonly turn: string;
  /** @internal */
  readonly writer: Writer;

  constructor(key: Key, writer: Writer) {
    this.session = key.session;
    this.turn = key.turn;
    this.writer = writer;
  }

  /** Fills in the session, the turn and the time. */
  stamp<E extends EventBody>(event: E): E & Key {
    const key: Key = { session: this.session, turn: this.turn };
    return Object.assign({}, event, key, { time: event.time ?? new Date().toISOString() });
  }

  /** Stamps an event and queues it. */
  report(event: EventBody): void {
    this.writer.report(this.stamp(event));
  }

  /**
   * Claims a send, posts it unless it is suppressed, and reports the result. It says whether the message went out, and
   * throws what `post` throws. Without an attempt the send is the runtime's own.
   */
  async send(message: Message, post: Post, attempt?: { id: string; signal: AbortSignal }): Promise<boolean> {
    return (await this.claimAndPost(message, post, { attempt: attempt?.id, signal: attempt?.signal })).granted;
  }

  /** Does what `send` does, and gives the verdict with the send's id and receipt. */
  async claimAndPost(message: Message, post: Post, options: SendOptions = {}): Promise<Sent> {
    const { attempt, signal, awaitVerdict } = options;
    const ids = { attempt, send: randomUUID() };
    const text = message.text && clip(message.text, MAX_TEXT_BYTES);
    const claim = this.stamp({ ...message, ...ids, type: "send.started", worker: this.writer.worker, text });
    const verdict = await (awaitVerdict ? this.writer.claimDecision(claim, signal) : this.writer.claim(claim, signal));
    if (!verdict.granted) return { ...verdict, send: ids.send };
    try {
      if (signal?.aborted) throw new NotSentError(signal.reason, true);
      const receipt = receiptOf(await post(message.text ?? ""));
      this.report({ ...ids, type: "send.finished", status: "delivered", receipt });
      return { ...verdict, send: ids.send, receipt };
    } catch (error) {
      this.report({ ...ids, type: "send.finished", ...failure(error) });
      throw error;
    }
  }
}

/** How a send ended whose post threw. */
export function failure(error: unknown): Pick<EventOf<"send.finished">, "status" | "retryable" | "retry_after"> {
  if (!(error instanceof NotSentError)) return { status: "unknown" };
  return { status: "failed", retryable: error.retryable, retry_after: error.retryAfter };
}

function receiptOf(posted: unknown): string | undefined {
  return typeof posted === "string" ? clip(posted, MAX_ID_BYTES) : undefined;
}
