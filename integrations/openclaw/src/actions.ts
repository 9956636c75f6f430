import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";

import type { Decision } from "@turnkeeper/client";

import type { Runtime } from "./host.ts";
import { Run } from "./run.ts";
import type { Tracker } from "./tracker.ts";
import type { Turn } from "./turn.ts";

/** OpenClaw posts, or starts a recovery of its own, just after a run's end. Either withdraws the decision. */
const GRACE_MS = 2000;
/** A decision that an outage held up for longer is left to lapse: the chat has moved on. */
const STALE_MS = 2 * 60_000;

// OpenClaw posts the closing text of a run that a plugin starts, whatever the chat's mode, so the model must know.
const RULES = "Answer in plain text, not with the message tool: this time it is posted to the chat. Repeat no work.";
const SEND_THE_ANSWER = `[System] Your last answer stayed private, and the user has not seen it. Give it now. ${RULES}`;
const GO_ON = `[System] Your run ended before the user had an answer. Finish the request, then answer. ${RULES}`;

/** Carries out a `continue`: a new run on the same transcript, reported as an attempt of the same turn. */
export async function resume(runtime: Runtime, tracker: Tracker, turn: Turn, decision: Decision, signal: AbortSignal) {
  await sleep(GRACE_MS, undefined, { signal });
  const wanted = () => tracker.isLatest(turn) && turn.running === 0 && Date.now() - turn.updated < STALE_MS;
  if (!turn.route || !wanted()) return;
  const attempt = await turn.handle.resume(decision, undefined, signal);
  if (!attempt) return;
  if (!wanted()) {
    attempt.end(new Error("the chat moved on while the claim waited"));
    return;
  }

  const runId = randomUUID();
  const run = new Run(turn, attempt);
  tracker.add(runId, run);
  const message = decision.reason === "text_not_sent" ? SEND_THE_ANSWER : GO_ON;
  try {
    // The key becomes the run's id.
    await runtime.subagent.run({ sessionKey: turn.sessionKey, message, deliver: true, idempotencyKey: runId });
  } catch (error) {
    run.end({ phase: "error", error: String(error) });
    throw error;
  }
}

/** Tells the chat, in a status line, that the model has gone quiet. */
export async function tellOfStall(runtime: Runtime, turn: Turn, text: string): Promise<void> {
  if (!turn.route || turn.running === 0) return;
  const { channel, ...address } = turn.route;
  const adapter = await runtime.channel.outbound.loadAdapter(channel);
  const sendText = adapter?.sendText?.bind(adapter);
  if (!sendText) throw new Error(`the ${channel} channel cannot send text for a plugin`);

  const send = turn.newId("status");
  if (!(await turn.claim({ send, final: false, text })).granted) return;
  try {
    const { messageId } = await sendText({ ...address, cfg: runtime.config.current(), text });
    turn.report({ type: "send.finished", send, status: "delivered", receipt: messageId });
  } catch (error) {
    turn.report({ type: "send.finished", send, status: "unknown" });
    throw error;
  }
}
