import { StoppedError } from "./errors.ts";
import { keyOf } from "./text.ts";
import type { Decision, Key, TurnEvent } from "./wire.ts";

export function stopsAttempt(decision: Decision): boolean {
  return decision.kind === "release" || decision.kind === "cancel";
}

/** The attempts that this client reports and has yet to see stopped, each with its controller if it has one. */
export class Running {
  readonly #attempts = new Map<string, AbortController | undefined>();

  add(key: Key, attempt: string, controller?: AbortController): void {
    const id = keyOf(key.session, key.turn, attempt);
    this.#attempts.set(id, this.#attempts.get(id) ?? controller);
  }

  delete(key: Key, attempt: string): void {
    this.#attempts.delete(keyOf(key.session, key.turn, attempt));
  }

  /** Tools and sends can finish after their attempt, so they do not show that it runs. */
  observe(event: TurnEvent): void {
    switch (event.type) {
      case "attempt.started":
      case "response.started":
      case "response.ended":
      case "tool.started":
        this.add(event, event.attempt);
        break;
      case "attempt.ended":
        this.delete(event, event.attempt);
    }
  }

  /** Stops the attempt that a decision names, and says whether it ran here. */
  stop(decision: Decision): boolean {
    const id = keyOf(decision.session, decision.turn, decision.attempt);
    this.#attempts.get(id)?.abort(new StoppedError(decision));
    return this.#attempts.delete(id);
  }
}
