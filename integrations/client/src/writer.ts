import type { NodeConnectionOptions } from "@nats-io/transport-node";

import { ClosedError, DroppedError } from "./errors.ts";
import { Heartbeat } from "./heartbeat.ts";
import { Link } from "./link.ts";
import { Reader } from "./query.ts";
import { Queues, type Fate } from "./queue.ts";
import { Running } from "./running.ts";
import { Subjects } from "./subjects.ts";
import { until, within } from "./wait.ts";
import type { Answer, Decision, EventOf, TurnEvent } from "./wire.ts";

export interface WriterOptions {
  /**
   * How to reach NATS. The default is 127.0.0.1:4222. A server may be a URL with `tls://`, `user:password@` or
   * `token@`, or several with commas between.
   */
  nats?: NodeConnectionOptions | undefined;
  /** Turns that this client starts carry the name, and it handles the decisions of turns that carry it. */
  runtime?: string | undefined;
  /** The service's subject prefix, if it is not the default. */
  subjects?: string | undefined;
  /** How long a send waits for a verdict before it goes out without one. The default is 1000. */
  claimTimeoutMs?: number | undefined;
  /** Bounds the bytes that await an answer; 64 MiB by default. From three quarters, new turns are dropped whole. */
  maxBuffered?: number | undefined;
  /** Is given what no caller waits for: a dropped event, a handler's error, the start of an outage. */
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

/** The half of a client that reports events and makes claims. */
export abstract class Writer extends Reader {
  /** @internal */
  readonly running = new Running();
  /** @internal */
  readonly onError: (error: Error) => void;
  protected readonly queues: Queues;
  protected readonly heartbeat: Heartbeat;
  readonly #runtime: string | undefined;
  readonly #claimTimeoutMs: number;

  constructor(options: WriterOptions) {
    const onError = options.onError ?? ((error: Error) => console.warn(`turnkeeper client: ${error.message}`));
    super(new Link(options.nats ?? {}, onError), new Subjects(options.subjects));
    this.onError = onError;
    this.#runtime = options.runtime;
    this.#claimTimeoutMs = options.claimTimeoutMs ?? 1000;
    this.heartbeat = new Heartbeat(this.link, this.subjects.heartbeat());
    this.queues = new Queues({
      link: this.link,
      subjects: this.subjects,
      maxBuffered: options.maxBuffered ?? 64 << 20,
      onDecisions: (decisions) => decisions.forEach((decision) => this.receive(decision)),
    });
  }

  /** This client's id. It sends heartbeats from the first event that names it as `worker`. */
  get worker(): string {
    return this.heartbeat.worker;
  }

  /**
   * Whether the service is known to be out of reach, so that nothing waits for it. A pause of this process looks like
   * an outage but is none, and another worker may have taken over meanwhile: after one, claims wait again.
   */
  get offline(): boolean {
    return this.queues.outage && !this.#justWoke;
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
    const waiting = Promise.all([events].flat().map((event) => this.push(event)));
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
   * Asks whether to make a send, or start an attempt, that the runtime would make anyway. With no verdict in time, or
   * in a known outage, it is granted, so Turnkeeper never causes silence. It never rejects. Report the end afterwards.
   */
  async claim(event: Claim, signal?: AbortSignal): Promise<Verdict> {
    const fate = await this.#briefly(event.session, this.#pushAndTell(event), signal);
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

  /** Waits, as long as a claim does, for the answers to a session's events so far. It says whether they came. */
  async catchUp(session: string, signal?: AbortSignal): Promise<boolean> {
    const answered = this.queues.flush(session).then(() => true);
    return (await this.#briefly(session, answered, signal)) ?? false;
  }

  /** Waits until every event reported before the call is stored or dropped. */
  flush(signal?: AbortSignal): Promise<void> {
    return until(this.queues.flush(), signal);
  }

  /** Takes a decision that an answer carried. */
  protected abstract receive(decision: Decision): void;

  protected push(event: TurnEvent): Promise<Fate> {
    if ("worker" in event && event.worker === this.worker) this.heartbeat.start();
    const named = event.type === "turn.started" && !event.runtime ? { ...event, runtime: this.#runtime } : event;
    return this.queues.push(named);
  }

  /** Waits for an answer until the claim timeout, or until it is known that none is coming. */
  async #briefly<T>(session: string, answer: Promise<T>, signal: AbortSignal | undefined): Promise<T | undefined> {
    const deadline = performance.now() + this.#claimTimeoutMs;
    const { answers } = this.queues;
    while (this.#justWoke || !(this.queues.outage || this.queues.isLate(session))) {
      const { changed } = this.link;
      const result = await within(Math.max(deadline - performance.now(), 0), answer, signal, changed);
      if (result !== undefined || signal?.aborted || this.link.closed.aborted) return result;
      if (changed.aborted) continue;
      this.queues.waitedInVain(session, answers);
      break;
    }
    return undefined;
  }

  get #justWoke(): boolean {
    return this.heartbeat.wokeWithin(this.#claimTimeoutMs);
  }

  /** A shed turn is told of once, at its start. */
  async #pushAndTell(event: TurnEvent): Promise<Fate> {
    const quiet = this.queues.isShed(event);
    const closed = this.link.closed.aborted;
    const fate = await this.push(event);
    // What close drops, it reports itself.
    if (!quiet && (closed || !(fate instanceof DroppedError && fate.cause instanceof ClosedError))) this.#tell(fate);
    return fate;
  }

  #tell(fate: Fate): void {
    if (fate instanceof DroppedError) this.onError(fate);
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
