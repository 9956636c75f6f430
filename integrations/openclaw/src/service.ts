import { AsyncLocalStorage } from "node:async_hooks";
import { readFileSync } from "node:fs";

import { credsAuthenticator } from "@nats-io/transport-node";
import { Client } from "@turnkeeper/client";

import { resume, tellOfStall } from "./actions.ts";
import type { Api } from "./host.ts";
import type { Settings } from "./settings.ts";
import { Tracker } from "./tracker.ts";

/** The gateway gives a stopping plugin five seconds. */
const FLUSH_MS = 3000;

/** The gateway's one connection to Turnkeeper, and the turns that it reports. */
export class Service {
  readonly tracker: Tracker;
  readonly #client: Client;
  readonly #unsubscribe: (() => void)[];

  constructor(api: Api, settings: Settings) {
    const { runtime } = api;
    const { url, token, creds, subjects, claimTimeoutMs } = settings;
    this.#client = new Client({
      nats: {
        name: "openclaw",
        servers: url.split(",").map((server) => server.trim()),
        ...(token ? { token } : {}),
        ...(creds ? { authenticator: credsAuthenticator(readFileSync(creds)) } : {}),
      },
      runtime: "openclaw",
      subjects,
      claimTimeoutMs,
      owns: (key) => this.tracker.turn(key) !== undefined,
      onError: (error) => warn(api, error),
    });
    this.tracker = new Tracker(this.#client, settings, () => runtime.config.current());
    if (settings.enforce) this.#enforce(api, settings);

    this.#unsubscribe = [
      runtime.events.onAgentEvent((event) => this.tracker.run(event.runId)?.event(event)),
      runtime.events.onSessionTranscriptUpdate(({ message }) => this.tracker.row(message ?? {})),
    ];
  }

  async stop(): Promise<void> {
    for (const unsubscribe of this.#unsubscribe) unsubscribe();
    this.tracker.stop();
    await this.#client.close(AbortSignal.timeout(FLUSH_MS));
  }

  #enforce({ runtime }: Api, { stallText }: Settings): void {
    // A decision can arrive in the async context of a hook, where OpenClaw refuses to start a run.
    const asService = AsyncLocalStorage.snapshot();
    this.#client.handle({
      continue: (key, decision, signal) => {
        const turn = this.tracker.turn(key);
        return turn && asService(resume, runtime, this.tracker, turn, decision, signal);
      },
      alert: (key, decision) => {
        const turn = this.tracker.turn(key);
        return turn && decision.reason === "stalled" && asService(tellOfStall, runtime, turn, stallText);
      },
    });
  }
}

export function warn(api: Api, error: unknown): void {
  api.logger.warn(`turnkeeper: ${error instanceof Error ? error.message : String(error)}`);
}
