import type { Effect, EventOf, Message } from "@turnkeeper/client";

import type { Arguments, Route, ToolEvent } from "./host.ts";

const ATTACHMENTS = ["media", "mediaUrl", "mediaUrls", "path", "filePath", "buffer", "attachments"];
const TARGETS = ["target", "to", "channelId", "targets"];

/** Reads a call of the message tool as a send. `to` is left out where only the result can tell. */
export function asSend(name: string, args: Arguments, route: Route | undefined): Message | undefined {
  const action = args.action ?? "send";
  if (name !== "message" || args.dryRun === true) return undefined;
  if (action !== "send" && action !== "reply" && action !== "react") return undefined;

  const has = (key: string) => (Array.isArray(args[key]) ? args[key].length > 0 : Boolean(args[key]));
  const isHere = (target: unknown) => route && [target, `${route.channel}:${String(target)}`].includes(route.to);
  const elsewhere =
    TARGETS.some((key) => has(key) && !isHere(args[key])) ||
    (has("channel") && args.channel !== route?.channel) ||
    (has("threadId") && String(args.threadId) !== String(route?.threadId));
  return {
    kind: action === "react" ? "reaction" : "text",
    to: elsewhere ? undefined : "source",
    final: typeof args.final === "boolean" ? args.final : undefined,
    text: typeof args.message === "string" && !ATTACHMENTS.some(has) ? args.message : undefined,
  };
}

export function effectOf(name: string, args: Arguments): Effect {
  if (["read", "tool_search", "tool_describe"].includes(name)) return "read";
  // A send through the tool catalog is reported as a call of its own, so its wrapper tells the model nothing more.
  const wrapsSend = name === "tool_call" && /(^|:)message$/.test(String(args.id));
  return wrapsSend || name === "update_plan" ? "housekeeping" : "write";
}

export function toolStatus({ isError, result }: ToolEvent): EventOf<"tool.finished">["status"] {
  if (isError) return "error";
  return result?.details?.status === "running" ? "background" : "ok";
}

export function sendStatus(send: Message, { isError, result }: ToolEvent): EventOf<"send.finished">["status"] {
  const { ok, messageDelivery } = result?.details ?? {};
  if (messageDelivery?.partialDelivery) return "partial";
  if (isError || ok === false || ["failed", "suppressed"].includes(messageDelivery?.status ?? "")) return "failed";
  return messageDelivery?.status === "settled" || (send.kind === "reaction" && ok === true) ? "delivered" : "unknown";
}
