// Runs the real Claude Agent SDK offline, against a mock of the Messages API.

import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";

import type { Options } from "@anthropic-ai/claude-agent-sdk";

export interface MessagesRequest {
  messages: { role: string; content: unknown }[];
  tools?: { name: string }[];
}

/** A piece of a response: answer text, a call by the tool's short name, or an HTTP error in place of it all. */
export type Piece = { text: string } | { tool: string; input?: unknown } | { status: number };
export type Model = (request: MessagesRequest, hungUp: AbortSignal) => AsyncIterable<Piece> | Iterable<Piece>;

/** Whether a request is the SDK's own call after an empty response. */
export function isNudge({ messages }: MessagesRequest): boolean {
  return lastSaid({ messages }).includes("had no visible output");
}

/** Everything after the model's last words, as JSON. */
export function lastSaid({ messages }: MessagesRequest): string {
  return JSON.stringify(messages.slice(messages.findLastIndex(({ role }) => role === "assistant") + 1));
}

/** Serves a model, and gives the options that point the SDK at it and at nothing else. */
export async function offlineOptions(model: Model, home: string): Promise<Options> {
  const server = createServer((request, response) => {
    if (!/^\/v1\/messages(\?|$)/.test(request.url ?? "")) return void response.writeHead(404).end();
    json(request)
      .then((body) => respond(model, body as MessagesRequest, response))
      .catch(() => response.destroy());
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  return {
    cwd: home,
    model: "claude-sonnet-4-5",
    systemPrompt: "You are a chat bot.",
    title: "A chat",
    settingSources: [],
    strictMcpConfig: true,
    env: {
      PATH: "/usr/bin:/bin",
      HOME: home,
      CLAUDE_CONFIG_DIR: `${home}/config`,
      ANTHROPIC_BASE_URL: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
      ANTHROPIC_API_KEY: "invented",
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
      CLAUDE_CODE_MAX_RETRIES: "0",
      DISABLE_TELEMETRY: "1",
      DISABLE_AUTOUPDATER: "1",
    },
  };
}

async function respond(model: Model, request: MessagesRequest, out: ServerResponse): Promise<void> {
  const hungUp = new AbortController();
  out.on("close", () => hungUp.abort());
  const send = (type: string, fields: object = {}) =>
    out.write(`event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`);
  const start = () => {
    if (out.headersSent) return;
    out.writeHead(200, { "Content-Type": "text/event-stream" });
    const usage = { input_tokens: 10, output_tokens: 0 };
    send("message_start", {
      message: { id: `msg_${randomUUID()}`, type: "message", role: "assistant", model: "m", content: [], usage },
    });
  };
  const blocks: string[] = [];
  const endBlock = () => blocks.length > 0 && send("content_block_stop", { index: blocks.length - 1 });
  const add = (block: { type: string } & Record<string, unknown>, delta: object) => {
    start();
    if (block.type !== "text" || blocks.at(-1) !== "text") {
      endBlock();
      send("content_block_start", { index: blocks.push(block.type) - 1, content_block: block });
    }
    send("content_block_delta", { index: blocks.length - 1, delta });
  };

  for await (const piece of model(request, hungUp.signal)) {
    if ("status" in piece) {
      const body = JSON.stringify({ type: "error", error: { type: "api_error", message: "a scripted failure" } });
      return void out.writeHead(piece.status, { "Content-Type": "application/json" }).end(body);
    }
    if ("text" in piece) {
      add({ type: "text", text: "" }, { type: "text_delta", text: piece.text });
    } else {
      const name = request.tools?.find((tool) => tool.name.endsWith(`__${piece.tool}`))?.name ?? piece.tool;
      const delta = { type: "input_json_delta", partial_json: JSON.stringify(piece.input ?? {}) };
      add({ type: "tool_use", id: `toolu_${randomUUID()}`, name, input: {} }, delta);
    }
  }
  start();
  endBlock();
  const stop_reason = blocks.includes("tool_use") ? "tool_use" : "end_turn";
  send("message_delta", { delta: { stop_reason }, usage: { output_tokens: 5 } });
  send("message_stop");
  out.end();
}
