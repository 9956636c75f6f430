import { clip, MAX_ID_BYTES, type Client, type Key } from "@turnkeeper/client";

import { describeRun, isFromUser } from "./conversation.ts";
import type { Config, MessageContext, Route, Row, RunContext, Sent } from "./host.ts";
import { Run } from "./run.ts";
import type { Settings } from "./settings.ts";
import { Turn } from "./turn.ts";

/** How many runs and senders are remembered. A run is needed for a moment after its end, when its post goes out. */
const REMEMBERED = 2000;

/** How OpenClaw's prompt begins when it asks, in a new run, for a long private answer to be sent. */
const OWN_RECOVERY = "Your previous reply was not delivered to the conversation";

/** Finds the turn and the run that each thing the gateway tells belongs to. */
export class Tracker {
  readonly #client: Client;
  readonly #settings: Settings;
  readonly #config: () => Config;
  readonly #runs = new Map<string, Run>();
  /** By session key. */
  readonly #latest = new Map<string, Run>();
  /** By session key and sender, since several people's direct chats can share a session. */
  readonly #routes = new Map<string, Route>();

  constructor(client: Client, settings: Settings, config: () => Config) {
    this.#client = client;
    this.#settings = settings;
    this.#config = config;
  }

  run(id: string | undefined): Run | undefined {
    return this.#runs.get(id ?? "");
  }

  /** A turn is named for its first run. */
  turn(key: Key): Turn | undefined {
    const turn = this.run(key.turn)?.turn;
    return turn?.handle.session === key.session ? turn : undefined;
  }

  isLatest(turn: Turn): boolean {
    return this.#latest.get(turn.sessionKey)?.turn === turn;
  }

  received(
    threadId: Route["threadId"],
    { sessionKey, senderId, channelId, conversationId, accountId }: MessageContext,
  ): void {
    if (!channelId || !conversationId) return;
    remember(this.#routes, routeKey(sessionKey, senderId), {
      channel: channelId,
      to: conversationId,
      accountId,
      threadId,
    });
  }

  /** Takes the first news of a run. */
  began(prompt: string | undefined, context: RunContext): void {
    const { runId, sessionId, sessionKey } = context;
    if (!runId || !sessionId || !sessionKey || this.#runs.has(runId)) return;

    const before = this.#latest.get(sessionKey)?.turn;
    // Each message gets a route of its own, so this is the turn's route only if its sender has written nothing since.
    const route = isFromUser(context) ? this.#routes.get(routeKey(sessionKey, context.senderId)) : undefined;
    if (before?.awaitingChildren && context.inputProvenance?.kind === "inter_session") {
      before.report({ type: "wait.ended", wait: before.awaitingChildren });
      before.awaitingChildren = undefined;
      this.add(runId, new Run(before, "continue", context.modelId));
    } else if (before && (!route || route === before.route) && prompt?.slice(0, 200).includes(OWN_RECOVERY)) {
      this.add(runId, new Run(before, "continue", context.modelId));
    } else {
      const handle = this.#client.startTurn({
        ...describeRun(this.#config(), context, route),
        session: sessionId,
        turn: runId,
        policy: this.#settings.policy,
        labels: { session_key: clip(sessionKey, MAX_ID_BYTES) },
      });
      const turn = new Turn(this.#client, this.#settings, handle, sessionKey, route);
      this.add(runId, new Run(turn, "main", context.modelId));
    }
  }

  add(id: string, run: Run): void {
    remember(this.#runs, id, run);
    remember(this.#latest, run.turn.sessionKey, run);
  }

  row(row: Row): void {
    const { runId, steerTargetRunId } = row.__openclaw ?? {};
    const steered = this.run(steerTargetRunId)?.turn;
    steered?.report({
      type: "input.consumed",
      input: clip(row.idempotencyKey ?? steered.newId("input"), MAX_ID_BYTES),
    });
    this.run(runId)?.row(row);
  }

  /**
   * A result names no run, so it goes to the session's latest post in flight. An older one may never get its own, as
   * when another plugin cancels it, and would put every later result one turn behind.
   */
  sent(sent: Sent): void {
    for (const run of [...this.#runs.values()].reverse()) {
      if (run.turn.sessionKey === sent.sessionKey && run.posts.sent(sent)) return;
    }
  }

  /** Ends what the gateway's stop cuts short. */
  stop(): void {
    for (const run of this.#runs.values()) run.end({ aborted: true, stopReason: "restart" });
  }
}

function routeKey(sessionKey: string | undefined, senderId: string | undefined): string {
  return JSON.stringify([sessionKey, senderId]);
}

/** Sets a key, and forgets the one set longest ago if there are too many. */
function remember<V>(map: Map<string, V>, key: string, value: V): void {
  map.delete(key);
  map.set(key, value);
  if (map.size > REMEMBERED) map.delete(map.keys().next().value ?? "");
}
