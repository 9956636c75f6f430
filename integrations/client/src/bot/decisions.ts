import type { Client } from "../client.ts";
import type { Handler, Handlers } from "../dispatch.ts";
import type { Message } from "../reporter.ts";
import { pause } from "../wait.ts";
import type { Decision } from "../wire.ts";
import { refusedForGood, type Channel } from "./channel.ts";
import { draftOf } from "./run.ts";
import { LocalTurn, type Sessions } from "./sessions.ts";

export interface DecisionContext {
  client: Client;
  channel: Channel;
  sessions: Sessions;
  notice: string;
  status: string;
  onAlert: (decision: Decision) => unknown;
  /** Claims and runs the attempt that a decision asks for. */
  resume: (turn: LocalTurn, decision: Decision) => Promise<void>;
  /** Gives an input a turn of its own. */
  requeue: (turn: LocalTurn, input: string) => void;
}

/** The worker that ran a turn has its text and its draft, so the others give it this long to act first. */
const HEAD_START_MS = 300;
/** Only that worker has a steer's text, and it may have to find the decision by its next sweep. */
const REQUEUE_HEAD_START_MS = 12_000;

/** Returns the handlers with which a bot carries out every decision. */
export function handlersFor(context: DecisionContext): Handlers {
  const { client, notice, status, onAlert } = context;
  const handler =
    (carryOut: (turn: LocalTurn, decision: Decision) => unknown): Handler =>
    async (_, decision, closed) => {
      const turn = context.sessions.find(decision) ?? (await takeOver(context, decision, closed));
      // A Stop in an outage may have missed an older turn, which the service still thinks is owed something.
      if (turn?.stopping.signal.aborted && decision.kind !== "retract") turn.handle.report({ type: "turn.cancelled" });
      else if (turn) await carryOut(turn, decision);
    };
  const resume = handler(context.resume);
  const tellOfStall = handler(({ outbox, stopping }) => outbox.send({ text: status, final: false }, stopping));
  return {
    finalize: resume,
    continue: resume,
    retry: resume,
    follow_up: resume,
    deliver: handler((turn, decision) => send(client, turn, decision, { text: decision.text ?? "", final: true })),
    fallback: handler((turn, decision) => send(client, turn, decision, { text: notice, kind: "notice" })),
    status: handler((turn, decision) => send(client, turn, decision, { text: status, final: false })),
    retract: handler(retract),
    reconcile: handler((turn, decision) => reconcile(client, turn, decision)),
    requeue: handler((turn, { input }) => input && context.requeue(turn, input)),
    alert: async (turn, decision, closed) => {
      if (decision.reason === "stalled") await tellOfStall(turn, decision, closed);
      await onAlert(decision);
    },
    close: (_, decision) => (decision.outcome === "unanswered" || decision.outcome === "unknown") && onAlert(decision),
  };
}

/** Reads a turn that another worker started. It gives undefined if that worker has carried the decision out. */
async function takeOver(
  context: DecisionContext,
  decision: Decision,
  closed: AbortSignal,
): Promise<LocalTurn | undefined> {
  const { client, channel, sessions } = context;
  if (decision.reason !== "worker_lost") {
    await pause(decision.kind === "requeue" ? REQUEUE_HEAD_START_MS : HEAD_START_MS, closed);
  }
  const { session, turn, address, expect, chat, mode, decisions } = await client.get(decision);
  if (decision.pending && !decisions.some(({ number, pending }) => number === decision.number && pending))
    return undefined;
  const message = { session, id: turn, address, optional: expect === "optional", group: chat === "group" };
  return sessions.find(decision) ?? sessions.add(new LocalTurn(client.turn(decision), channel, message, mode));
}

function send(
  client: Client,
  { outbox, stopping }: LocalTurn,
  decision: Decision,
  message: Message & { text: string },
): Promise<unknown> {
  const draft = decision.kind !== "status" && outbox.channel.hasDrafts ? draftOf(decision) : undefined;
  const awaitVerdict = !client.mayGoAhead(decision);
  return outbox.send({ ...message, decision: decision.number }, { awaitVerdict, signal: stopping.signal, draft });
}

/** A delete that fails for now throws, and so is tried again. After a refusal the decision lapses. */
async function retract({ outbox }: LocalTurn, { send, receipt, attempt }: Decision): Promise<void> {
  if (!send || !receipt || !outbox.channel.hasDrafts) return;
  try {
    await outbox.retract({ send, receipt }, attempt);
  } catch (error) {
    if (!refusedForGood(error)) throw error;
    outbox.warn("delete a draft", error);
  }
}

/** Without a way to look, nothing is sent again on a guess, and the turn closes as unknown. */
async function reconcile(client: Client, { outbox, handle }: LocalTurn, { send, attempt }: Decision): Promise<void> {
  const { channel, to } = outbox;
  const records = await Array.fromAsync(client.log(handle));
  const claim = records.filter((r) => r.type === "send.started").find((r) => r.send === send && r.attempt === attempt);
  if (!send || !claim?.text) return;
  const finished = { type: "send.finished", attempt, send } as const;
  const draft = records.filter((r) => r.type === "send.finished").find((r) => r.send === claim.replaces && r.receipt);
  if (draft?.receipt && channel.hasDrafts) {
    // An edit is safe to make again.
    await channel.edit(to, draft.receipt, claim.text);
    handle.report({ ...finished, status: "delivered", receipt: draft.receipt });
  } else if (channel.canFind) {
    const receipt = await channel.find(to, claim.text);
    handle.report({
      ...finished,
      ...(receipt ? { status: "delivered", receipt } : { status: "failed", retryable: true }),
    });
  }
}
