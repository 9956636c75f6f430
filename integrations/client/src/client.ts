import { Dispatcher, type Handlers } from "./dispatch.ts";
import { asError } from "./errors.ts";
import { asksForReply } from "./own-replies.ts";
import type { Fate } from "./queue.ts";
import { stopsAttempt } from "./running.ts";
import { escapeToken } from "./subjects.ts";
import { TurnHandle } from "./turn.ts";
import { pause, shared, until } from "./wait.ts";
import { DEFAULT_RUNTIME, type Decision, type EventOf, type Key, type TurnEvent } from "./wire.ts";
import { Writer, type WriterOptions } from "./writer.ts";

export interface Options extends WriterOptions {
  /**
   * For a runtime whose turns each live in one process. The client then shares no queue group: it handles every
   * decision of the turns for which this is true, and no others.
   */
  owns?: ((key: Key) => boolean) | undefined;
  /** The time between reads of the pending decisions. The default is 5000. */
  sweepEveryMs?: number | undefined;
}

/**
 * A bot leaves a reply that it did not cause alone until it has seen it pending so many times, a pause apart. Counting
 * answers makes that head start last through an outage, and through the reconnects after it.
 */
const HEAD_START_CHECKS = 11;
const HEAD_START_PAUSE_MS = 500;

/** One runtime's link to Turnkeeper. It connects in the background, so the service need not be up yet. */
export class Client extends Writer {
  /**
   * True for a bot's client.
   * @internal
   */
  ofBot = false;
  readonly #options: Options;
  readonly #listening = shared();
  #dispatcher: Dispatcher | undefined;

  /** Throws if a server's URL is malformed. */
  constructor(options: Options = {}) {
    super(options);
    this.#options = options;
  }

  /** Reports a turn's start. Use the input's message id as the turn, so that a redelivered message finds it. */
  startTurn(start: Omit<EventOf<"turn.started">, "type">): TurnHandle {
    const turn = this.turn(start);
    turn.report({ ...start, type: "turn.started" });
    return turn;
  }

  /** Returns the handle of a turn that has started. */
  turn(key: Key): TurnHandle {
    return new TurnHandle(key, this);
  }

  /** Starts to carry out the runtime's decisions, beginning with those already pending. Call it once, first. */
  handle(handlers: Handlers): void {
    this.link.closed.throwIfAborted();
    if (this.#dispatcher) throw new Error("the client has its handlers already");
    this.#dispatcher = new Dispatcher({
      wants: (kind) => handlers[kind] !== undefined,
      handle: (decision) => handlers[decision.kind]?.(this.turn(decision), decision, this.link.closed),
      stillPending: (decision) =>
        this.ofBot && asksForReply(decision) ? this.#botMayClaim(decision) : this.#stillPending(decision),
      onError: this.onError,
      listening: this.#listening.signal,
    });
    // The queue group hands each decision to one worker, which need not be the one that runs the attempt. So every
    // worker also looks at all of them for a release or a cancel of its own.
    const { owns } = this.#options;
    this.#subscribe(undefined, (decision) => owns !== undefined || stopsAttempt(decision));
    if (!owns) this.#subscribe(escapeToken(this.#runtime), (decision) => !stopsAttempt(decision));
    void this.#sweep();
  }

  /** Waits until every event is answered and every handler has returned. A handler must not await it. */
  async drain(signal?: AbortSignal): Promise<void> {
    while (this.queues.size > 0 || this.#dispatcher?.busy) {
      await until(Promise.all([this.queues.flush(), this.#dispatcher?.idle()]), signal);
    }
  }

  /**
   * Stops listening, waits until every event is answered and every handler has returned, and disconnects. If the signal
   * fires first it drops what is left and says so. A handler must not await it.
   */
  async close(signal: AbortSignal = AbortSignal.timeout(10_000)): Promise<void> {
    this.#listening.abort();
    this.link.unsubscribe();
    try {
      await this.drain(signal);
    } catch (cause) {
      throw new Error(`closed with work left and ${this.queues.size} events unanswered`, { cause });
    } finally {
      await this.heartbeat.leave();
      await this.link.close();
    }
  }

  /**
   * Whether a bot may carry the decision out with no verdict, should none come in time.
   * @internal
   */
  mayGoAhead(decision: Decision): boolean {
    return this.queues.ownReplies.mayGoAhead(decision);
  }

  get #runtime(): string {
    return this.#options.runtime || DEFAULT_RUNTIME;
  }

  protected override push(event: TurnEvent): Promise<Fate> {
    if (this.#dispatcher) this.running.observe(event);
    return super.push(event);
  }

  protected override receive(decision: Decision): void {
    const ours = !stopsAttempt(decision) || this.running.stop(decision);
    if (this.#options.owns?.(decision) ?? ours) this.#dispatcher?.receive(decision);
  }

  #subscribe(queue: string | undefined, wanted: (decision: Decision) => boolean): void {
    this.link.subscribe(this.subjects.decisions(this.#runtime), queue, (message) => {
      try {
        const decision = message.json<Decision>();
        if (wanted(decision)) this.receive(decision);
      } catch (cause) {
        this.onError(new Error(`read a decision on ${message.subject}: ${asError(cause).message}`, { cause }));
      }
    });
  }

  /** Finds the decisions that an outage or a restart of the service kept from arriving. */
  async #sweep(): Promise<void> {
    const { signal } = this.#listening;
    const read = async () => {
      for await (const decision of this.pending({ runtime: this.#options.runtime })) {
        // A query that names no runtime lists them all.
        if (!signal.aborted && (decision.runtime ?? DEFAULT_RUNTIME) === this.#runtime) this.receive(decision);
      }
    };
    while (!signal.aborted) {
      const { changed } = this.link;
      await this.link.persist(read, signal).catch((cause: unknown) => {
        if (!signal.aborted)
          this.onError(new Error(`read the pending decisions: ${asError(cause).message}`, { cause }));
      });
      await pause(this.#options.sweepEveryMs ?? 5000, changed, signal);
    }
  }

  /** Waits until it is for this worker's bot to claim a reply, and says whether that still stands. */
  async #botMayClaim(decision: Decision): Promise<boolean> {
    const { ownReplies } = this.queues;
    // The live message can beat the answer.
    if (!ownReplies.has(decision)) await this.queues.flush(decision.session);
    if (ownReplies.mayGoAhead(decision)) return true;
    for (let checks = 1; await this.#stillPending(decision); checks++) {
      if (ownReplies.has(decision) || checks === HEAD_START_CHECKS) return true;
      await pause(HEAD_START_PAUSE_MS, this.link.closed);
    }
    return false;
  }

  /** A decision may have been withdrawn on its way here, even by an event of ours that is still queued. */
  async #stillPending(decision: Decision): Promise<boolean> {
    await this.queues.flush(decision.session);
    const turn = await this.link.persist(() => this.get(decision));
    return turn.decisions.some((now) => now.number === decision.number && now.pending);
  }
}
