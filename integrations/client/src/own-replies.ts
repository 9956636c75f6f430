import { recent } from "./recent.ts";
import { keyOf } from "./text.ts";
import type { Decision, Key } from "./wire.ts";

/** The worker that caused a reply may go ahead with no verdict only if it begins this soon after the reply is due. */
const OWN_FOR_MS = 3000;

export function asksForReply({ kind }: Decision): boolean {
  return kind === "deliver" || kind === "fallback";
}

/** Each turn's latest `deliver` or `fallback` that came in the answer to this client's events, and so to no other's. */
export class OwnReplies {
  readonly #latest = recent<{ number: number; overtaken: boolean }>();

  /** Takes an answer's decisions, and the session's events that are still unanswered. */
  note(decisions: Decision[], unanswered: readonly { about: Key }[]): void {
    for (const { session, turn, number } of decisions.filter(asksForReply)) {
      const overtaken = unanswered.some(({ about }) => about.turn === turn);
      this.#latest.set(keyOf(session, turn), { number, overtaken });
    }
  }

  /** Notes a further event of a turn, which may withdraw its reply. */
  overtake({ session, turn }: Key): void {
    const reply = this.#latest.peek(keyOf(session, turn));
    if (reply) reply.overtaken = true;
  }

  has({ session, turn, number }: Decision): boolean {
    return this.#latest.peek(keyOf(session, turn))?.number === number;
  }

  /** Whether a bot may carry the decision out with no verdict. */
  mayGoAhead(decision: Decision): boolean {
    const { session, turn, time, after = time } = decision;
    const fresh = Date.now() - Math.max(Date.parse(time), Date.parse(after)) < OWN_FOR_MS;
    return fresh && this.has(decision) && !this.#latest.peek(keyOf(session, turn))?.overtaken;
  }
}
