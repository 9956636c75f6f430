import type { Attempt } from "../attempt.ts";
import { Client, type Options } from "../client.ts";
import { asError, ClosedError, describe } from "../errors.ts";
import { PURPOSES } from "../turn.ts";
import { pause, until, within } from "../wait.ts";
import type { Decision, Mode } from "../wire.ts";
import { Channel, type ChatApi } from "./channel.ts";
import { handlersFor } from "./decisions.ts";
import { Run, type Agent, type Incoming } from "./run.ts";
import { LocalTurn, Sessions } from "./sessions.ts";

export interface BotOptions extends Omit<Options, "owns"> {
  /** The bot's name. Its workers share it, and take over each other's turns. */
  runtime: string;
  chat: ChatApi;
  agent: Agent;
  /** In `automatic`, the default, the model's closing text is the reply. In `tool_only` it is private. */
  mode?: Mode | undefined;
  /** The name of a policy of the service's. */
  policy?: string | undefined;
  /** What the user is told when there is no answer. */
  notice?: string | undefined;
  /** What the user is told after a long wait. */
  status?: string | undefined;
  /** The time between edits of a draft. The default is 1000. */
  editEveryMs?: number | undefined;
  /** Is given each alert, and each close that left a user with nothing for sure. The default logs it. */
  onAlert?: ((decision: Decision) => unknown) | undefined;
}

const NOTICE = "Sorry, something went wrong and I have no answer. Please try again.";
const STATUS = "Still working on it.";
const QUEUE_POLL_MS = 100;
const QUERY_LIMIT_MS = 2000;
/** A decision that nobody carries out holds up the session's next turn no longer than this. */
const DUE_LIMIT_MS = 30_000;
/** A Stop reaches this many of a session's latest turns, whose background work may still owe a report. */
const STOPPED_TURNS = 20;

/** Runs an agent in a chat, and carries out every decision about its turns. */
export class Bot {
  /** For queries, and for events of your own. */
  readonly client: Client;
  readonly #options: BotOptions;
  readonly #notice: string;
  readonly #channel: Channel;
  readonly #sessions = new Sessions();
  readonly #work = new Set<Promise<unknown>>();
  #closed = false;

  constructor(options: BotOptions) {
    this.client = new Client(options);
    this.client.ofBot = true;
    this.#options = options;
    this.#notice = options.notice ?? NOTICE;
    this.#channel = new Channel(options.chat);
    this.client.handle(
      handlersFor({
        client: this.client,
        channel: this.#channel,
        sessions: this.#sessions,
        notice: this.#notice,
        status: options.status ?? STATUS,
        onAlert: options.onAlert ?? ((alert) => console.warn(`turnkeeper: ${describe(alert)}: ${alert.explanation}`)),
        resume: (turn, decision) => this.#resume(turn, decision),
        requeue: (turn, input) => this.#requeue(turn, input),
      }),
    );
  }

  /**
   * Runs a turn for a message, after the session's earlier ones. It resolves when the first attempt has ended, which
   * may be before the reply is out, or at once for a message that has been handled before. An agent's error goes to
   * `onError`, and is not thrown.
   */
  async handle(incoming: Incoming): Promise<"handled" | "duplicate"> {
    const message = checked(incoming);
    if (this.#closed) throw new ClosedError();
    const key = { session: message.session, turn: message.id };
    const known = this.#sessions.find(key);
    // A turn that has ended here is for the service to judge, if it can: a failed one may be worth another run.
    const repeated = known && (known.busy || known.stopping.signal.aborted || this.client.offline);
    if (repeated || this.#hasJoined(message)) return "duplicate";
    const ahead = this.#sessions.of(message.session).findLast(({ busy }) => busy);
    const mode = this.#options.mode ?? "automatic";
    const turn = known ?? this.#sessions.add(new LocalTurn(this.client.turn(key), this.#channel, message, mode));
    const handling = this.#track(this.#start(turn, message, known ? undefined : ahead));
    turn.handling = handling;
    return handling.finally(() => (turn.handling = undefined));
  }

  /** Adds a message to the turn that its session is running here. With no such turn it is `handle`. */
  async steer(incoming: Incoming): Promise<"steered" | "handled" | "duplicate"> {
    const message = checked(incoming);
    const { session, id, address } = message;
    const turn = this.#sessions.of(session).find(({ attempts, stopping }) => attempts > 0 && !stopping.signal.aborted);
    const seen = this.#hasJoined(message) || this.#sessions.find({ session, turn: id });
    if (!turn || seen || message.optional || turn.message.address !== address) return this.handle(message);
    turn.inputs.add(id);
    turn.steers.set(id, message);
    turn.handle.report({ type: "input.added", input: id, address });
    return "steered";
  }

  /** Stops a session's turns: those on this worker at once, and then the others through the service. */
  async stop(session: string): Promise<void> {
    const local = this.#sessions.of(session);
    for (const turn of local) {
      if (turn.busy || turn === local.at(-1)) turn.handle.report({ type: "turn.cancelled" });
      turn.steers.clear();
      turn.stopping.abort(new DOMException("the user stopped the turn", "AbortError"));
    }
    if (this.client.offline) return;
    await this.#track(this.#stopElsewhere(session)).catch((cause: unknown) => {
      this.client.onError(new Error(`stop the turns of other workers: ${asError(cause).message}`, { cause }));
    });
  }

