import type { Attempt, Response } from "../attempt.ts";
import { asError, StoppedError } from "../errors.ts";
import type { Reporter } from "../reporter.ts";
import type { Decision, Effect, Mode, Purpose } from "../wire.ts";
import { Draft } from "./draft.ts";
import type { Outbox, PostedDraft, SendResult } from "./outbox.ts";
import { instructionFor } from "./prompts.ts";
import { visible } from "./silence.ts";

/** A message from a user. */
export interface Incoming {
  /** The chat. */
  session: string;
  /** The chat's id for the message. It names the turn, so that a redelivery finds it. */
  id: string;
  /** A worker that has taken the turn over from another does not have the text. */
  text?: string | undefined;
  /** The thread or topic, in any form. It comes back in each `Destination`. */
  address?: string | undefined;
  /** No reply is owed, as for a scheduled run or another bot's message. */
  optional?: boolean | undefined;
  group?: boolean | undefined;
}

/**
 * Runs one attempt: the model loop. An error fails the attempt. It counts as one that may pass if it, or its cause,
 * has a true `retryable` or `isRetryable`, or else a `status` of 408, 429 or 5xx.
 */
export type Agent = (run: Run) => Promise<void>;

export interface RunContext {
  attempt: Attempt;
  outbox: Outbox;
  message: Incoming;
  mode: Mode;
  /** The turn's steers that nobody has taken. */
  steers: Map<string, Incoming>;
  decision: Decision | undefined;
  notice: string;
  editEveryMs: number;
}

const ACTIVITY_EVERY_MS = 5000;

/** What an agent is given: one attempt, with the chat behind it. */
export class Run {
  readonly purpose: Purpose;
  readonly message: Incoming;
  /** What to tell the model on a finalizer, a continue or a follow-up. */
  readonly instruction: string | undefined;
  /** False for a finalizer. */
  readonly tools: boolean;
  /** Whether `stream` shows anything. */
  readonly streams: boolean;
  /** For events that the other calls do not cover, such as waits and background work. */
  readonly turn: Reporter;
  readonly attempt: string;
  /** Fires when the work under way should be dropped. Give it to the model and the tools. */
  readonly signal: AbortSignal;

  readonly #context: RunContext;
  readonly #draft: Draft;
  /** The latest response, once it has ended. */
  #response: Response | undefined;
  #streamed = "";
  #activityAt = 0;
  #sending: Promise<unknown> = Promise.resolve();
  #sendsInResponse = 0;
  readonly #sent = new Set<string>();
  /** Whether a final has, or may have, reached the user since the last input. */
  #answered = false;

  constructor(context: RunContext) {
    const { attempt, outbox, message, decision } = context;
    this.#context = context;
    this.purpose = attempt.purpose;
    this.message = message;
    this.instruction = decision && instructionFor(decision);
    this.tools = attempt.purpose !== "finalizer";
    this.streams = outbox.channel.hasDrafts && this.#showsClosingText && !this.#optional;
    this.turn = outbox.turn;
    this.attempt = attempt.id;
    this.signal = this.#interruption(attempt.signal);
    this.#draft = new Draft(outbox, context.editEveryMs, attempt.signal, decision && draftOf(decision));
  }

