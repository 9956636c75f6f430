import { clip, MAX_ID_BYTES, type Message, type Verdict } from "@turnkeeper/client";

import type { Arguments, ToolCall, ToolCallChange, ToolEvent } from "./host.ts";
import { asSend, effectOf, sendStatus, toolStatus } from "./tools.ts";
import type { Turn } from "./turn.ts";

interface Call {
  /** The call's id in events. Providers' ids can be long, and some use one many times. */
  id: string;
  attempt: string;
  send?: Message;
  verdict?: Promise<Verdict>;
  blocked?: boolean;
}

/** Reports a run's tool calls, and gates those of the message tool. */
export class Calls {
  readonly #turn: Turn;
  readonly #attempt: () => string;
  readonly #open = new Map<string, Call>();

  /** A run that the plugin starts has no sender, so OpenClaw's per-sender limits on tools would not hold in it. */
  readonly #ours: boolean;

  constructor(turn: Turn, attempt: () => string, ours: boolean) {
    this.#turn = turn;
    this.#attempt = attempt;
    this.#ours = ours;
  }

  offered(tools: { name?: string }[]): void {
    for (const { name } of tools) if (name && !this.#ours) this.#turn.tools.add(name);
  }

  started({ toolCallId, name, args }: ToolEvent): void {
    if (toolCallId && name) this.#start(toolCallId, name, args ?? {});
  }

  /** Waits for a send's verdict and says what to change. With no verdict it changes nothing. */
  async gate({ toolCallId, toolName, params }: ToolCall): Promise<ToolCallChange | undefined> {
    this.offered([{ name: toolName }]);
    if (!this.#turn.tools.has(toolName)) return { block: true, blockReason: "This tool is not available here." };
    if (!toolCallId || !asSend(toolName, params, this.#turn.route)) return undefined;
    const call = this.#start(toolCallId, toolName, params);
    const verdict = await call.verdict;
    if (!verdict || verdict.unjudged) return undefined;
    if (verdict.refusal) {
      call.blocked = true;
      return { block: true, blockReason: `Not sent, and do not send it again. ${verdict.refusal.explanation}` };
    }
    // OpenClaw would take the send as the reply and end the run before the model has done the work.
    const unmarked = call.send?.kind === "text" && call.send.final === undefined;
    return unmarked ? { params: { ...params, final: false } } : undefined;
  }

  finished(event: ToolEvent): void {
    const call = this.#open.get(event.toolCallId ?? "");
    if (!call) return;
    this.#open.delete(event.toolCallId ?? "");
    const { id, attempt, send } = call;
    if (!send) {
      this.#turn.report({ type: "tool.finished", attempt, call: id, status: toolStatus(event) });
    } else if (!call.blocked) {
      const details = event.result?.details;
      this.#turn.report({
        ...(send.to ? {} : { ...send, to: details?.sourceReplyRoute === "current-source" ? "source" : "other" }),
        type: "send.finished",
        attempt,
        send: id,
        status: sendStatus(send, event),
        receipt: details?.messageDelivery?.primaryPlatformMessageId,
      });
    }
  }

  /** Finishes the calls that the run ended without a result for. */
  abandon(): void {
    for (const [toolCallId, call] of this.#open) this.finished({ toolCallId, isError: !call.send });
  }

  #start(toolCallId: string, name: string, args: Arguments): Call {
    const known = this.#open.get(toolCallId);
    if (known) return known;
    const send = asSend(name, args, this.#turn.route);
    const call: Call = { id: this.#turn.newId(send ? "send" : "call"), attempt: this.#attempt() };
    this.#open.set(toolCallId, call);
    const { id, attempt } = call;
    if (!send) {
      this.#turn.report({
        type: "tool.started",
        attempt,
        call: id,
        name: clip(name, MAX_ID_BYTES),
        effect: effectOf(name, args),
      });
    } else {
      call.send = send;
      // A send that may be going elsewhere is reported once its result says where it went.
      if (send.to) call.verdict = this.#turn.claim({ ...send, attempt, send: id });
    }
    return call;
  }
}
