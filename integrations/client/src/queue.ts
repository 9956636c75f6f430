import { asError, BufferFullError, ClosedError, DroppedError, TurnkeeperError } from "./errors.ts";
import { SUBMIT_TIMEOUT_MS, UnreachableError, type Link } from "./link.ts";
import { OwnReplies } from "./own-replies.ts";
import { recent } from "./recent.ts";
import type { Subjects } from "./subjects.ts";
import { keyOf } from "./text.ts";
import { MAX_ID_BYTES, MAX_REQUEST_BYTES, type Answer, type Decision, type TurnEvent } from "./wire.ts";

/** What became of an event: the answer of the request that stored it, or why it was dropped. */
export type Fate = Answer | DroppedError;

interface Item {
  about: Pick<TurnEvent, "session" | "turn" | "type">;
  line: string;
  bytes: number;
  fate: PromiseWithResolvers<Fate>;
}

export interface QueueOptions {
  link: Link;
  subjects: Subjects;
  maxBuffered: number;
  onDecisions: (decisions: Decision[]) => void;
}

/** One queue for each session, each with one request in flight, so that a claim never overtakes an event. */
export class Queues {
  readonly ownReplies = new OwnReplies();
  readonly #options: QueueOptions;
  /** Unanswered events, those in flight first. A session is here only while it has some. */
  readonly #sessions = new Map<string, Item[]>();
  readonly #shed = recent();
  /** The sessions for which somebody has waited in vain, until their next answer. */
  readonly #late = new Set<string>();
  #buffered = 0;
  #answers = 0;
  #outage = false;

  constructor(options: QueueOptions) {
    this.#options = options;
  }

  get size(): number {
    return [...this.#sessions.values()].reduce((sum, items) => sum + items.length, 0);
  }

  /** Whether the service takes no events. Submits are tried until they are answered, so its end is always seen. */
  get outage(): boolean {
    return this.#outage || this.#options.link.down;
  }

  /** Counts the requests that have been answered. */
  get answers(): number {
    return this.#answers;
  }

  isLate(session: string): boolean {
    return this.#late.has(session);
  }

  /** Notes a wait that timed out. If no other session was answered since it began, the whole service is late. */
  waitedInVain(session: string, answersBefore: number): void {
    if (!this.#sessions.has(session)) return;
    this.#late.add(session);
    if (this.#answers === answersBefore) this.#outage = true;
  }

  /** Whether the event's turn was dropped whole at its start. */
  isShed(event: TurnEvent): boolean {
    return (
      event.type !== "turn.started" && this.#shed.size > 0 && this.#shed.get(keyOf(event.session, event.turn)) === true
    );
  }

  /** Queues an event. The promise never rejects. */
  push(event: TurnEvent): Promise<Fate> {
    const { session, turn, type } = event;
    let item: Item;
    try {
      const line = `${JSON.stringify(event)}\n`;
      item = { about: { session, turn, type }, line, bytes: Buffer.byteLength(line), fate: Promise.withResolvers() };
      this.#admit(event, item.bytes);
    } catch (error) {
      return Promise.resolve(new DroppedError(event, asError(error)));
    }
    this.#buffered += item.bytes;
    this.ownReplies.overtake(event);
    const items = this.#sessions.get(session);
    if (items) {
      items.push(item);
    } else {
      const started = [item];
      this.#sessions.set(session, started);
      // Events reported in one go share a request.
      queueMicrotask(() => void this.#drain(session, started));
    }
    return item.fate.promise;
  }

  /** Resolves once everything queued so far, for one session or for all, is stored or dropped. */
  async flush(session?: string): Promise<void> {
    const items = session === undefined ? [...this.#sessions.values()].flat() : (this.#sessions.get(session) ?? []);
    await Promise.all(items.map((item) => item.fate.promise));
  }

  /** A turn with a hole in it could be settled wrongly, so whole turns are shed well before single events are. */
  #admit(event: TurnEvent, bytes: number): void {
    const { link, maxBuffered } = this.#options;
    if (link.closed.aborted) throw new ClosedError();
    // The service checks everything else, but the session is part of the subject.
    if (!event.session || Buffer.byteLength(event.session) > MAX_ID_BYTES) {
      const message = `field "session" must have 1 to ${MAX_ID_BYTES} bytes`;
      throw new TurnkeeperError({ code: "invalid_event", message, field: "session" });
    }
    if (bytes > MAX_REQUEST_BYTES) {
      const message = `the event has ${bytes} bytes; the limit is ${MAX_REQUEST_BYTES}`;
      throw new TurnkeeperError({ code: "too_large", message });
    }
    const size = this.#buffered + bytes;
    if (event.type === "turn.started") {
      const key = keyOf(event.session, event.turn);
      if (size > maxBuffered * 0.75) {
        this.#shed.set(key, true);
        throw new BufferFullError();
      }
      this.#shed.delete(key);
    } else if (size > maxBuffered || this.isShed(event)) {
      throw new BufferFullError();
    }
  }

  async #drain(session: string, items: Item[]): Promise<void> {
    const { link, onDecisions } = this.#options;
    let most = Infinity;
    while (items.length > 0) {
      let sent = 0;
      try {
        const answer = await link.persist(() => {
          const lines = batch(items, most, link.maxRequest);
          sent = lines.length;
          return this.#request(session, Buffer.from(lines.join("")));
        });
        this.ownReplies.note(answer.decisions, items.slice(sent));
        // Decisions first: whoever waits must find a released attempt stopped.
        onDecisions(answer.decisions);
        this.#finish(items.splice(0, sent), answer);
        most *= 2;
      } catch (error) {
        // A refusal stores nothing. Smaller requests find an event that it does not name.
        most = Math.ceil(sent / 2);
        const blamed = error instanceof TurnkeeperError ? (error.event ?? 0) : undefined;
        if (error instanceof ClosedError) this.#finish(items.splice(0), error);
        else if (blamed === undefined || sent === 1) this.#finish(items.splice(0, sent), asError(error));
        else if (blamed >= 1 && blamed <= sent) this.#finish(items.splice(blamed - 1, 1), asError(error));
      }
    }
    this.#sessions.delete(session);
  }

  async #request(session: string, body: Buffer): Promise<Answer> {
    const { link, subjects } = this.#options;
    try {
      const answer = await link.request<Answer>(subjects.submit(session), body, SUBMIT_TIMEOUT_MS);
      this.#answered(session);
      return answer;
    } catch (error) {
      if (error instanceof UnreachableError) this.#outage = true;
      else if (!(error instanceof TurnkeeperError && error.retryable)) this.#answered(session);
      throw error;
    }
  }

  #answered(session: string): void {
    this.#answers++;
    this.#outage = false;
    this.#late.delete(session);
  }

  #finish(items: Item[], result: Answer | Error): void {
    for (const item of items) {
      this.#buffered -= item.bytes;
      item.fate.resolve(result instanceof Error ? new DroppedError(item.about, result) : result);
    }
  }
}

/** Returns as many of the first lines as fit in a request, and at least one. */
function batch(items: Item[], most: number, limit: number): string[] {
  const lines: string[] = [];
  let size = 0;
  for (const item of items) {
    size += item.bytes;
    if (lines.length > 0 && (size > limit || lines.length >= most)) break;
    lines.push(item.line);
  }
  return lines;
}
