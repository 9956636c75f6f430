import type { NodeConnectionOptions } from "@nats-io/transport-node";

import { Dispatcher, type Handlers } from "./dispatch.ts";
import { asError, ClosedError, DroppedError } from "./errors.ts";
import { Link } from "./link.ts";
import { Reader } from "./query.ts";
import { Queues, type Fate } from "./queue.ts";
import { Running, stopsAttempt } from "./running.ts";
import { escapeToken, Subjects } from "./subjects.ts";
import { TurnHandle, type EventOf } from "./turn.ts";
import { pause, shared, until, within } from "./wait.ts";
import { DEFAULT_RUNTIME, type Answer, type Decision, type Key, type TurnEvent } from "./wire.ts";

export interface Options {
  /** How to reach NATS. The default is 127.0.0.1:4222. */
  nats?: NodeConnectionOptions | undefined;
  /** Turns that this client starts carry the name, and it handles the decisions of turns that carry it. */
  runtime?: string | undefined;
  /** The service's subject prefix, if it is not the default. */
  subjects?: string | undefined;
  /**
   * For a runtime whose turns each live in one process. The client then shares no queue group: it handles every
   * decision of the turns for which this is true, and no others.
   */
  owns?: ((key: Key) => boolean) | undefined;
  /** How long a send waits for a verdict before it goes out without one. The default is 1000. */
  claimTimeoutMs?: number | undefined;
  /** Bounds the bytes that await an answer; 64 MiB by default. From three quarters, new turns are dropped whole. */
  maxBuffered?: number | undefined;
  /** The time between reads of the pending decisions. The default is 5000. */
  sweepEveryMs?: number | undefined;
  /** Hears of what no caller waits for: a dropped event, a handler's error, the start of an outage. */
  onError?: ((error: Error) => void) | undefined;
}

/** The answer to a claim. */
export interface Verdict {
  /** Whether the runtime should go ahead. */
  granted: boolean;
  /** True if it should do so because the service gave no verdict. */
  unjudged: boolean;
  /** The `suppress` or `cancel` that says why it should not. */
  refusal?: Decision;
}

type Claim = EventOf<"send.started" | "attempt.started">;

/** One runtime's link to Turnkeeper. It connects in the background, so the service need not be up yet. */
export class Client extends Reader {
  readonly #options: Options;
  readonly #onError: (error: Error) => void;
  readonly #queues: Queues;
  readonly #running = new Running();
  readonly #listening = shared();
  #dispatcher: Dispatcher | undefined;

