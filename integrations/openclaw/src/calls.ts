import { clip, MAX_ID_BYTES, type Effect, type EventOf, type Message } from "@turnkeeper/client";

import type { ToolCall, ToolCallChange, ToolResult } from "./host.ts";
import { asSend, isMessageTool, isReply, sendOutcome } from "./message.ts";
import type { Turn } from "./turn.ts";

/** Where in a turn a call was made. */
export interface Place {
  attempt: string;
  response: string | undefined;
}

interface Call {
  /** The call's id in events. Providers' ids can be long, and some use one many times. */
  id: string;
  place: Place;
  name: string;
  args: unknown;
  /** What was claimed, if the call is a send that was gated. */
  claimed?: Message;
  change?: Promise<ToolCallChange | undefined>;
  blocked?: boolean;
  rewritten?: boolean;
}

/** The last call to finish, where that was a text that reached the user. */
export interface LastText {
  text: string;
  unmarked: boolean;
  /** Whether the plugin kept OpenClaw from taking it as the reply. */
  rewritten: boolean;
}

/**
 * Reports a run's tool calls, and gates those of the message tool. Such a call is reported once it is claimed or has
 * its result, since only the result says for sure what it was.
 */
export class Calls {
  /** Whether any call has started. */
  any = false;
  /** Whether a call has failed, so that a warning about it would be true. */
  failed = false;
  /** Whether the plugin has blocked a send, which OpenClaw takes for a failure. */
  blocked = false;
  /** Whether OpenClaw took a send as the reply. */
  replied = false;
  lastText: LastText | undefined;

  readonly #turn: Turn;
  readonly #open = new Map<string, Call>();
  #wrote = false;

  constructor(turn: Turn) {
    this.#turn = turn;
  }

  /** Whether a call of the message tool is under way. */
  get sending(): boolean {
    return [...this.#open.values()].some((call) => isMessageTool(call.name));
  }

  isOpen(toolCallId: string): boolean {
    return this.#open.has(toolCallId);
  }

  started(toolCallId: string, name: string, args: unknown, place: Place): void {
    const call = { id: this.#turn.newId("call"), place, name, args };
    this.#open.set(toolCallId, call);
    this.any = true;
    if (!isMessageTool(name)) this.#reportStart(call);
  }

  /**
   * Says what to change about a send. The Codex harness asks twice: before the call has started, when it would refuse
   * a change, and again after. With no verdict nothing is changed.
   */
  gate({ toolCallId = "", params }: ToolCall): Promise<ToolCallChange | undefined> | undefined {
    const call = this.#open.get(toolCallId);
    const send = asSend(params, this.#turn.origin.route);
    if (!call || send?.to !== "source" || send.text === undefined) return undefined;
    call.claimed = send;
    return (call.change ??= this.#judge(call, send, params));
  }

  finished(toolCallId: string, result: ToolResult): void {
    const call = this.#open.get(toolCallId);
    this.#open.delete(toolCallId);
    if (!call || call.blocked) return;
    const sends = isMessageTool(call.name);
    const send = call.claimed ?? (sends ? asSend(call.args, this.#turn.origin.route, result) : undefined);
    if (send) {
      this.#finishSend(call, send, result);
      return;
    }
    if (sends) this.#reportStart(call);
    const [status, effect] = [toolStatus(result), effectOf(call.name)];
    // OpenClaw wakes the model by itself when background work ends, so no follow-up is to be asked for.
    const detached = status === "background" || undefined;
    this.#turn.report({ type: "tool.finished", attempt: call.place.attempt, call: call.id, status, detached });
    if (effect === "housekeeping") return;
    this.failed ||= status === "error";
    this.#wrote ||= effect === "write";
    this.lastText = undefined;
  }

  /** Finishes the calls that the run ended without a result for. */
  abandon(): void {
    for (const [toolCallId, call] of this.#open) this.finished(toolCallId, { isError: !isMessageTool(call.name) });
  }

  async #judge(call: Call, send: Message, params: ToolCall["params"]): Promise<ToolCallChange | undefined> {
    const { refusal, unjudged } = await this.#turn.claim({
      ...send,
      ...call.place,
      type: "send.started",
      send: call.id,
    });
    // Of all refusals, only this one shows that nothing is lost: the user has these very words.
    if (refusal?.reason === "already_sent") {
      this.blocked = call.blocked = true;
      return { block: true, blockReason: "The user has this message already. Do not send it again." };
    }
    // OpenClaw would take the send as the reply before the model has done the work. A second in a row is left to end the run.
    const early = send.final === undefined && !this.lastText?.unmarked && this.#turn.origin.expect === "required";
    if (!early || unjudged || refusal || !this.#turn.chose("unmarked")) return undefined;
    call.rewritten = true;
    return { params: { ...params, final: false } };
  }

  #reportStart({ id, place, name }: Call): void {
    const start = { call: id, name: clip(name, MAX_ID_BYTES), effect: effectOf(name) };
    this.#turn.report({ ...place, ...start, type: "tool.started" });
  }

  #finishSend({ id, place, claimed, rewritten = false }: Call, send: Message, result: ToolResult): void {
    const outcome = sendOutcome(send, result);
    // An unmarked reply that comes after the work is no acknowledgement.
    const final = send.final ?? (isReply(result) && this.#wrote && !claimed ? true : undefined);
    this.#turn.report({ ...send, ...place, ...outcome, type: "send.finished", send: id, final });
    const told = outcome.status === "delivered" && send.to === "source";
    this.failed ||= outcome.status !== "delivered";
    this.replied ||= isReply(result);
    this.lastText = told && send.text ? { text: send.text, unmarked: final === undefined, rewritten } : undefined;
  }
}

function effectOf(name: string): Effect {
  if (["read", "tool_search", "tool_describe"].includes(name)) return "read";
  // A call through the tool catalog is reported by itself, so its wrapper tells the model nothing more.
  return name === "tool_call" || name === "update_plan" ? "housekeeping" : "write";
}

function toolStatus({ isError, details }: ToolResult): EventOf<"tool.finished">["status"] {
  if (details?.status === "skipped") return "declined";
  if (isError) return "error";
  return details?.status === "running" ? "background" : "ok";
}
