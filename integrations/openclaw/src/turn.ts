import {
  clip,
  MAX_ID_BYTES,
  MAX_TEXT_BYTES,
  type Client,
  type EventBody,
  type Key,
  type Verdict,
} from "@turnkeeper/client";

import type { Conversation } from "./conversation.ts";
import { digester, type Cover } from "./digest.ts";
import type { Route } from "./host.ts";
import { actionsIn, type Action, type Settings } from "./settings.ts";

/** What is known of a turn when it starts. */
export interface Origin extends Conversation {
  key: Key;
  agentId: string;
  sessionKey: string;
  /** Only a person's message has one. */
  route: Route | undefined;
}

type Claim = EventBody<"send.started" | "attempt.started">;

/** What the runs of one turn share. A turn has more than one run if it was continued. */
export class Turn {
  readonly origin: Origin;
  /** The chat's ids for the messages that the turn has taken in, and for those that it has posted. */
  readonly messages = new Set<string>();
  /** When an event was last reported. */
  updated = Date.now();
  /** The wait for sub-agents that its last run ended on, if it did. */
  awaitingChildren: string | undefined;
  /** Whether the user has given a command since the turn began. Its answer is no post of the turn's. */
  commanded = false;
  /** Whether that command was a Stop. */
  stopped = false;

  readonly #client: Client;
  readonly #actions: readonly Action[];
  readonly #fullTexts: boolean;
  readonly #cover: Cover;
  #ids = 0;

  constructor(client: Client, settings: Settings, origin: Origin) {
    const { chat, mode, expect, messageId, sessionKey, route } = origin;
    this.origin = origin;
    this.#client = client;
    this.#actions = route ? actionsIn(settings, sessionKey, route.to) : [];
    this.#fullTexts = settings.texts === "full";
    this.#cover = this.#fullTexts ? (text) => clip(text, MAX_TEXT_BYTES) : digester();

    const labels: Record<string, string> = { session_key: clip(sessionKey, MAX_ID_BYTES) };
    if (messageId) {
      this.messages.add(messageId);
      labels.message_id = clip(messageId, MAX_ID_BYTES);
    }
    const address = route && clip([route.to, route.threadId].filter(Boolean).join("/"), MAX_ID_BYTES);
    this.report({ type: "turn.started", chat, mode, expect, address, labels, policy: settings.policy });
  }

  /** Whether the operator chose an action for this turn's chat. */
  chose(action: Action): boolean {
    return this.#actions.includes(action);
  }

  newId(kind: string): string {
    return `${kind}-${++this.#ids}`;
  }

  report(event: EventBody): void {
    this.#client.report(this.#prepare(event));
  }

  /** Asks about something that OpenClaw is about to do. With no verdict in time, it is granted. */
  claim(event: Claim): Promise<Verdict> {
    return this.#client.claim(this.#prepare(event));
  }

  /** Asks about something that the plugin would do. It waits for the verdict. */
  async claimDecision(event: Claim, signal: AbortSignal): Promise<boolean> {
    return (await this.#client.claimDecision(this.#prepare(event), signal)).granted;
  }

  /** Every event passes here, so no text leaves the gateway uncovered. A provider's error can quote a message too. */
  #prepare<E extends EventBody>(event: E) {
    this.updated = Date.now();
    const { text, error, receipt } = event as { text?: string; error?: string; receipt?: string };
    if (receipt) this.messages.add(receipt);
    return Object.assign({}, event, this.origin.key, {
      time: new Date().toISOString(),
      text: text === undefined ? undefined : this.#cover(text),
      error: error !== undefined && this.#fullTexts ? this.#cover(error) : undefined,
      receipt: receipt && clip(receipt, MAX_ID_BYTES),
    });
  }
}
