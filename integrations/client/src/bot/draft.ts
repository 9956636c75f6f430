import { pause } from "../wait.ts";
import { refusedForGood } from "./channel.ts";
import { firstPart } from "./cut.ts";
import type { Outbox, PostedDraft } from "./outbox.ts";
import { preview } from "./silence.ts";

/** Shows an answer as it is written: one post, then edits at a safe rate. A draft's failure costs only the draft. */
export class Draft {
  readonly #outbox: Outbox;
  readonly #editEveryMs: number;
  readonly #ended = new AbortController();
  readonly #signal: AbortSignal;
  #posted: PostedDraft | undefined;
  #text = "";
  #showing: Promise<void> | undefined;

  /** `posted` is a draft that an earlier attempt left, to be used again. */
  constructor(outbox: Outbox, editEveryMs: number, signal: AbortSignal, posted?: PostedDraft) {
    this.#outbox = outbox;
    this.#editEveryMs = editEveryMs;
    this.#signal = AbortSignal.any([signal, this.#ended.signal]);
    this.#posted = posted;
  }

  /** Sets the whole text so far. */
  show(text: string): void {
    this.#text = text;
    this.#showing ??= this.#showLatest().finally(() => (this.#showing = undefined));
  }

  /** Waits for the request under way, makes no more, and gives the draft if it is still in the chat as one. */
  async end(): Promise<PostedDraft | undefined> {
    this.#ended.abort();
    await this.#showing;
    return this.#posted?.replaced ? undefined : this.#posted;
  }

  async #showLatest(): Promise<void> {
    for (let read = ""; read !== this.#text && !this.#signal.aborted;) {
      read = this.#text;
      const shown = firstPart(preview(read), this.#outbox.channel.limit);
      if (!shown) continue;
      await this.#put(shown).catch((error: unknown) => {
        if (!this.#signal.aborted) this.#outbox.warn("show a draft", error);
        if (!this.#posted || refusedForGood(error)) this.#ended.abort();
      });
      await pause(this.#editEveryMs, this.#signal);
    }
  }

  async #put(text: string): Promise<void> {
    const { turn, channel, to } = this.#outbox;
    if (this.#posted) return channel.edit(to, this.#posted.receipt, text, this.#signal);
    const post = () => channel.postDraft(to, text, this.#signal);
    const { send, receipt } = await turn.claimAndPost({ kind: "draft", text, address: to.address }, post);
    if (receipt) this.#posted = { send, receipt };
    else this.#ended.abort();
  }
}
