import type { Chat, Expect, Mode } from "@turnkeeper/client";

import type { Config, Route, RunContext } from "./host.ts";

/** Says how a run's replies reach its chat, and whether one is owed. `route` is that of the message it answers. */
export function describeRun(
  config: Config,
  run: RunContext,
  route: Route | undefined,
): { chat: Chat; mode: Mode; expect: Expect } {
  // A key is agent:NAME:..., and an agent may have any name.
  const parts = (run.sessionKey ?? "").split(":").slice(2);
  const kind = parts.find((part) => ["group", "channel", "direct"].includes(part)) ?? "direct";
  const chat = kind === "direct" ? "direct" : "group";

  const { visibleReplies, groupChat } = config.messages ?? {};
  const setting = chat === "group" ? (groupChat?.visibleReplies ?? visibleReplies) : visibleReplies;

  // No hook says whether the bot was mentioned, so a group that may be met with silence is never owed a reply.
  const silence =
    config.surfaces?.[route?.channel ?? ""]?.silentReply?.group ?? config.agents?.defaults?.silentReply?.group;
  const owed = route !== undefined && !(chat === "group" && silence === "allow");
  return { chat, mode: setting === "message_tool" ? "tool_only" : "automatic", expect: owed ? "required" : "optional" };
}

/** Whether a person's message started the run, and not a heartbeat, a schedule or another agent. */
export function isFromUser(run: RunContext): boolean {
  return run.trigger === "user" && (run.inputProvenance?.kind ?? "external_user") === "external_user";
}
