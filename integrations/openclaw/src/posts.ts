import type { Message } from "@turnkeeper/client";

import type { Reply, Sent } from "./host.ts";
import type { Turn } from "./turn.ts";

/** Reports and gates what OpenClaw itself posts for a run: the model's closing text, or a notice that there is none. */
export class Posts {
  readonly #turn: Turn;
  /** Whether the run's post may go. Its further parts, and the notice that follows a cancelled one, share that. */
  #granted: Promise<boolean> | undefined;
  #inFlight: string | undefined;
  /** Whether blocks of text have been streamed to the chat since the last response with calls. */
  #streamed = false;

  constructor(turn: Turn) {
    this.#turn = turn;
  }

  /** Says whether a payload may go out. */
  async allow({ kind, payload }: Reply): Promise<boolean> {
    const rich = Boolean(payload.mediaUrl ?? payload.mediaUrls?.[0] ?? payload.presentation ?? payload.interactive);
    if (isAside(payload, this.#turn.hasAnswer) || (!rich && !payload.text?.trim())) return true;
    this.#streamed ||= kind === "block";
    if (kind !== "final") return true;

    const message: Message = this.#turn.hasAnswer || rich ? { final: true } : { kind: "notice" };
    this.#granted ??= this.#claim({ ...message, text: rich ? undefined : payload.text }, rich);
    return (await this.#granted) || rich;
  }

  /** Takes the result of a post in the run's session, and says whether it was this run's. */
  sent({ success, messageId }: Sent): boolean {
    const send = this.#inFlight;
    if (!send) return false;
    this.#inFlight = undefined;
    // A failure may have come after the chat took the message, and OpenClaw does not say.
    this.#turn.report({ type: "send.finished", send, status: success ? "delivered" : "unknown", receipt: messageId });
    return true;
  }

  responded(): void {
    if (this.#turn.closingText === undefined) this.#streamed = false;
  }

  /** An answer that went out in blocks is not posted again, so nothing else would report it. */
  runEnded(): void {
    if (!this.#streamed || !this.#turn.hasAnswer || this.#granted) return;
    this.#granted = Promise.resolve(true);
    this.#turn.report({
      type: "send.finished",
      send: this.#turn.newId("post"),
      final: true,
      text: this.#turn.closingText,
      status: "delivered",
      meta: { inferred: true },
    });
  }

  /** No rule can tell that an attachment is a repeat, so a rich payload goes out whatever the verdict. */
  async #claim(message: Message, rich: boolean): Promise<boolean> {
    const send = this.#turn.newId("post");
    const { refusal } = await this.#turn.claim({ ...message, send });
    // Such a turn closed silent only because its text was taken for private, and this post shows that it was not.
    const misread = refusal?.reason === "stay_silent" && this.#turn.meantToSpeak;
    if (refusal && !rich && !misread) return false;
    this.#inFlight = send;
    return true;
  }
}

/** Status lines are no reply, and neither is the warning about a failed tool that comes beside an answer. */
function isAside(payload: Reply["payload"], hasAnswer: boolean): boolean {
  if (payload.isError) return hasAnswer;
  const { isReasoning, isCommentary, isStatusNotice, isCompactionNotice, isFallbackNotice } = payload;
  return [isReasoning, isCommentary, isStatusNotice, isCompactionNotice, isFallbackNotice].includes(true);
}
