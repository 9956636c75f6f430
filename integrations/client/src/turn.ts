import { Attempt } from "./attempt.ts";
import { Reporter, type Message, type Post } from "./reporter.ts";
import type { Decision, DecisionKind, EventOf, Purpose } from "./wire.ts";
import type { Verdict } from "./writer.ts";

/** The attempt that each kind of decision asks for. */
export const PURPOSES: Partial<Record<DecisionKind, Purpose>> = {
  finalize: "finalizer",
  continue: "continue",
  retry: "retry",
  follow_up: "follow_up",
};

/** Reports one turn, starts its attempts and carries out its decisions. */
export class TurnHandle extends Reporter {
  /**
   * Reports the turn's main attempt. The signal is the runtime's own way to stop it. If the service refuses the
   * attempt, as it does for a redelivered message, the first `next` gives false.
   */
  startAttempt(model?: string, signal?: AbortSignal): Attempt {
    const attempt = new Attempt(this, "main", signal);
    this.writer.report(this.#started(attempt, model));
    return attempt;
  }

  /**
   * Claims an attempt that runs the turn's message from the top, and waits for the verdict as a send does. It gives
   * undefined for a refusal.
   */
  async claimAttempt(model?: string, signal?: AbortSignal): Promise<Attempt | undefined> {
    const attempt = new Attempt(this, "main", signal);
    const claim = { ...this.#started(attempt, model), input: this.turn };
    return ifGranted(attempt, await this.writer.claim(claim, signal));
  }

  /**
   * Claims the attempt that a `finalize`, `continue`, `retry` or `follow_up` asks for. It gives undefined if the
   * decision no longer stands.
   */
  async resume(decision: Decision, model?: string, signal?: AbortSignal): Promise<Attempt | undefined> {
    const purpose = PURPOSES[decision.kind];
    if (!purpose) throw new TypeError(`a ${decision.kind} decision starts no attempt`);
    const attempt = new Attempt(this, purpose, signal);
    const claim = { ...this.#started(attempt, model), purpose, decision: decision.number };
    const verdict = await this.writer.claimDecision(claim, signal).catch((error: unknown) => {
      this.writer.running.delete(this, attempt.id);
      throw error;
    });
    return ifGranted(attempt, verdict);
  }

  /** Carries out a `deliver`. It waits for its claim, and gives false if that is refused. */
  deliver(decision: Decision, post: Post, signal?: AbortSignal): Promise<boolean> {
    const { text, address, number } = decision;
    return this.#carryOut({ text, address, final: true, decision: number }, post, signal);
  }

  /** Carries out a `fallback` as `deliver` does, with the runtime's own words as the notice. */
  fallback(notice: string, post: Post, signal?: AbortSignal): Promise<boolean> {
    return this.#carryOut({ text: notice, kind: "notice" }, post, signal);
  }

  #started(attempt: Attempt, model: string | undefined): EventOf<"attempt.started"> {
    return this.stamp({ type: "attempt.started", attempt: attempt.id, worker: this.writer.worker, model });
  }

  async #carryOut(message: Message, post: Post, signal: AbortSignal | undefined): Promise<boolean> {
    return (await this.claimAndPost(message, post, { signal, awaitVerdict: true })).granted;
  }
}

function ifGranted(attempt: Attempt, { granted }: Verdict): Attempt | undefined {
  if (granted) return attempt;
  attempt.end(new DOMException("the attempt was refused", "AbortError"));
  return undefined;
}