  constructor(options: Options = {}) {
    const onError = options.onError ?? ((error: Error) => console.warn(`turnkeeper client: ${error.message}`));
    super(new Link(options.nats ?? {}, onError), new Subjects(options.subjects));
    this.#options = options;
    this.#onError = onError;
    this.#queues = new Queues({
      link: this.link,
      subjects: this.subjects,
      maxBuffered: options.maxBuffered ?? 64 << 20,
      onDecisions: (decisions) => decisions.forEach((decision) => this.#receive(decision)),
    });
  }

  get #claimTimeoutMs(): number {
    return this.#options.claimTimeoutMs ?? 1000;
  }

  /** Reports a turn's start. Use the input's message id as the turn, so that a redelivered message finds it. */
  startTurn(start: Omit<EventOf<"turn.started">, "type">): TurnHandle {
    const turn = this.turn(start);
    turn.report({ ...start, type: "turn.started" });
    return turn;
  }

  /** Returns the handle of a turn that has started. */
  turn(key: Key): TurnHandle {
    return new TurnHandle(key, {
      client: this,
      running: this.#running,
      caughtUp: async (signal) => {
        if (!this.link.down) await within(this.#claimTimeoutMs, this.#queues.flush(key.session), signal);
      },
    });
  }

  /** Queues events and returns at once. One that is dropped goes to `onError`, and the rest are sent. */
  report(...events: TurnEvent[]): void {
    for (const event of events) void this.#pushAndTell(event);
  }

  /**
   * Reports events and waits until they are on disk. The answer is that of the requests which carried them, so it can
   * also cover events queued beside them. If some are dropped the others are stored, and it throws a `DroppedError`,
   * or an `AggregateError` of them. If the signal fires first, the events stay queued.
   */
  async submit(events: TurnEvent | TurnEvent[], signal?: AbortSignal): Promise<Answer> {
    const waiting = Promise.all([events].flat().map((event) => this.#push(event)));
    const fates = await until(waiting, signal).catch((error: unknown) => {
      void waiting.then((late) => late.forEach((fate) => this.#tell(fate)));
      throw error;
    });
    const dropped = fates.filter((fate) => fate instanceof DroppedError);
    if (dropped[0]) throw dropped.length === 1 ? dropped[0] : new AggregateError(dropped, dropped[0].message);
    const answers = [...new Set(fates as Answer[])];
    return {
      decisions: answers.flatMap((answer) => answer.decisions),
      granted: answers.flatMap((answer) => answer.granted),
      warnings: answers.flatMap((answer) => answer.warnings ?? []),
    };
  }

  /**
   * Asks whether to make a send that the runtime would make anyway. With no verdict in time, or no connection, the
   * send is granted, so Turnkeeper never causes silence. It never rejects. Report the `send.finished` afterwards.
   */
  async claim(event: EventOf<"send.started">, signal?: AbortSignal): Promise<Verdict> {
    const waiting = this.#pushAndTell(event);
    const fate = this.link.down ? undefined : await within(this.#claimTimeoutMs, waiting, signal);
    return !fate || fate instanceof DroppedError ? { granted: true, unjudged: true } : verdictOn(event, fate);
  }

  /**
   * Asks whether this worker is the one to carry out a decision. It waits for the verdict, so Turnkeeper never causes
   * a duplicate. If the signal fires first the claim may yet be granted, so it is reported as failed.
   */
  async claimDecision(event: Claim, signal?: AbortSignal): Promise<Verdict> {
    try {
      return verdictOn(event, await this.submit(event, signal));
    } catch (error) {
      if (!(error instanceof DroppedError)) this.report(abandoned(event));
      throw error;
    }
  }

  /** Waits until every event reported before the call is stored or dropped. */
  flush(signal?: AbortSignal): Promise<void> {
    return until(this.#queues.flush(), signal);
  }

  /** Starts to carry out the runtime's decisions, beginning with those already pending. Call it once, first. */
  handle(handlers: Handlers): void {
    this.link.closed.throwIfAborted();
    if (this.#dispatcher) throw new Error("the client has its handlers already");
    this.#dispatcher = new Dispatcher({
      wants: (kind) => handlers[kind] !== undefined,
      handle: (decision) => handlers[decision.kind]?.(this.turn(decision), decision, this.link.closed),
      stillPending: (decision) => this.#stillPending(decision),
      onError: this.#onError,
      listening: this.#listening.signal,
    });
    // The queue group hands each decision to one worker, which need not be the one that runs the attempt. So every
    // worker also looks at all of them for a release or a cancel of its own.
    const { owns } = this.#options;
    this.#subscribe(undefined, (decision) => owns !== undefined || stopsAttempt(decision));
    if (!owns) this.#subscribe(escapeToken(this.#runtime), (decision) => !stopsAttempt(decision));
    void this.#sweep();
  }

  /**
   * Stops listening, waits until every event is answered and every handler has returned, and disconnects. If the signal
   * fires first it drops what is left and says so. A handler must not await it.
   */
  async close(signal: AbortSignal = AbortSignal.timeout(10_000)): Promise<void> {
    this.#listening.abort();
    this.link.unsubscribe();
    try {
      while (this.#queues.size > 0 || this.#dispatcher?.busy) {
        await until(Promise.all([this.#queues.flush(), this.#dispatcher?.settled()]), signal);
      }
    } catch (cause) {
      throw new Error(`closed with work left and ${this.#queues.size} events unanswered`, { cause });
    } finally {
      await this.link.close();
    }
  }

  get #runtime(): string {
    return this.#options.runtime || DEFAULT_RUNTIME;
  }

  #push(event: TurnEvent): Promise<Fate> {
    if (this.#dispatcher) this.#running.observe(event);
    const named =
      event.type === "turn.started" && !event.runtime ? { ...event, runtime: this.#options.runtime } : event;
    return this.#queues.push(named);
  }

  /** A shed turn is told of once, at its start. */
  async #pushAndTell(event: TurnEvent): Promise<Fate> {
    const quiet = this.#queues.isShed(event);
    const closed = this.link.closed.aborted;
    const fate = await this.#push(event);
    // What close drops, it reports itself.
    if (!quiet && (closed || !(fate instanceof DroppedError && fate.cause instanceof ClosedError))) this.#tell(fate);
    return fate;
  }

  #tell(fate: Fate): void {
    if (fate instanceof DroppedError) this.#onError(fate);
  }

  #receive(decision: Decision): void {
    const ours = !stopsAttempt(decision) || this.#running.stop(decision);
    if (this.#options.owns?.(decision) ?? ours) this.#dispatcher?.receive(decision);
  }

  #subscribe(queue: string | undefined, wanted: (decision: Decision) => boolean): void {
    this.link.subscribe(this.subjects.decisions(this.#runtime), queue, (message) => {
      try {
        const decision = message.json<Decision>();
        if (wanted(decision)) this.#receive(decision);
      } catch (cause) {
        this.#onError(new Error(`read a decision on ${message.subject}: ${asError(cause).message}`, { cause }));
      }
    });
  }

  /** Finds the decisions that an outage or a restart of the service kept from arriving. */
  async #sweep(): Promise<void> {
    const { signal } = this.#listening;
    const read = async () => {
      for await (const decision of this.pending({ runtime: this.#options.runtime })) {
        // A query that names no runtime lists them all.
        if (!signal.aborted && (decision.runtime ?? DEFAULT_RUNTIME) === this.#runtime) this.#receive(decision);
      }
    };
    while (!signal.aborted) {
      const { changed } = this.link;
      await this.link.persist(read, signal).catch((cause: unknown) => {
        if (!signal.aborted)
          this.#onError(new Error(`read the pending decisions: ${asError(cause).message}`, { cause }));
      });
      await pause(this.#options.sweepEveryMs ?? 5000, changed, signal);
    }
  }

  /** A decision may have been withdrawn on its way here, even by an event of ours that is still queued. */
  async #stillPending(decision: Decision): Promise<boolean> {
    await this.#queues.flush(decision.session);
    const turn = await this.link.persist(() => this.get(decision));
    return turn.decisions.some((now) => now.number === decision.number && now.pending);
  }
}

/** Looks for a refusal first: a granted id alone could be that of another claim in the same request. */
function verdictOn(claim: Claim, answer: Answer): Verdict {
  const send = claim.type === "send.started" ? claim.send : undefined;
  const kind = send === undefined ? "cancel" : "suppress";
  const refusal = answer.decisions.find(
    (d) => d.kind === kind && d.turn === claim.turn && d.attempt === claim.attempt && d.send === send,
  );
  if (refusal) return { granted: false, unjudged: false, refusal };
  return { granted: answer.granted.includes(send ?? claim.attempt ?? ""), unjudged: false };
}

function abandoned(claim: Claim): TurnEvent {
  const common = { session: claim.session, turn: claim.turn, retryable: true };
  if (claim.type === "send.started") {
    return { ...common, type: "send.finished", attempt: claim.attempt, send: claim.send, status: "failed" };
  }
  const error = "the worker gave up waiting for its claim";
  return { ...common, type: "attempt.ended", attempt: claim.attempt, status: "error", error };
}