  /** Says whether to call the model, and if so reports that a response has started. */
  async next(): Promise<boolean> {
    // With no service to release the attempt, a response that only sent the answer is its last all the same.
    const onlySent = this.#sendsInResponse > 0 && this.#sendsInResponse === this.#response?.calls;
    if (this.#answered && onlySent && this.turn.writer.offline) return false;
    if (!(await this.#context.attempt.next())) return false;
    this.#response = undefined;
    this.#streamed = "";
    this.#sendsInResponse = 0;
    this.#activityAt = performance.now();
    return true;
  }

  /** Reports the end of the response that `next` started. */
  responded(response: Response = {}): void {
    this.#response = response;
    this.#context.attempt.responded(response);
  }

  /** Reports a tool call around `run`, as `Attempt.tool` does. */
  tool<T>(name: string, effect: Effect, run: (signal: AbortSignal) => T): Promise<Awaited<T>> {
    return this.#context.attempt.tool(name, effect, () => run(this.signal));
  }

  /** The message tool. Sends go out in the order of the calls. A long text is cut, and a final takes over the draft. */
  send(text: string, final?: boolean): Promise<SendResult> {
    const sending = this.#sending.then(() => this.#send(text, final));
    this.#sending = sending.catch(() => undefined);
    return sending;
  }

  /** Adds answer text to the draft. Each response starts the draft's text afresh. */
  stream(delta: string): void {
    this.progress();
    this.#streamed += delta;
    if (this.streams) this.#draft.show(this.#streamed);
  }

  /** Shows that the model is producing output which is not answer text, so that it is not taken for stalled. */
  progress(): void {
    if (performance.now() - this.#activityAt < ACTIVITY_EVERY_MS) return;
    this.#activityAt = performance.now();
    this.turn.report({ type: "activity" });
  }

  /** Whether the user has stopped the turn. */
  get stoppedByUser(): boolean {
    const reason: unknown = this.signal.reason;
    if (reason instanceof StoppedError) return reason.decision.reason === "turn_cancelled";
    return reason instanceof DOMException;
  }

  /**
   * Says whether the work may go on, after waiting as long as a claim does for the answers to the events so far. Ask
   * before a write to a shared transcript: a worker that was paused may have been replaced.
   */
  async stands(): Promise<boolean> {
    await this.turn.writer.catchUp(this.turn.session, this.signal);
    return !this.signal.aborted;
  }

  /** Takes the steers that have come. Call it before `next`. Those that nobody takes get a turn of their own. */
  async inputs(): Promise<string[]> {
    const { steers, attempt } = this.#context;
    if (steers.size === 0 || !this.tools) return [];
    await this.turn.writer.catchUp(this.turn.session, attempt.signal);
    if (attempt.signal.aborted) return [];
    const taken = [...steers.values()];
    steers.clear();
    for (const { id, address } of taken) this.turn.report({ type: "input.consumed", input: id, address });
    this.#answered = false;
    return taken.map(({ text }) => text ?? "");
  }

  /**
   * Runs the agent and ends the attempt. In an outage it first does what the service would ask for, so that when the
   * service is back the log has that send before the attempt's end, and nothing is left to deliver.
   * @internal
   */
  async carryOut(agent: Agent): Promise<void> {
    const { attempt, outbox } = this.#context;
    let error: Error | undefined;
    try {
      await agent(this);
    } catch (thrown) {
      error = asError(thrown);
      if (!attempt.signal.aborted) outbox.warn("run the agent", error);
    }
    await this.#sending;
    const draft = await this.#draft.end();
    const online = await this.turn.writer.catchUp(this.turn.session);
    const notified = !online && (await this.#closeOffline(error, draft));
    const retryable = !notified && mayPass(error);
    attempt.end(error, retryable);
    // If the service is lost just now, what it decides at that end never arrives.
    const undecided = online && !retryable && !attempt.signal.aborted;
    if (undecided && !(await this.turn.writer.catchUp(this.turn.session))) await this.#closeOffline(error, draft);
  }

  get #showsClosingText(): boolean {
    return this.#context.mode === "automatic" || this.purpose === "finalizer";
  }

  get #optional(): boolean {
    return this.message.optional === true || this.purpose === "follow_up";
  }

  /** A release between two responses interrupts nothing, so the framework can finish and save its step. */
  #interruption(stopped: AbortSignal): AbortSignal {
    const controller = new AbortController();
    const forward = () => {
      const released = stopped.reason instanceof StoppedError && stopped.reason.decision.kind === "release";
      if (!released || !this.#response) controller.abort(stopped.reason);
    };
    if (stopped.aborted) forward();
    else stopped.addEventListener("abort", forward, { once: true });
    return controller.signal;
  }

  async #send(text: string, final: boolean | undefined): Promise<SendResult> {
    const { attempt, outbox } = this.#context;
    const shown = visible(text, this.#optional);
    if (!shown) return attempt.tool("message", "housekeeping", () => "suppressed" as const);
    this.#sendsInResponse++;
    const draft = final ? await this.#draft.end() : undefined;
    const result = await outbox.send({ text: shown, final }, { attempt: attempt.id, signal: this.signal, draft });
    if (result === "sent" || result === "unknown") {
      this.#sent.add(normalized(shown));
      this.#answered ||= final === true;
    }
    return result;
  }

  /** Sends the closing text, or a notice, or takes the draft down. It says whether it sent a notice. */
  async #closeOffline(error: Error | undefined, draft: PostedDraft | undefined): Promise<boolean> {
    const { attempt, outbox, notice } = this.#context;
    const { signal } = attempt;
    if (!signal.aborted && !this.#answered) {
      const text = this.#closingText();
      if (text && !this.#sent.has(normalized(text))) {
        await outbox.send({ text, final: true }, { signal, draft });
        return false;
      }
      if (!text && error && !this.#optional) {
        return (await outbox.send({ text: notice, kind: "notice" }, { signal, draft })) === "sent";
      }
    }
    // An attempt that the service stopped may have a successor, which is using the draft.
    if (draft && !(signal.reason instanceof StoppedError)) {
      await outbox.retract(draft).catch((cause: unknown) => outbox.warn("delete a draft", cause));
    }
    return false;
  }

  #closingText(): string {
    const { text = "", calls = 0, stop = calls > 0 ? "tool_use" : "stop" } = this.#response ?? {};
    return this.#showsClosingText && stop !== "tool_use" && stop !== "error" ? visible(text, this.#optional) : "";
  }
}

/** The draft that a decision says can be taken over. */
export function draftOf({ replaces, receipt }: Decision): PostedDraft | undefined {
  return replaces && receipt ? { send: replaces, receipt } : undefined;
}

function normalized(text: string): string {
  return text.trim().replace(/\s+/g, " ");
}

function mayPass(error: unknown, depth = 0): boolean {
  if (typeof error !== "object" || error === null || depth > 8) return false;
  const { retryable, isRetryable, status, cause, lastError } = error as Record<string, unknown>;
  const said = retryable ?? isRetryable;
  if (typeof said === "boolean") return said;
  if (typeof status === "number") return status === 408 || status === 429 || status >= 500;
  return mayPass(cause ?? lastError, depth + 1);
}
