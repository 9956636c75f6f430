import { setTimeout as sleep } from "node:timers/promises";

import type { Decision } from "@turnkeeper/client";

import type { Runtime } from "./host.ts";
import { Run } from "./run.ts";
import type { Tracker } from "./tracker.ts";

/** The user has this long after a run's end to stop its turn, or to write again. */
const GRACE_MS = 3000;
/** A decision that an outage held up for longer is left to lapse: the chat has moved on. */
const LAPSE_MS = 2 * 60_000;
/** OpenClaw's mark on a run whose answer stayed private, and which it will not recover by itself. */
const STAYED_PRIVATE = "message-tool-not-called";
/** The importer joins a run whose id is this and a turn's name to that turn. */
const RUN_PREFIX = "turnkeeper:";

// OpenClaw posts the closing text of a run that a plugin starts, whatever the chat's mode, so the model must know.
const ASK =
  "[System] Your last text stayed private, and the user has not seen it. Write your answer to the user now, as plain " +
  "text: this time it is posted to the chat. Leave out any private notes. If no answer is due, write only NO_REPLY.";

/**
 * Carries out a `continue` for an answer that stayed private: a new run on the same transcript, reported as an attempt
 * of the same turn. It has no tools, so it can repeat no work and do nothing that the sender may not.
 */
export async function askForAnswer(runtime: Runtime, tracker: Tracker, decision: Decision, signal: AbortSignal) {
  const run = tracker.current(decision);
  if (decision.reason !== "text_not_sent" || !run?.may("private")) return;
  const { turn } = run;
  await sleep(GRACE_MS, undefined, { signal });
  const wanted = () =>
    tracker.current(decision) === run &&
    tracker.hasLastWord(turn) &&
    run.ended?.terminalReply?.code === STAYED_PRIVATE &&
    Date.now() - turn.updated < LAPSE_MS;
  if (!wanted()) return;

  const attempt = turn.newId("attempt");
  const start = { type: "attempt.started", attempt, purpose: "finalizer", decision: decision.number } as const;
  if (!(await turn.claimDecision(start, signal))) return;
  if (!wanted()) {
    turn.report({ type: "attempt.ended", attempt, status: "aborted" });
    return;
  }
  const next = new Run(RUN_PREFIX + turn.origin.key.turn, turn, { purpose: "finalizer", claimed: attempt });
  tracker.add(next);
  try {
    const { sessionKey } = turn.origin;
    await runtime.subagent.run({
      sessionKey,
      message: ASK,
      deliver: true,
      disableTools: true,
      assertCurrent() {
        if (turn.stopped) throw new Error("the user stopped the turn before its answer was asked for");
      },
      idempotencyKey: next.id,
    });
  } catch (error) {
    next.end({ phase: "error", error: String(error) });
    throw error;
  }
}

/** Tells the chat that the work goes on. It carries out a `status`, or answers the alert for a stall. */
export async function sendStatus(runtime: Runtime, run: Run, text: string, decision: Decision, signal: AbortSignal) {
  const { turn } = run;
  const { route, expect } = turn.origin;
  // The user may have had the whole answer, and be waiting for nothing.
  const wanted = () => !run.stopped && !run.calls.replied && !run.calls.lastText?.unmarked;
  if (!route || expect !== "required" || !run.may("status") || !wanted()) return;
  const { channel, ...address } = route;
  const adapter = await runtime.channel.outbound.loadAdapter(channel);
  const sendText = adapter?.sendText?.bind(adapter);
  if (!sendText) throw new Error(`the ${channel} channel cannot send text for a plugin`);

  const send = turn.newId("status");
  const number = decision.kind === "status" ? decision.number : undefined;
  if (!(await turn.claimDecision({ type: "send.started", send, final: false, text, decision: number }, signal))) return;
  if (!wanted()) {
    turn.report({ type: "send.finished", send, status: "failed" });
    return;
  }
  try {
    const { messageId } = await sendText({ ...address, cfg: runtime.config.current(), text });
    turn.report({ type: "send.finished", send, status: "delivered", receipt: messageId });
  } catch (error) {
    turn.report({ type: "send.finished", send, status: "unknown" });
    throw error;
  }
}
