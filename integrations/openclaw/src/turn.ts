import {
  clip,
  MAX_ID_BYTES,
  MAX_TEXT_BYTES,
  type Client,
  type EventBody,
  type Message,
  type Purpose,
  type TurnHandle,
  type Verdict,
} from "@turnkeeper/client";

import { digester, saysNothing, speaks, type Cover } from "./digest.ts";
import type { Route } from "./host.ts";
import type { Settings } from "./settings.ts";

/** What the runs of one turn share. A turn has more than one run if it was continued. */
export class Turn {
  readonly handle: TurnHandle;
  readonly sessionKey: string;
  readonly route: Route | undefined;
  /** Runs that have started and not ended. */
  running = 0;
  /** When an event was last reported. */
  updated = Date.now();
  /** The wait for sub-agents that its last run ended on, if it did. */
  awaitingChildren: string | undefined;
  hadCalls = false;
  /** The tools that OpenClaw offered or ran for the sender of the turn's message. */
  readonly tools = new Set<string>();
  /** The text of the latest response, if that ended cleanly. It stays in this process. */
  closingText: string | undefined;
  /** Whether the latest attempt is a finalizer. */
  finalizing = false;

  readonly #client: Client;
  readonly #settings: Settings;
  readonly #cover: Cover;
  #ids = 0;

  constructor(client: Client, settings: Settings, handle: TurnHandle, sessionKey: string, route: Route | undefined) {
    this.#client = client;
    this.#settings = settings;
    this.#cover = settings.texts === "full" ? (text) => clip(text, MAX_TEXT_BYTES) : digester();
    this.handle = handle;
    this.sessionKey = sessionKey;
    this.route = route;
  }

  get hasAnswer(): boolean {
    return !saysNothing(this.closingText ?? "");
  }

  /** Whether the model, with no finalizer to press it, wrote an answer and did not ask for silence. */
  get meantToSpeak(): boolean {
    return !this.finalizing && speaks(this.closingText ?? "");
  }

  /** Tells a finalizer by what came before it, since nothing marks one. */
  get nextPurpose(): Purpose {
    if (!this.hadCalls) return "retry";
    return this.closingText !== undefined && !this.hasAnswer ? "finalizer" : "continue";
  }

  newId(kind: string): string {
    return `${kind}-${++this.#ids}`;
  }

  report(event: EventBody): void {
    this.#client.report(this.#prepare(event));
  }

  /** Reports the start of a send. When only watching, nothing waits for the verdict. */
  async claim(send: Message & { send: string; attempt?: string }): Promise<Verdict> {
    const event = this.#prepare({ ...send, type: "send.started" });
    if (this.#settings.enforce) return this.#client.claim(event);
    this.#client.report(event);
    return { granted: true, unjudged: true };
  }

  /** Every event passes here, so no text leaves the gateway uncovered. A provider's error can quote a message too. */
  #prepare<E extends EventBody>(event: E) {
    this.updated = Date.now();
    const { text, error, receipt } = event as { text?: string; error?: string; receipt?: string };
    return this.handle.stamp(
      Object.assign({}, event, {
        text: text === undefined ? undefined : this.#cover(text),
        error: error !== undefined && this.#settings.texts === "full" ? this.#cover(error) : undefined,
        receipt: receipt && clip(receipt, MAX_ID_BYTES),
      }),
    );
  }
}
