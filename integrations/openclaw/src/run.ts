import { clip, MAX_ID_BYTES, type EventOf, type Purpose } from "@turnkeeper/client";

import { Calls } from "./calls.ts";
import type { AgentEvent, Lifecycle, Row } from "./host.ts";
import { Posts } from "./posts.ts";
import { asResponse } from "./response.ts";
import type { Turn } from "./turn.ts";

const ACTIVITY_EVERY_MS = 5000;

/** Reports one OpenClaw run as attempts of its turn. */
export class Run {
  readonly turn: Turn;
  readonly calls: Calls;
  readonly posts: Posts;
  #attempt: string;
  #model: string | undefined;
  /** How the model loop last stopped. The attempt is ended only once it is known whether another follows. */
  #stopped: Lifecycle | undefined;
  #loops = 0;
  #ended = false;
  #compaction: string | undefined;

  /** `first` is the purpose of the run's first attempt, or that attempt if it has been claimed already. */
  constructor(turn: Turn, first: Purpose | { id: string }, model?: string) {
    this.turn = turn;
    this.calls = new Calls(turn, () => this.#attempt, typeof first !== "string");
    this.posts = new Posts(turn);
    this.#model = model && clip(model, MAX_ID_BYTES);
    this.#attempt = typeof first === "string" ? this.#startAttempt(first) : first.id;
    turn.closingText = undefined;
    turn.running++;
  }

  event({ stream, data }: AgentEvent): void {
    if (stream === "tool" && data.phase === "start") this.calls.started(data);
    else if (stream === "tool" && data.phase === "result") this.calls.finished(data);
    else if (stream === "lifecycle") this.#lifecycle(data);
    else if (stream === "compaction") this.#compacting(data.phase);
    else if (!this.#ended && Date.now() - this.turn.updated >= ACTIVITY_EVERY_MS)
      this.turn.report({ type: "activity" });
  }

  row(row: Row): void {
    const response = asResponse(row);
    if (!response) return;
    this.turn.closingText = response.stop === "stop" || response.stop === "length" ? response.text : undefined;
    this.turn.hadCalls ||= response.calls > 0;
    this.posts.responded();
    this.turn.report({
      ...response,
      type: "response.ended",
      attempt: this.#attempt,
      response: this.turn.newId("response"),
    });
  }

  end(data: Lifecycle): void {
    if (this.#ended) return;
    this.#ended = true;
    this.turn.running--;
    this.calls.abandon();
    if (data.aborted && data.stopReason === "aborted") this.turn.report({ type: "turn.cancelled" });
    if (data.yielded) {
      this.turn.awaitingChildren = this.turn.newId("children");
      this.turn.report({ type: "wait.started", wait: this.turn.awaitingChildren, kind: "child" });
    }
    // OpenClaw calls a run that said nothing an error, though the model loop stopped cleanly.
    const clean = this.turn.closingText !== undefined && !data.aborted && !data.yielded;
    const ending = clean ? { status: "ok" as const } : endingOf(data);
    this.turn.report({ ...ending, type: "attempt.ended", attempt: this.#attempt });
    this.posts.runEnded();
  }

  #lifecycle(data: Lifecycle): void {
    if (data.phase === "finishing") this.#stopped = data;
    else if (data.phase === "end" || data.phase === "error") this.end(data);
    else if (data.phase === "start" && this.#loops++ > 0) this.#nextAttempt();
  }

  #nextAttempt(): void {
    if (this.#ended) {
      this.#ended = false;
      this.turn.running++;
    } else {
      const clean = this.turn.closingText !== undefined;
      const ending = clean ? { status: "ok" as const } : { ...endingOf(this.#stopped ?? {}), will_retry: true };
      this.turn.report({ ...ending, type: "attempt.ended", attempt: this.#attempt });
    }
    this.#attempt = this.#startAttempt(this.turn.nextPurpose);
  }

  #startAttempt(purpose: Purpose): string {
    const attempt = this.turn.newId("attempt");
    this.turn.report({ type: "attempt.started", attempt, purpose, model: this.#model });
    this.turn.closingText = this.#stopped = undefined;
    this.turn.finalizing = purpose === "finalizer";
    return attempt;
  }

  #compacting(phase: string | undefined): void {
    if (phase === "start") {
      this.#compaction ??= this.turn.newId("compaction");
      this.turn.report({ type: "wait.started", wait: this.#compaction, kind: "compaction" });
    } else if (phase === "end" && this.#compaction) {
      this.turn.report({ type: "wait.ended", wait: this.#compaction });
      this.#compaction = undefined;
    }
  }
}

/** No failure is retryable: OpenClaw has used its own retries. */
function endingOf(data: Lifecycle): Pick<EventOf<"attempt.ended">, "status" | "error"> {
  if (data.yielded) return { status: "yielded" };
  if (data.stopReason === "timeout") return { status: "timeout" };
  if (data.aborted) return { status: data.stopReason === "restart" ? "error" : "aborted" };
  if (data.phase !== "error" && data.error === undefined) return { status: "ok" };
  return { status: "error", error: typeof data.error === "string" ? data.error : undefined };
}
