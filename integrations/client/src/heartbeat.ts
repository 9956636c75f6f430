import { randomUUID } from "node:crypto";

import type { Link } from "./link.ts";

const USUAL_INTERVAL_MS = 2000;
/** A beat that is this late shows that the process did not run: it was paused, or its event loop was blocked. */
const LATE_MS = 2000;
const LEAVE_TIMEOUT_MS = 1000;
const UNIT_MS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000 };

/** Tells the service that this worker lives, from the first event that names it until the client closes. */
export class Heartbeat {
  readonly worker: string = randomUUID();
  readonly #link: Link;
  readonly #subject: string;
  #timer: NodeJS.Timeout | undefined;
  #intervalMs = USUAL_INTERVAL_MS;
  #due = Infinity;
  #woke = -Infinity;
  #left = false;

  constructor(link: Link, subject: string) {
    this.#link = link;
    this.#subject = subject;
  }

  start(): void {
    if (!this.#timer && !this.#left) this.#beat();
  }

  /** Whether the process has come out of a pause in the last `ms`. */
  wokeWithin(ms: number): boolean {
    const now = performance.now();
    if (now - this.#due > LATE_MS) this.#woke = now;
    return now - this.#woke < ms;
  }

  /** Lets other workers take over at once whatever this one leaves unfinished. */
  async leave(): Promise<void> {
    const beating = this.#timer !== undefined && !this.#left;
    this.#left = true;
    clearTimeout(this.#timer);
    if (beating) await this.#send({ leaving: true }, LEAVE_TIMEOUT_MS);
  }

  #beat(): void {
    this.wokeWithin(0);
    this.#schedule();
    void this.#send({}, USUAL_INTERVAL_MS).then((answer) => {
      const intervalMs = milliseconds(answer?.every ?? "");
      if (!intervalMs || intervalMs === this.#intervalMs || this.#left) return;
      this.#intervalMs = intervalMs;
      this.#schedule();
    });
  }

  #schedule(): void {
    clearTimeout(this.#timer);
    this.#due = performance.now() + this.#intervalMs;
    this.#timer = setTimeout(() => this.#beat(), this.#intervalMs).unref();
  }

  /** A beat that fails is not worth a report: the next one takes its place. */
  #send(fields: object, timeoutMs: number): Promise<{ every?: string } | undefined> {
    const body = Buffer.from(JSON.stringify({ worker: this.worker, ...fields }));
    return this.#link.request<{ every?: string }>(this.#subject, body, timeoutMs).catch(() => undefined);
  }
}

/** Reads a duration as Go writes it, such as 1m30s. */
function milliseconds(duration: string): number {
  const terms = [...duration.matchAll(/([\d.]+)(ms|s|m|h)/g)];
  return terms.reduce((sum, [, count, unit = ""]) => sum + Number(count) * (UNIT_MS[unit] ?? 0), 0);
}