  /** Waits for the work under way, and leaves. If the signal fires first it throws, and another worker goes on. */
  async close(signal: AbortSignal = AbortSignal.timeout(30_000)): Promise<void> {
    const finish = async () => {
      do {
        await until(Promise.allSettled(this.#work), signal);
        await this.client.drain(signal);
      } while (this.#work.size > 0);
    };
    // The client's close says what was left.
    await finish().catch(() => undefined);
    this.#closed = true;
    const unfinished = this.#work.size;
    try {
      await this.client.close(signal);
    } finally {
      for (const turn of this.#sessions.all()) turn.stopping.abort(new ClosedError());
    }
    if (unfinished > 0) throw new Error(`closed with ${unfinished} turns unfinished`, { cause: signal.reason });
  }

  async #start(turn: LocalTurn, message: Incoming, ahead: LocalTurn | undefined): Promise<"handled" | "duplicate"> {
    const { handle, stopping } = turn;
    handle.report({
      type: "turn.started",
      worker: this.client.worker,
      mode: turn.mode,
      policy: this.#options.policy,
      address: message.address,
      expect: message.optional ? "optional" : undefined,
      chat: message.group ? "group" : undefined,
    });
    if (ahead) {
      handle.report({ type: "wait.started", wait: "queue", kind: "queued" });
      await until(Promise.allSettled([ahead.handling]), stopping.signal).catch(() => undefined);
      await this.#sessionIdle(turn);
      handle.report({ type: "wait.ended", wait: "queue" });
      if (stopping.signal.aborted) return "handled";
    }
    const ran = await this.#attempt(turn, () => handle.claimAttempt(undefined, stopping.signal), message);
    return ran ? "handled" : "duplicate";
  }

  async #resume(turn: LocalTurn, decision: Decision): Promise<void> {
    if (decision.kind === "follow_up") await this.#sessionIdle(turn);
    if (turn.stopping.signal.aborted) return;
    const claim = () => turn.handle.resume(decision, undefined, turn.stopping.signal);
    await this.#attempt(turn, claim, turn.message, decision);
  }

  /** Runs an attempt, unless its claim is refused. */
  async #attempt(
    turn: LocalTurn,
    claim: () => Promise<Attempt | undefined>,
    message: Incoming,
    decision?: Decision,
  ): Promise<boolean> {
    const { agent, editEveryMs = 1000 } = this.#options;
    const { outbox, mode, steers } = turn;
    turn.attempts++;
    try {
      const attempt = await claim();
      if (!attempt) return false;
      const run = new Run({ attempt, outbox, message, mode, steers, decision, notice: this.#notice, editEveryMs });
      await run.carryOut(agent);
    } finally {
      turn.attempts--;
    }
    if (this.client.offline) for (const input of [...steers.keys()]) this.#requeue(turn, input);
    return true;
  }

  #requeue(turn: LocalTurn, input: string): void {
    const message = turn.steers.get(input) ?? { ...turn.message, id: input, text: undefined, optional: false };
    turn.steers.delete(input);
    turn.inputs.delete(input);
    // The new turn is logged first, so that no crash between the two loses the input.
    this.handle(message).catch((cause: unknown) => turn.outbox.warn("requeue an input", cause));
    turn.handle.report({ type: "input.requeued", input });
  }

  /** Waits until the session's other turns have no attempt running here, and none due. They share a transcript. */
  async #sessionIdle({ handle, stopping }: LocalTurn): Promise<void> {
    const running = () => this.#sessions.of(handle.session).some(({ attempts }) => attempts > 0);
    let deadline: number | undefined;
    const due = async () => {
      deadline ??= performance.now() + DUE_LIMIT_MS;
      if (performance.now() > deadline) return false;
      if (!(await this.client.catchUp(handle.session))) return false;
      const listing = Array.fromAsync(this.client.pending({ session: handle.session, runtime: this.#options.runtime }));
      const pending = (await within(QUERY_LIMIT_MS, listing).catch(() => undefined)) ?? [];
      return pending.some(({ kind, turn, after }) => turn !== handle.turn && !after && comesFirst(kind));
    };
    while (!stopping.signal.aborted && (running() || (await due()) || running())) {
      await pause(QUEUE_POLL_MS, stopping.signal);
    }
  }

  async #stopElsewhere(session: string): Promise<void> {
    const query = { session, runtime: this.#options.runtime, limit: STOPPED_TURNS, until: new Date().toISOString() };
    const page = await within(QUERY_LIMIT_MS, this.client.turnsPage(query));
    if (!page) throw new Error("the service did not answer");
    for (const turn of page.turns) {
      const startedSince = this.#sessions.find(turn)?.stopping.signal.aborted === false;
      const mayStillSpeak = turn.outcome === null || turn.outcome === "delivered" || turn.outcome === "silent";
      if (mayStillSpeak && !startedSince) this.client.turn(turn).report({ type: "turn.cancelled" });
    }
  }

  #hasJoined({ session, id }: Incoming): boolean {
    return this.#sessions.of(session).some(({ inputs }) => inputs.has(id));
  }

  #track<T>(work: Promise<T>): Promise<T> {
    const tracked = work.finally(() => this.#work.delete(tracked));
    this.#work.add(tracked);
    return tracked;
  }
}

function comesFirst(kind: Decision["kind"]): boolean {
  return kind === "deliver" || (kind !== "follow_up" && kind in PURPOSES);
}

/** Chats number their ids, and untyped callers pass them on as they are. */
function checked(message: Incoming): Incoming {
  const idOf = (name: string, id: unknown) => {
    if ((typeof id === "string" && id) || typeof id === "number" || typeof id === "bigint") return String(id);
    throw new TypeError(`a message needs its ${name}`);
  };
  const address = message.address ? idOf("address", message.address) : undefined;
  return { ...message, session: idOf("session", message.session), id: idOf("id", message.id), address };
}
