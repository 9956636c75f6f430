import { randomUUID } from "node:crypto";

import { asError, StoppedError } from "./errors.ts";
import type { Message, Post, Reporter } from "./reporter.ts";
import { clip } from "./text.ts";
import { MAX_ID_BYTES, MAX_TEXT_BYTES, type Effect, type EventOf, type Purpose, type Stop } from "./wire.ts";

/** What the model answered. `stop` defaults to `tool_use` if there are calls, and otherwise to `stop`. */
export type Response = Pick<EventOf<"response.ended">, "text" | "calls" | "usage"> & { stop?: Stop | undefined };

type Ending = Pick<EventOf<"attempt.ended">, "status" | "retryable" | "error">;

/**
 * Reports one run of the model loop. Call `next` before each model call, `responded` after it, `tool` or `send` for
 * each call that the model made, side by side if need be, and `end` last.
 */
export class Attempt {
  readonly id: string = randomUUID();
  readonly purpose: Purpose;
  /** Fires with a `StoppedError` when the attempt is released or cancelled. Give it to the model and the tools. */
  readonly signal: AbortSignal;

  readonly #turn: Reporter;
  #responses = 0;
  #calls = 0;

  constructor(turn: Reporter, purpose: Purpose, outer: AbortSignal | undefined) {
    const controller = new AbortController();
    turn.writer.running.add(turn, this.id, controller);
    this.signal = outer ? AbortSignal.any([controller.signal, outer]) : controller.signal;
    this.purpose = purpose;
    this.#turn = turn;
  }

  /**
   * Says whether to call the model, and if so reports that a response has started. It waits, as long as a claim does,
   * to learn whether the events so far stop the attempt: that is what saves the call after a final.
   */
  async next(): Promise<boolean> {
    await this.#turn.writer.catchUp(this.#turn.session, this.signal);
    if (this.signal.aborted) return false;
    this.#turn.report({ type: "response.started", attempt: this.id, response: `r${++this.#responses}` });
    return true;
  }

  /** Reports the end of the response that `next` started. Its text is answer text only, never reasoning. */
  responded({ text, calls = 0, stop = calls > 0 ? "tool_use" : "stop", usage }: Response = {}): void {
    const ids = { attempt: this.id, response: `r${this.#responses}` };
    this.#turn.report({ ...ids, type: "response.ended", stop, calls, usage, text: text && clip(text, MAX_TEXT_BYTES) });
  }

  /**
   * Reports a call of the latest response around `run`, and gives its result or its error. A write first waits, as
   * long as a claim does, for its start to be stored, so that no crash can hide it. If the attempt has been stopped by
   * then, the write is not run and the signal's reason is thrown.
   */
  async tool<T>(name: string, effect: Effect, run: (signal: AbortSignal) => T): Promise<Awaited<T>> {
    const ids = { attempt: this.id, call: `c${++this.#calls}` };
    this.#turn.report({ ...ids, type: "tool.started", name: clip(name, MAX_ID_BYTES), effect });
    let status: "ok" | "error" | "declined" = "declined";
    try {
      if (effect === "write") {
        await this.#turn.writer.catchUp(this.#turn.session, this.signal);
        this.signal.throwIfAborted();
      }
      status = "error";
      const result = await run(this.signal);
      status = "ok";
      return result;
    } finally {
      this.#turn.report({ ...ids, type: "tool.finished", status });
    }
  }

  /** Makes a call of the message tool in the latest response, as `TurnHandle.send` does. */
  send(message: Message, post: Post): Promise<boolean> {
    return this.#turn.send(message, post, this);
  }

  /**
   * Reports that the attempt is over, with the error that ended it, if any. `retryable` marks one that may pass, such as
   * a rate limit. A released attempt ends `ok` and a cancelled one `aborted`, whatever the error.
   */
  end(error?: unknown, retryable = false): void {
    this.#turn.report({ type: "attempt.ended", attempt: this.id, ...this.#ending(error, retryable) });
    this.#turn.writer.running.delete(this.#turn, this.id);
  }

  #ending(thrown: unknown, retryable: boolean): Ending {
    const reason: unknown = this.signal.reason;
    if (reason instanceof StoppedError) return { status: reason.decision.kind === "cancel" ? "aborted" : "ok" };
    if ((thrown ?? reason) === undefined) return { status: "ok" };
    const error = asError(thrown ?? reason);
    if (error.name === "TimeoutError") return { status: "timeout", retryable: true };
    if (error.name === "AbortError" || error === reason) return { status: "aborted" };
    return { status: "error", retryable, error: clip(error.message, MAX_TEXT_BYTES) };
  }
}
