import type { Stop, Usage } from "@turnkeeper/client";

import type { Row } from "./host.ts";

const STOPS: Partial<Record<string, Stop>> = {
  toolUse: "tool_use",
  length: "length",
  error: "error",
  aborted: "error",
};

/** Reads a transcript row as a model's response. OpenClaw's copies of its own posts are not one. */
export function asResponse(row: Row): { stop: Stop; calls: number; text: string; usage: Usage } | undefined {
  if (row.role !== "assistant" || row.model === "delivery-mirror" || row.model === "gateway-injected") return undefined;
  const blocks = typeof row.content === "string" ? [{ type: "text", text: row.content }] : (row.content ?? []);
  const stop = STOPS[row.stopReason ?? ""] ?? "stop";
  const answer = blocks.filter((block) => block.type === "text" && !block.textSignature?.includes('"commentary"'));
  const { input = 0, output = 0, cacheRead = 0, cacheWrite = 0 } = row.usage ?? {};
  return {
    stop,
    calls: stop === "error" ? 0 : blocks.filter((block) => block.type === "toolCall").length,
    text: stop === "tool_use" ? "" : answer.map((block) => block.text).join("\n"),
    usage: { input_tokens: Math.round(input + cacheRead + cacheWrite), output_tokens: Math.round(output) },
  };
}
