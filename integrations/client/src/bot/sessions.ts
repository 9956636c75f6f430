import { recent } from "../recent.ts";
import type { TurnHandle } from "../turn.ts";
import { shared } from "../wait.ts";
import type { Key, Mode } from "../wire.ts";
import { Outbox } from "./outbox.ts";
import type { Channel } from "./channel.ts";
import type { Incoming } from "./run.ts";

/** How many of a session's idle turns are kept, to know a redelivery in an outage and to have a retry's text. */
const IDLE_TURNS = 16;

/** What this worker knows of a turn. */
export class LocalTurn {
  readonly handle: TurnHandle;
  readonly outbox: Outbox;
  readonly message: Incoming;
  readonly mode: Mode;
  /** Steers that no attempt has taken, and the ids of all that have joined. */
  readonly steers = new Map<string, Incoming>();
  readonly inputs = new Set<string>();
  /** Fires at a Stop. */
  readonly stopping = shared();
  /** The attempts that are being claimed or run here. */
  attempts = 0;
  /** Set until the turn's first attempt has ended. */
  handling: Promise<unknown> | undefined;

  constructor(handle: TurnHandle, channel: Channel, message: Incoming, mode: Mode) {
    this.handle = handle;
    this.outbox = new Outbox(handle, channel, message.address);
    this.message = message;
    this.mode = mode;
  }

  get busy(): boolean {
    return this.attempts > 0 || this.handling !== undefined;
  }
}

/** The turns that this worker has lately worked on, by session. */
export class Sessions {
  readonly #turns = recent<LocalTurn[]>();

  /** Gives a session's turns, oldest first. */
  of(session: string): LocalTurn[] {
    return this.#turns.get(session) ?? [];
  }

  find({ session, turn }: Key): LocalTurn | undefined {
    return this.of(session).find(({ handle }) => handle.turn === turn);
  }

  add(turn: LocalTurn): LocalTurn {
    const { session } = turn.handle;
    const kept = this.of(session).filter((old, i, all) => old.busy || i >= all.length - IDLE_TURNS);
    this.#turns.set(session, [...kept, turn]);
    return turn;
  }

  all(): LocalTurn[] {
    return [...this.#turns.values()].flat();
  }
}
