import type { EventOf, Message } from "@turnkeeper/client";

import type { Arguments, Route, ToolResult } from "./host.ts";

// The importer reads message calls as this file does. testdata/openclaw-message-calls.json holds both to it.

const TEXT_ACTIONS = ["", "send", "reply", "thread-reply", "sendWithEffect"];
const RICH_ACTIONS = ["poll", "upload-file", "sendAttachment", "sticker"];
const TEXTS = ["message", "text", "content"];
const TARGETS = ["target", "to", "channelId", "targets"];
const ATTACHMENTS = [
  ...["media", "mediaUrl", "mediaUrls", "path", "filePath", "buffer", "attachments"],
  ...["presentation", "interactive", "buttons"],
];

export function isMessageTool(name: string): boolean {
  return /(^|__|[./:])message$/.test(name);
}

/** Reads a call of the message tool as a send, if it is one. Only the result can show that a target was the source. */
export function asSend(input: unknown, route: Route | undefined, result: ToolResult = {}): Message | undefined {
  const args = parseArguments(input);
  const action = word(args?.action);
  const taken = isReply(result);
  const posts = args && args.dryRun !== true && [...TEXT_ACTIONS, ...RICH_ACTIONS, "react"].includes(action);
  if (!args || (!posts && !taken)) return undefined;

  const has = (key: string) => words(args[key]).length > 0;
  const plain = TEXT_ACTIONS.includes(action) && !ATTACHMENTS.some(has);
  const text = (plain && word(args[TEXTS.find(has) ?? ""])) || undefined;
  const kind = action === "react" ? "reaction" : "text";
  const marked = typeof args.final === "boolean" ? args.final : { final: true, progress: false }[word(args.kind)];
  const here = taken || result.details?.sourceReplyRoute === "current-source" || !namesAnotherChat(args, route);
  // Nobody acknowledges a request with a poll or a file.
  const final = marked ?? (taken && kind === "text" && text === undefined ? true : undefined);
  return { kind, to: here ? "source" : "other", final, text };
}

/** Whether OpenClaw took a send as the reply. */
export function isReply({ details }: ToolResult): boolean {
  return details?.messageDelivery?.sourceReplyDelivered === true;
}

export function sendOutcome(send: Message, result: ToolResult): Pick<EventOf<"send.finished">, "status" | "receipt"> {
  const { ok, messageId, messageDelivery: delivery, result: inner, status: own } = result.details ?? {};
  const receipt = word(delivery?.primaryPlatformMessageId ?? messageId ?? inner?.messageId) || undefined;
  const status = word(delivery?.status ?? own);
  if (delivery?.partialDelivery) return { status: "partial", receipt };
  if (result.isError || ok === false || ["failed", "suppressed"].includes(status)) return { status: "failed", receipt };
  const arrived = status === "settled" || receipt !== undefined || (send.kind === "reaction" && ok === true);
  return { status: arrived ? "delivered" : "unknown", receipt };
}

/** Whether a target is the chat of a route. OpenClaw writes one with or without its channel. */
export function isChat(route: Route | undefined, target: string): boolean {
  const bare = (name: string) => name.replace(`${route?.channel ?? ""}:`, "");
  return route !== undefined && bare(target) === bare(route.to);
}

function namesAnotherChat(args: Arguments, route: Route | undefined): boolean {
  const [channel, thread] = [word(args.channel), word(args.threadId)];
  return (
    TARGETS.flatMap((key) => words(args[key])).some((target) => !isChat(route, target)) ||
    (channel !== "" && route !== undefined && channel !== route.channel) ||
    (thread !== "" && thread !== word(route?.threadId))
  );
}

/** Reads an object, or a string that holds one. */
export function parseArguments(input: unknown): Arguments | undefined {
  try {
    const value: unknown = typeof input === "string" ? JSON.parse(input) : input;
    return typeof value === "object" && value !== null ? (value as Arguments) : undefined;
  } catch {
    return undefined;
  }
}

/** A value as text, so that an id is the same as a number and as a string. */
function word(value: unknown): string {
  return typeof value === "string" ? value : value === undefined || value === null ? "" : JSON.stringify(value);
}

function words(value: unknown): string[] {
  return [value].flat().map(word).filter(Boolean);
}
