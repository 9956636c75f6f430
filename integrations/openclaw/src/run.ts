import { clip, MAX_ID_BYTES, type EventOf, type Purpose, type Verdict } from "@turnkeeper/client";

import { Calls } from "./calls.ts";
import { saysNothing } from "./digest.ts";
import type { AgentEvent, Lifecycle, Row } from "./host.ts";
import { isMessageTool } from "./message.ts";
import { Posts } from "./posts.ts";
import { blocksOf, isResponse, Responses } from "./responses.ts";
import type { Action } from "./settings.ts";
import type { Turn } from "./turn.ts";

const ACTIVITY_EVERY_MS = 5000;
const OMITTED_FINAL = {
  uncertain: "early_release",
  caveat: "The last send left out `final`, which OpenClaw reads as final, so the model may have meant to stop there.",
};

type Ending = Pick<EventOf<"attempt.ended">, "status" | "error" | "will_retry">;

/** One run of the model loop. */
interface Attempt {
  id: string;
  purpose: Purpose;
  responses: Responses;
  /** The service's answer to a finalizer's start. */
  verdict?: Promise<Verdict>;
  /** How the loop stopped. The attempt is ended only once it is known whether another follows. */
  stopped?: Lifecycle;
  ending?: Ending;
}

/** Reports one OpenClaw run as attempts of its turn. */
export class Run {
  readonly id: string;
  readonly turn: Turn;
  readonly calls: Calls;
  readonly posts: Posts;
  /** Whether the plugin started the run. */
  readonly ours: boolean;
  /** The plugin acts only on a harness whose signals it knows. */
  harness: "built-in" | "codex" | undefined;
  /** How the run ended, once it has. */
  ended: Lifecycle | undefined;
  /** Whether the plugin has answered a finalizer in the model's place. */
  finalizerSkipped = false;

  readonly #model: string | undefined;
  #attempt: Attempt;
  #loops = 0;
  #outputTokens = 0;
  #compaction: string | undefined;

  /** `claimed` is the id of the first attempt, if that has been reported already. */
  constructor(id: string, turn: Turn, first: { purpose: Purpose; model?: string | undefined; claimed?: string }) {
    this.id = id;
    this.turn = turn;
    this.ours = first.claimed !== undefined;
    this.calls = new Calls(turn);
    this.posts = new Posts(this);
    this.#model = first.model && clip(first.model, MAX_ID_BYTES);
    this.#attempt = this.#startAttempt(first.purpose, first.claimed);
  }

  may(action: Action): boolean {
    return this.harness !== undefined && this.turn.chose(action);
  }

  /** The latest attempt's closing text, if it has something to show. */
  get answer(): string | undefined {
    const text = this.#attempt.responses.closingText ?? "";
    return saysNothing(text) ? undefined : text;
  }

