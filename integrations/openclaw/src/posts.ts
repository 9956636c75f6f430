import type { Message } from "@turnkeeper/client";

import type { Reply, Sent } from "./host.ts";
import type { Run } from "./run.ts";

/** OpenClaw posts for a run soon after its end. Anything later is somebody else's. */
const POSTS_WITHIN_MS = 2 * 60_000;

/**
 * Reports what OpenClaw itself posts for a run: the model's closing text, a notice that there is none, or a status line.
 * It learns of them once they are sent, because a hook that sees them sooner costs the chat its live previews.
 */
export class Posts {
  readonly #run: Run;
  #endedAt: number | undefined;
  /** The post that was claimed and let through. */
  #claimed: string | undefined;
  #reported = false;
  #cancels: Promise<boolean> | undefined;
  /** What went to the chat in blocks since the run's last call. */
  #blocks: string[] = [];

  constructor(run: Run) {
    this.#run = run;
  }

  /** Whether a post carries the run's answer, which has not been seen to go out yet. */
  awaits({ content = "" }: Sent): boolean {
    const { answer, stopped } = this.#run;
    return stopped && this.#open && answer !== undefined && content.includes(answer.trim());
  }

  /** Takes a post that was made in the run's chat. */
  sent(sent: Sent): void {
    const run = this.#run;
    if (!run.stopped) {
      if (!run.calls.sending && sent.success && sent.content) this.#blocks.push(sent.content);
      return;
    }
    const message = this.#open && !run.turn.messages.has(sent.messageId ?? "") && this.#read(sent);
    if (!message) return;
    // A failure may have come after the chat took the message, and OpenClaw does not say.
    this.#report(message, sent.success ? "delivered" : "unknown", sent.messageId);
  }

  /**
   * Says whether a payload is to be cancelled. Only plain text ever is, and only if the user has the reply already: a
   * finalizer's text, or a notice that no failure is behind. Its further parts share the verdict, and so does the notice
   * that OpenClaw posts in place of a cancelled text.
   */
  async cancels({ kind, payload }: Reply): Promise<boolean> {
    const run = this.#run;
    const { calls } = run;
    // A Stop that comes while OpenClaw admits our run finds nothing to abort.
    if (run.ours && run.turn.stopped) return true;
    if (kind !== "final" || !isPlain(payload) || !run.may("duplicates") || !run.stopped) return false;
    if (payload.isError && calls.failed) return false;
    if (run.finalizerSkipped) return true;
    const needlessNotice = !run.answer && (run.clean || calls.blocked || calls.lastText?.rewritten);
    if (!run.finalizing && !needlessNotice) return false;
    return (this.#cancels ??= this.#claim(run.answer ? { final: true, text: run.answer } : { kind: "notice" }));
  }

  callStarted(): void {
    this.#blocks = [];
  }

  /** An answer that went out in blocks is not posted again, so nothing else would report it. */
  runEnded(): void {
    const { answer, turn } = this.#run;
    this.#endedAt = Date.now();
    const streamed = turn.origin.mode === "automatic" && this.#blocks.some((block) => answer?.includes(block.trim()));
    if (streamed && this.#open) this.#report({ final: true, text: answer }, "delivered", undefined);
  }

  get #open(): boolean {
    return !this.#reported && Date.now() - (this.#endedAt ?? Date.now()) < POSTS_WITHIN_MS;
  }

  #read(sent: Sent): Message | undefined {
    const { answer, finalizing, ended, calls, turn } = this.#run;
    const posted = finalizing || turn.origin.mode === "automatic";
    if (this.awaits(sent) || (answer && posted && !turn.commanded)) return { final: true, text: answer };
    if (turn.commanded || ended?.aborted || !turn.origin.route) return undefined;
    if (ended?.yielded) return { final: false, text: sent.content };
    // After the reply, or beside an answer that stayed private, it is a warning about a tool.
    return calls.replied || answer ? undefined : { kind: "notice" };
  }

  #report(message: Message, status: "delivered" | "unknown", receipt: string | undefined): void {
    const { turn } = this.#run;
    this.#reported = true;
    this.#run.endAttempt();
    turn.report({ ...message, type: "send.finished", send: this.#claimed ?? turn.newId("post"), status, receipt });
  }

  async #claim(message: Message): Promise<boolean> {
    const send = this.#run.turn.newId("post");
    this.#run.endAttempt();
    const { refusal } = await this.#run.turn.claim({ ...message, type: "send.started", send });
    if (refusal?.reason === "already_delivered" || refusal?.reason === "already_sent") return true;
    this.#claimed = send;
    return false;
  }
}

/** Whether a payload is text alone, and no line about the run's progress. */
function isPlain(payload: Reply["payload"]): boolean {
  const { text, mediaUrl, mediaUrls, presentation, interactive } = payload;
  const { isReasoning, isCommentary, isStatusNotice, isCompactionNotice, isFallbackNotice } = payload;
  const rich = [mediaUrl, mediaUrls?.[0], presentation, interactive];
  const aside = [isReasoning, isCommentary, isStatusNotice, isCompactionNotice, isFallbackNotice];
  return Boolean(text?.trim()) && ![...rich, ...aside].some(Boolean);
}
