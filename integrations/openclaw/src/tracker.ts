import { clip, MAX_ID_BYTES, type Client, type Key } from "@turnkeeper/client";
import { LRUCache } from "lru-cache";

import { describeRun, isFromAgent, isFromUser } from "./conversation.ts";
import type { AgentEvent, Config, MessageContext, ModelInput, Received, Route, Row, RunContext, Sent } from "./host.ts";
import { isChat } from "./message.ts";
import { Run } from "./run.ts";
import type { Settings } from "./settings.ts";
import { Turn } from "./turn.ts";

/** How many runs and chats are remembered. A run is needed for a moment after its end, when its post goes out. */
const max = 2000;

/** How OpenClaw's prompt begins when it asks, in a new run, for a long private answer to be sent. */
const OWN_RECOVERY = "[System] Your previous reply was not delivered to the conversation";
/** OpenClaw's own web page and terminal, whose replies no hook shows. */
const INTERNAL_CHANNEL = "webchat";

/** Finds the turn and the run that each thing the gateway tells belongs to. */
export class Tracker {
  readonly #client: Client;
  readonly #settings: Settings;
  readonly #config: () => Config;
  readonly #runs = new LRUCache<string, Run>({ max });
  /** Runs that have yet to tell the model anything. */
  readonly #announced = new LRUCache<string, { context: RunContext; recovers: boolean }>({ max });
  /** By session key. */
  readonly #latest = new LRUCache<string, Run>({ max });
  readonly #lastMessage = new LRUCache<string, string>({ max });
  /** By session key and sender, since several people's direct chats can share a session. */
  readonly #routes = new LRUCache<string, Route>({ max });

  constructor(client: Client, settings: Settings, config: () => Config) {
    this.#client = client;
    this.#settings = settings;
    this.#config = config;
  }

  run(id: string | undefined): Run | undefined {
    return this.#runs.get(id ?? "");
  }

  /** The latest run of a session. */
  latest(sessionKey: string | undefined): Run | undefined {
    return this.#latest.get(sessionKey ?? "");
  }

  /** The latest run of a turn, which is named for its first. There is none once another turn has begun in its session. */
  current(key: Key): Run | undefined {
    const turn = this.run(key.turn)?.turn;
    const run = this.latest(turn?.origin.sessionKey);
    return run?.turn === turn && turn?.origin.key.session === key.session ? run : undefined;
  }

  /** The run that is going in a session, by the session's id. */
  running(sessionId: string | undefined): Run | undefined {
    return this.#latest.find((run) => !run.ended && run.turn.origin.key.session === sessionId);
  }

  /** Whether nobody has written in a turn's session since the messages that the turn took in. */
  hasLastWord(turn: Turn): boolean {
    return turn.messages.has(this.#lastMessage.get(turn.origin.sessionKey) ?? "");
  }

  received({ content = "", messageId = "", threadId }: Received, context: MessageContext): void {
    const { sessionKey = "", senderId, channelId: channel, conversationId: to, accountId } = context;
    this.#lastMessage.set(sessionKey, messageId);
    if (channel && to && channel !== INTERNAL_CHANNEL) {
      this.#routes.set(routeKey(sessionKey, senderId), { channel, to, accountId, threadId });
    } else {
      this.#routes.delete(routeKey(sessionKey, senderId));
    }
    const run = this.latest(sessionKey);
    if (!run || !content.startsWith("/")) return;
    run.turn.commanded = true;
    // OpenClaw tells of a Stop only by aborting a run, and this turn may be between two.
    if (!/^\/stop\b/i.test(content) || !(run.ended ?? run.ours)) return;
    run.turn.stopped = true;
    run.turn.report({ type: "turn.cancelled" });
  }

  /** Takes the first news of a run. Not every run has it. */
  announced(prompt: string | undefined, context: RunContext): void {
    if (!context.runId || this.#runs.has(context.runId)) return;
    this.#announced.set(context.runId, { context, recovers: prompt?.startsWith(OWN_RECOVERY) === true });
  }

  /** Starts to report a run, once it is known what the model is told. */
  began(input: ModelInput, more: RunContext): void {
    const announced = this.#announced.get(more.runId ?? "");
    const context = { ...announced?.context, ...more };
    const { runId, sessionId, sessionKey, agentId = "main", modelId: model } = context;
    if (!runId || !sessionId || !sessionKey || this.#runs.has(runId)) return;
    this.#announced.delete(runId);

    const before = this.latest(sessionKey);
    const reports = before?.turn.awaitingChildren !== undefined && isFromAgent(context);
    if (before && (reports || (announced?.recovers && before.answer && this.hasLastWord(before.turn)))) {
      this.#resume(runId, before.turn, model);
      return;
    }
    const route = isFromUser(context) ? this.#routes.get(routeKey(sessionKey, context.senderId)) : undefined;
    const conversation = describeRun(this.#config(), context, input, route);
    const key = { session: sessionId, turn: clip(runId, MAX_ID_BYTES) };
    const turn = new Turn(this.#client, this.#settings, { ...conversation, key, agentId, sessionKey, route });
    this.add(new Run(runId, turn, { purpose: "main", model }));
  }

  add(run: Run): void {
    this.#runs.set(run.id, run);
    this.#latest.set(run.turn.origin.sessionKey, run);
  }

  event(event: AgentEvent): void {
    // A run can fail before it reaches the model.
    if (event.stream === "lifecycle" && this.#announced.has(event.runId)) this.began({}, { runId: event.runId });
    this.run(event.runId)?.event(event);
  }

  row(row: Row, sessionKey: string | undefined): void {
    const { runId, steerTargetRunId, transport } = row.__openclaw ?? {};
    const steered = this.run(steerTargetRunId);
    if (steered) {
      const { turn } = steered;
      if (transport?.messageId) turn.messages.add(transport.messageId);
      steered.calls.lastText = undefined;
      turn.report({ type: "input.consumed", input: clip(transport?.messageId ?? turn.newId("input"), MAX_ID_BYTES) });
    }
    // OpenClaw masks what looks like a secret in a row, and a run's id can.
    (runId?.includes("…") ? this.latest(sessionKey) : this.run(runId))?.row(row);
  }

  /**
   * A post seldom names its run. It is that of a run whose answer it carries, which for a scheduled job is in another
   * session, and otherwise that of the session's latest.
   */
  sent(sent: Sent): void {
    const latest = this.run(sent.runId) ?? this.latest(sent.sessionKey);
    const reaches = ({ turn: { origin } }: Run) =>
      origin.sessionKey === sent.sessionKey
        ? !origin.route || isChat(origin.route, sent.to ?? origin.route.to)
        : origin.sessionKey.includes(":cron:");
    if (latest?.calls.sending) return;
    const run = this.#runs.find((run) => reaches(run) && run.posts.awaits(sent)) ?? latest;
    if (run && reaches(run)) run.posts.sent(sent);
  }

  /** Ends what the gateway's stop cuts short. */
  stop(): void {
    for (const run of this.#runs.values()) run.end({ aborted: true, stopReason: "restart" });
  }

  #resume(runId: string, turn: Turn, model: string | undefined): void {
    if (turn.awaitingChildren) turn.report({ type: "wait.ended", wait: turn.awaitingChildren });
    turn.awaitingChildren = undefined;
    this.add(new Run(runId, turn, { purpose: "continue", model }));
  }
}

function routeKey(sessionKey: string, senderId: string | undefined): string {
  return JSON.stringify([sessionKey, senderId]);
}
