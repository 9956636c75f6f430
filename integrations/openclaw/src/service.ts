import { AsyncLocalStorage } from "node:async_hooks";
import { readFileSync } from "node:fs";
import { appendFile } from "node:fs/promises";
import { join } from "node:path";

import { credsAuthenticator } from "@nats-io/transport-node";
import { Client, type Handler } from "@turnkeeper/client";

import { askForAnswer, sendStatus } from "./actions.ts";
import type { Api, Reply } from "./host.ts";
import type { Settings } from "./settings.ts";
import { Tracker } from "./tracker.ts";

/** The gateway gives a stopping plugin five seconds. */
const FLUSH_MS = 3000;
/** A gateway that is starting is busy, and can take this long to notice an answer. */
const PING_MS = 30_000;
/** Lists, in an agent's folder, the runs whose post was cancelled. `turnkeeper audit` reads it. */
const CANCELLED_FILE = "turnkeeper-cancelled.txt";

/** The gateway's one connection to Turnkeeper, and the turns that it reports. */
export class Service {
  readonly tracker: Tracker;
  readonly #api: Api;
  readonly #client: Client;
  readonly #unsubscribe: (() => void)[];

  constructor(api: Api, settings: Settings) {
    const { runtime } = api;
    const { url, token, creds, subjects, claimTimeoutMs } = settings;
    this.#api = api;
    this.#client = new Client({
      nats: {
        name: "openclaw",
        servers: url,
        ...(token ? { token } : {}),
        ...(creds ? { authenticator: credsAuthenticator(readFileSync(creds)) } : {}),
      },
      runtime: "openclaw",
      subjects,
      claimTimeoutMs,
      owns: (key) => this.tracker.current(key) !== undefined,
      onError: (error) => warn(api, error),
    });
    this.tracker = new Tracker(this.#client, settings, () => runtime.config.current());
    if (settings.actions.length > 0) this.#handleDecisions(settings);

    this.#unsubscribe = [
      runtime.events.onAgentEvent((event) => this.tracker.event(event)),
      runtime.events.onSessionTranscriptUpdate(({ message, sessionKey }) =>
        this.tracker.row(message ?? {}, sessionKey),
      ),
    ];
    void this.#logStart(settings);
  }

  /** Says whether a post is to be cancelled, and leaves a record if it is. */
  async cancels(reply: Reply): Promise<boolean> {
    const run = this.tracker.run(reply.runId);
    if (!run || !(await run.posts.cancels(reply))) return false;
    const { agentId, sessionKey, key } = run.turn.origin;
    const { logger, runtime } = this.#api;
    const needless = run.answer && !reply.payload.isError ? "a second reply" : "a false notice";
    const what = run.turn.stopped ? "a post after a Stop" : needless;
    logger.info(`turnkeeper: cancelled ${what} in ${sessionKey}; see turnkeeper show ${key.session} ${key.turn}`);
    const file = join(runtime.agent.resolveAgentDir(runtime.config.current(), agentId), CANCELLED_FILE);
    await appendFile(file, `${run.id}\n`).catch((error: unknown) => warn(this.#api, error));
    return true;
  }

  async stop(): Promise<void> {
    for (const unsubscribe of this.#unsubscribe) unsubscribe();
    this.tracker.stop();
    await this.#client.close(AbortSignal.timeout(FLUSH_MS));
  }

  #handleDecisions({ stallText }: Settings): void {
    const { runtime } = this.#api;
    // A decision can arrive in the async context of a hook, where OpenClaw refuses to start a run.
    const asService = AsyncLocalStorage.snapshot();
    const status: Handler = (key, decision, signal) => {
      const run = this.tracker.current(key);
      return run && asService(sendStatus, runtime, run, stallText, decision, signal);
    };
    this.#client.handle({
      continue: (_, decision, signal) => asService(askForAnswer, runtime, this.tracker, decision, signal),
      alert: (key, decision, signal) => decision.reason === "stalled" && status(key, decision, signal),
      status,
    });
  }

  async #logStart({ url, actions, chats }: Settings): Promise<void> {
    const { logger, runtime } = this.#api;
    const failure = await this.#client.ping(AbortSignal.timeout(PING_MS)).then(() => undefined, messageOf);
    const where = url.replace(/[^/,]*@/g, "");
    const hasAccess = runtime.config.current().plugins?.entries?.turnkeeper?.hooks?.allowConversationAccess === true;
    const parts = [
      failure === undefined ? `connected to ${where}` : `not connected to ${where} (${failure}), and trying again`,
      actions.length > 0 ? `enforcing ${actions.join(", ")} in ${chats?.join(", ") ?? "every chat"}` : "watching",
      actions.includes("duplicates") && "OpenClaw turns off live previews in every chat while posts can be cancelled",
      !hasAccess && "no turn can be seen: set plugins.entries.turnkeeper.hooks.allowConversationAccess to true",
    ];
    logger[failure === undefined && hasAccess ? "info" : "warn"](`turnkeeper: ${parts.filter(Boolean).join("; ")}`);
  }
}

export function warn(api: Api, error: unknown): void {
  api.logger.warn(`turnkeeper: ${messageOf(error)}`);
}

function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
