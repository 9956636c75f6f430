import type { Chat, Expect, Mode } from "@turnkeeper/client";

import type { Config, ModelInput, Route, RunContext } from "./host.ts";
import { parseArguments } from "./message.ts";

/** How a run's replies reach its chat, and whether one is owed. */
export interface Conversation {
  chat: Chat;
  mode: Mode;
  expect: Expect;
  /** The chat's id for the message that the run answers. */
  messageId: string | undefined;
}

const INFO = /Conversation info: ⟦openclaw:ctx⟧\n```json\n(\{"chat_id":.*)\n/g;
const PRIVATE = /^Delivery: Final assistant text is not automatically delivered/m;

/**
 * No hook says whether the bot was mentioned or which mode is in force, but OpenClaw tells the model both. Where that
 * is missing, the mode is the configured one and a group is owed nothing. `route` is that of a person's message.
 */
export function describeRun(config: Config, run: RunContext, input: ModelInput, route?: Route): Conversation {
  // A key is agent:NAME:..., and an agent may have any name.
  const parts = (run.sessionKey ?? "").split(":").slice(2);
  const kind = parts.find((part) => ["group", "channel", "direct"].includes(part)) ?? "direct";
  const notes = notesOf(input);
  const info = parseArguments([...notes.matchAll(INFO)].at(-1)?.[1]);
  const chat = kind !== "direct" || info?.is_group_chat === true ? "group" : "direct";
  // Whether such a run's text is posted shows only when it is.
  if (!route) return { chat, mode: "tool_only", expect: "optional", messageId: undefined };

  const { visibleReplies, groupChat } = config.messages ?? {};
  const configured = chat === "group" ? (groupChat?.visibleReplies ?? visibleReplies) : visibleReplies;
  const overheard = info?.inbound_event_kind === "room_event";
  const toolOnly = info ? overheard || PRIVATE.test(notes) : configured === "message_tool";
  const owed = !overheard && (chat === "direct" || info?.was_mentioned === true);
  return {
    chat,
    mode: toolOnly ? "tool_only" : "automatic",
    expect: owed ? "required" : "optional",
    messageId: typeof info?.message_id === "string" ? info.message_id : undefined,
  };
}

/** The built-in harness gives its notes as a message of their own, in which a part may be quoted. Codex has them in the prompt. */
function notesOf({ prompt = "", historyMessages }: ModelInput): string {
  const last = historyMessages?.at(-1);
  if (last?.customType !== "openclaw.runtime-context") return prompt;
  const text = typeof last.content === "string" ? last.content : (last.content?.[0]?.text ?? "");
  return text.replace(/^".*"$/gm, (quoted) => (parseArguments(`{"text":${quoted}}`)?.text as string | undefined) ?? "");
}

/** Whether a person's message started the run, and not a heartbeat, a schedule or another agent. */
export function isFromUser(run: RunContext): boolean {
  return run.trigger === "user" && run.senderId !== undefined && !isFromAgent(run);
}

/** Whether the run carries a message from another session, such as a sub-agent's result. */
export function isFromAgent(run: RunContext): boolean {
  return run.runId?.startsWith("announce:") === true || run.inputProvenance?.kind === "inter_session";
}
