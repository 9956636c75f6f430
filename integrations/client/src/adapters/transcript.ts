import type { Store } from "../store.ts";

interface SavedTurn<M> {
  id: string;
  messages: M[];
}

/** One turn's part of a session's transcript, with the turns before it. */
export class Transcript<M> {
  /** The other turns' messages, oldest first. */
  readonly history: M[];
  /** This turn's messages, from its input on. */
  messages: M[];
  readonly #write: (messages: M[]) => Promise<void>;
  #saved: M[] = [];
  #saving: Promise<unknown> = Promise.resolve();

  private constructor(turns: SavedTurn<M>[], id: string, write: (messages: M[]) => Promise<void>) {
    this.history = turns.flatMap((turn) => (turn.id === id ? [] : turn.messages));
    this.messages = turns.find((turn) => turn.id === id)?.messages ?? [];
    this.#write = write;
  }

  /** Reads a session. Saving it keeps the latest `keep` turns before this one. */
  static async load<M>(store: Store, session: string, id: string, keep: number): Promise<Transcript<M>> {
    const read = async () => JSON.parse((await store.get(session)) ?? "[]") as SavedTurn<M>[];
    const others = (turns: SavedTurn<M>[]) => (keep > 0 ? turns.filter((turn) => turn.id !== id).slice(-keep) : []);
    const turns = await read();
    return new Transcript([...others(turns), ...turns.filter((turn) => turn.id === id)], id, async (messages) => {
      // Another worker may have saved a turn of its own meanwhile.
      await store.set(session, JSON.stringify([...others(await read()), { id, messages }]));
    });
  }

  /** Adds a last message to what was last saved, for a turn that was cut short. */
  end(last: M): Promise<void> {
    this.messages = [...this.#saved, last];
    return this.save();
  }

  /** Saves the turn's messages, and after them any that stand only until the next save. */
  save(...provisional: M[]): Promise<void> {
    const messages = (this.#saved = [...this.messages, ...provisional]);
    const saving = this.#saving.then(() => this.#write(messages));
    this.#saving = saving.catch(() => undefined);
    return saving;
  }
}