  /** Whether the model loop has stopped, and nothing has started it again. */
  get stopped(): boolean {
    return (this.#attempt.stopped ?? this.ended) !== undefined;
  }

  get finalizing(): boolean {
    return this.#attempt.purpose === "finalizer";
  }

  /** Whether the model stopped cleanly, whatever became of the run after that. */
  get clean(): boolean {
    return this.#attempt.responses.closingText !== undefined;
  }

  event({ stream, data }: AgentEvent): void {
    if (stream.startsWith("codex_app_server.")) this.harness = "codex";
    if (stream === "lifecycle") this.#lifecycle(data);
    else if (stream === "compaction") this.compacting(data.phase !== "end");
    else if (stream === "tool") this.#tool(data);
    else if (stream === "usage") this.#usage(data);
    else if (stream === "assistant") this.#attempt.responses.streamed(data.text ?? "");
    const output = stream === "assistant" || stream === "thinking" || data.phase === "update";
    if (output && !this.ended && Date.now() - this.turn.updated >= ACTIVITY_EVERY_MS) {
      this.turn.report({ type: "activity" });
    }
  }

  row(row: Row): void {
    const mirrored = row.__openclaw?.mirrorIdentity;
    if (mirrored?.includes(":tool:")) this.#mirroredCall(row);
    else if (mirrored?.startsWith("settled-finalizer:")) this.#nextAttempt("finalizer").responses.row(row);
    else if (isResponse(row) && !this.finalizerSkipped && !this.#attempt.ending) this.#attempt.responses.row(row);
  }

  compacting(now: boolean): void {
    if (now && !this.#compaction && !this.ended) {
      this.#compaction = this.turn.newId("compaction");
      this.turn.report({ type: "wait.started", wait: this.#compaction, kind: "compaction" });
    } else if (!now && this.#compaction) {
      this.turn.report({ type: "wait.ended", wait: this.#compaction });
      this.#compaction = undefined;
    }
  }

  /** Says whether the finalizer that is starting could only repeat what the user has been told. */
  async skipsFinalizer(): Promise<boolean> {
    const { refusal } = (await this.#attempt.verdict) ?? {};
    const needless = refusal?.reason === "turn_closed" && this.calls.lastText !== undefined && !this.calls.failed;
    this.finalizerSkipped ||= needless;
    return needless;
  }

  end(data: Lifecycle): void {
    if (this.ended) return;
    this.#stop(data);
    this.ended = data;
    if (data.aborted && data.stopReason === "aborted") this.turn.report({ type: "turn.cancelled" });
    if (data.yielded) {
      this.turn.awaitingChildren = this.turn.newId("children");
      this.turn.report({ type: "wait.started", wait: this.turn.awaitingChildren, kind: "child" });
    }
    this.endAttempt();
    this.posts.runEnded();
  }

  /** Reports the end of the latest attempt. A post can show that none follows before the run's end does. */
  endAttempt(retried = false): void {
    const attempt = this.#attempt;
    if (attempt.ending) return;
    const data = this.ended ?? attempt.stopped ?? {};
    // OpenClaw calls a run that said nothing an error, though the model loop stopped cleanly.
    attempt.ending = this.clean && !data.aborted && !data.yielded ? { status: "ok" } : endingOf(data);
    if (retried && !this.clean) attempt.ending.will_retry = true;
    if (this.finalizerSkipped) attempt.ending = { status: "aborted" };
    this.compacting(false);
    this.calls.abandon();

    // An unmarked text is OpenClaw's reply if the run ended on it, or would have but for the plugin.
    const last = this.calls.lastText;
    const { status } = attempt.ending;
    const endedOnIt = status === "ok" && this.calls.replied;
    const failedAfterIt = (status === "error" || status === "timeout") && last?.rewritten;
    const isReply = last?.unmarked && !this.clean && !retried && (endedOnIt || failedAfterIt);
    const meta = isReply && endedOnIt ? OMITTED_FINAL : undefined;
    this.turn.report({ ...attempt.ending, type: "attempt.ended", attempt: attempt.id, meta });
    // A final with the words of an earlier send is not posted: it makes that send the reply.
    if (isReply)
      this.turn.report({ type: "send.started", send: this.turn.newId("post"), final: true, text: last.text });
  }

  #lifecycle(data: Lifecycle): void {
    if (data.phase === "finishing") this.#stop(data);
    else if (data.phase === "end" || data.phase === "error") this.end(data);
    else if (data.phase === "start" && this.#loops++ > 0) this.#nextAttempt(this.#nextPurpose());
  }

  #stop(data: Lifecycle): void {
    const attempt = this.#attempt;
    if (attempt.stopped) return;
    attempt.stopped = data;
    attempt.responses.endCalls();
    const silentHarness = this.harness !== "built-in" && !this.calls.replied;
    if (silentHarness && endingOf(data).status === "ok") attempt.responses.inferStop();
  }

  #tool({ phase, toolCallId, name, args, isError, result }: AgentEvent["data"]): void {
    if (!toolCallId || !name) return;
    if (phase === "start") this.#startCall(toolCallId, name, args);
    else if (phase === "result") this.calls.finished(toolCallId, { isError, details: result?.details });
  }

  /** Codex has no tool events for the message tool. */
  #mirroredCall(row: Row): void {
    const { id, name = "", arguments: args } = blocksOf(row)[0] ?? {};
    if (!id || !isMessageTool(name)) return;
    if (row.role === "assistant") this.#startCall(id, name, args);
    else this.calls.finished(id, row);
  }

  #startCall(id: string, name: string, args: unknown): void {
    if (this.calls.isOpen(id)) return;
    this.calls.started(id, name, args, this.#attempt.responses.place(this.harness === "built-in"));
    this.posts.callStarted();
  }

  #usage(data: AgentEvent["data"]): void {
    if (this.harness !== "codex") return;
    const total = data.outputTokens;
    this.#attempt.responses.counted(data, total === undefined ? undefined : Math.max(total - this.#outputTokens, 0));
    this.#outputTokens = total ?? this.#outputTokens;
  }

  /** Tells a finalizer by what came before it, since the built-in harness does not mark one. */
  #nextPurpose(): Purpose {
    if (this.finalizing) return "finalizer";
    if (!this.calls.any) return "retry";
    return this.harness === "built-in" && this.clean && !this.answer ? "finalizer" : "continue";
  }

  #nextAttempt(purpose: Purpose): Attempt {
    this.endAttempt(true);
    this.ended = undefined;
    return (this.#attempt = this.#startAttempt(purpose));
  }

  #startAttempt(purpose: Purpose, claimed?: string): Attempt {
    const id = claimed ?? this.turn.newId("attempt");
    const attempt: Attempt = { id, purpose, responses: new Responses(this.turn, id) };
    if (claimed) return attempt;
    const start = { type: "attempt.started", attempt: id, purpose, model: this.#model } as const;
    if (purpose === "finalizer" && this.may("duplicates")) attempt.verdict = this.turn.claim(start);
    else this.turn.report(start);
    return attempt;
  }
}

/** No failure is retryable: OpenClaw has used its own retries. */
function endingOf(data: Lifecycle): Ending {
  if (data.yielded) return { status: "yielded" };
  if (data.stopReason === "timeout") return { status: "timeout" };
  if (data.aborted) return { status: data.stopReason === "restart" ? "error" : "aborted" };
  if (data.phase !== "error" && data.error === undefined) return { status: "ok" };
  return { status: "error", error: typeof data.error === "string" ? data.error : undefined };
}
