import { randomUUID } from "node:crypto";

import { asError, describe, NotSentError } from "../errors.ts";
import { failure, type Message, type Reporter, type SendOptions } from "../reporter.ts";
import { pause } from "../wait.ts";
import { MAX_PARTS, type Decision } from "../wire.ts";
import { refusedForGood, type Channel, type Destination } from "./channel.ts";
import { cut } from "./cut.ts";

/** What became of a text: all of it is in the chat, the service refused it, the chat did, or nobody knows. */
export type SendResult = "sent" | "suppressed" | "failed" | "unknown";

/** A draft that is in the chat. */
export interface PostedDraft {
  send: string;
  receipt: string;
  /** Set once a text has taken it over. */
  replaced?: boolean;
}

type Text = Message & { text: string };
type TextOptions = SendOptions & { draft?: PostedDraft | undefined };

/** With no service to ask for a send again, one that the chat refused for now is tried after these pauses. */
const OFFLINE_PAUSES_MS = [1000, 2000, 4000];

/** Gets one turn's texts into the chat: cut into parts, claimed, and put in a draft's place. */
export class Outbox {
  readonly turn: Reporter;
  readonly channel: Channel;
  readonly to: Destination;

  constructor(turn: Reporter, channel: Channel, address: string | undefined) {
    this.turn = turn;
    this.channel = channel;
    this.to = { session: turn.session, address };
  }

  /** Sends the parts one after another. It throws only if a claim does: the chat's errors go to `onError`. */
  async send(message: Text, options: TextOptions = {}): Promise<SendResult> {
    const texts = cut(message.text, this.channel.limit);
    if (texts.length > MAX_PARTS) return this.#refuse(message, options);
    const parts = texts.map((text, i) => ({
      ...message,
      text,
      address: this.to.address,
      part: i + 1,
      parts: texts.length,
      replaces: i === 0 ? options.draft?.send : undefined,
    }));
    let result: SendResult = "suppressed";
    for (const part of parts) {
      // Once a part is out this worker has the decision, and an outage must not leave the user with half a text.
      const awaitVerdict = options.awaitVerdict && result !== "sent";
      const outcome = await this.#sendPart(part, { ...options, awaitVerdict });
      if ("error" in outcome) {
        this.#reportUnsent(parts.slice(part.part), outcome.error, options.attempt);
        return failure(outcome.error).status === "failed" ? "failed" : "unknown";
      }
      if (outcome.granted) result = "sent";
      else if (outcome.refusal?.reason !== "already_sent") return "suppressed";
    }
    return result;
  }

  /** Takes a draft down. */
  async retract(draft: PostedDraft, attempt?: string): Promise<void> {
    await this.channel.delete(this.to, draft.receipt);
    this.turn.report({ type: "send.finished", attempt, send: draft.send, status: "retracted" });
  }

  /** Passes on an error that no caller waits for. */
  warn(action: string, cause: unknown): void {
    this.turn.writer.onError(new Error(`${action} for ${describe(this.turn)}: ${asError(cause).message}`, { cause }));
  }

  async #sendPart(
    part: Text,
    options: TextOptions,
  ): Promise<{ granted: boolean; refusal?: Decision } | { error: unknown }> {
    const draft = part.replaces ? options.draft : undefined;
    const state = { claimed: false };
    const post = (text: string) => {
      state.claimed = true;
      return this.#postEvenOffline(text, draft, options.signal);
    };
    try {
      return await this.turn.claimAndPost(part, post, options);
    } catch (error) {
      if (options.signal?.aborted) return { error: state.claimed ? error : new NotSentError(error, true) };
      if (!state.claimed) throw error;
      this.warn("post", error);
      return { error };
    }
  }

  async #postEvenOffline(text: string, draft?: PostedDraft, signal?: AbortSignal): Promise<string | undefined> {
    for (const ms of OFFLINE_PAUSES_MS) {
      try {
        return await this.#post(text, draft, signal);
      } catch (error) {
        if (!(error instanceof NotSentError && error.retryable && this.turn.writer.offline)) throw error;
        await pause(error.retryAfter ? 0 : ms, signal);
      }
    }
    return this.#post(text, draft, signal);
  }

  async #post(text: string, draft?: PostedDraft, signal?: AbortSignal): Promise<string | undefined> {
    const { channel, to } = this;
    if (!draft) return channel.post(to, text, signal);
    let receipt: string | undefined = draft.receipt;
    try {
      await channel.edit(to, draft.receipt, text, signal);
      channel.forget(to, draft.receipt);
    } catch (error) {
      // An edit can be made twice, so one whose result is unknown is safe to ask for again.
      if (!refusedForGood(error)) throw error instanceof NotSentError ? error : new NotSentError(error, true);
      receipt = await channel.post(to, text, signal);
      await channel.delete(to, draft.receipt).catch((cause: unknown) => this.warn("delete a draft", cause));
    }
    draft.replaced = true;
    return receipt;
  }

  /** Tells the service what is missing, so that it can ask for only that. */
  #reportUnsent(parts: Text[], error: unknown, attempt: string | undefined): void {
    const ending = failure(error instanceof NotSentError ? error : new NotSentError(error, true));
    for (const part of parts)
      this.turn.report({ ...part, ...ending, type: "send.finished", send: randomUUID(), attempt });
  }

  async #refuse(message: Text, options: SendOptions): Promise<SendResult> {
    const error = new NotSentError(`the text needs more than ${MAX_PARTS} messages`, false);
    try {
      await this.turn.claimAndPost(message, () => Promise.reject(error), options);
      return "suppressed";
    } catch (cause) {
      this.warn("post", cause);
      return "failed";
    }
  }
}
