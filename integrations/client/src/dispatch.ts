import { asError, describe } from "./errors.ts";
import { recent } from "./recent.ts";
import { keyOf } from "./text.ts";
import { PURPOSES, type TurnHandle } from "./turn.ts";
import { pause } from "./wait.ts";
import type { Decision, DecisionKind } from "./wire.ts";

/**
 * Carries out one decision. If it throws, the decision is handled again for as long as it stays pending. The signal
 * fires when the client has closed.
 */
export type Handler = (turn: TurnHandle, decision: Decision, signal: AbortSignal) => unknown;

/**
 * A handler for each kind of decision that the runtime acts on. One turn's handlers run one at a time, in order,
 * except that later ones do not wait for `finalize`, `continue`, `retry` and `follow_up`, which call the model.
 */
export type Handlers = Partial<Record<DecisionKind, Handler>>;

export interface DispatchOptions {
  wants: (kind: DecisionKind) => boolean;
  handle: (decision: Decision) => unknown;
  stillPending: (decision: Decision) => Promise<boolean>;
  onError: (error: Error) => void;
  /** Ends the wait for decisions that are not yet due. They stay pending for the next worker. */
  listening: AbortSignal;
}

/** These set no work going, so they need no second look before their handler. */
const UNCHECKED: readonly DecisionKind[] = ["release", "cancel", "suppress", "alert", "close"];

/** Hands decisions to handlers: once each, and in order within a turn. */
export class Dispatcher {
  readonly #options: DispatchOptions;
  readonly #seen = recent();
  readonly #lanes = new Map<string, Decision[]>();
  readonly #work = new Set<Promise<void>>();

  constructor(options: DispatchOptions) {
    this.#options = options;
  }

  get busy(): boolean {
    return this.#work.size > 0;
  }

  /** Resolves once the handlers at work now have returned. */
  async idle(): Promise<void> {
    await Promise.all(this.#work);
  }

  /** Takes a decision from any source, perhaps not for the first time. */
  receive(decision: Decision): void {
    if (!this.#options.wants(decision.kind) || this.#seen.get(idOf(decision))) return;
    this.#seen.set(idOf(decision), true);
    if (decision.after === undefined) {
      this.#enter(decision);
      return;
    }
    // The service's clock set the time. Ours may be behind, but the delay is no longer for that.
    const delay = Date.parse(decision.after) - Math.max(Date.now(), Date.parse(decision.time));
    const { listening } = this.#options;
    void pause(Math.max(delay, 0), listening).then(() => {
      if (!listening.aborted) this.#enter(decision);
    });
  }

  #enter(decision: Decision): void {
    const key = keyOf(decision.session, decision.turn);
    const lane = this.#lanes.get(key);
    if (lane) {
      lane.push(decision);
      lane.sort((a, b) => a.number - b.number);
    } else {
      const started = [decision];
      this.#lanes.set(key, started);
      this.#track(Promise.resolve().then(() => this.#runLane(key, started)));
    }
  }

  async #runLane(key: string, lane: Decision[]): Promise<void> {
    for (let decision = lane.shift(); decision; decision = lane.shift()) {
      try {
        if (!UNCHECKED.includes(decision.kind) && !(await this.#options.stillPending(decision))) continue;
        if (PURPOSES[decision.kind]) this.#track(this.#handle(decision));
        else await this.#handle(decision);
      } catch (error) {
        this.#failed(decision, error);
      }
    }
    this.#lanes.delete(key);
  }

  async #handle(decision: Decision): Promise<void> {
    try {
      await this.#options.handle(decision);
    } catch (error) {
      this.#failed(decision, error);
    }
  }

  /** Lets the next sweep find the decision again. */
  #failed(decision: Decision, cause: unknown): void {
    const action = `handle ${decision.kind}:${decision.reason} of ${describe(decision)}`;
    this.#options.onError(new Error(`${action}: ${asError(cause).message}`, { cause }));
    if (decision.pending) this.#seen.delete(idOf(decision));
  }

  #track(work: Promise<void>): void {
    const tracked = work.finally(() => this.#work.delete(tracked));
    this.#work.add(tracked);
  }
}

function idOf(decision: Decision): string {
  return decision.id ?? keyOf(decision.session, decision.turn, String(decision.number));
}
