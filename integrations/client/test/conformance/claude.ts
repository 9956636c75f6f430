import { once } from "node:events";
import { mkdirSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { Readable } from "node:stream";

import { createSdkMcpServer, tool } from "@anthropic-ai/claude-agent-sdk";

import { claudeAgent } from "../../src/adapters/claude-agent-sdk.ts";
import type { Agent } from "../../src/index.ts";
import { isNudge, lastSaid, offlineOptions, type Model } from "../claude.ts";
import type { World } from "./world.ts";

interface Chunk {
  choices: { delta: { content?: string; tool_calls?: { function: { name: string; arguments: string } }[] } }[];
}

/** Passes the SDK's requests to the suite's model, which speaks OpenAI's format. */
function translated(url: string): Model {
  let refused = false;
  return async function* (request, signal) {
    // The SDK answers a 400 by asking again with fewer features, and no script has lines for that.
    if (refused) {
      yield { status: 400 };
      return;
    }
    // The adapter interrupts this request, which no script has a line for. claude.test.ts counts it.
    if (isNudge(request)) {
      await once(signal, "abort");
      return;
    }
    const body = JSON.stringify({ stream: true, tools: request.tools, messages: [{ content: lastSaid(request) }] });
    const response = await fetch(`${url}/v1/chat/completions`, { method: "POST", body, signal });
    if (!response.ok || !response.body) {
      refused = response.status === 400;
      yield { status: response.status };
      return;
    }
    for await (const line of createInterface(Readable.fromWeb(response.body).on("error", () => undefined))) {
      if (!line.startsWith("data: {")) continue;
      const { content, tool_calls = [] } = (JSON.parse(line.slice(6)) as Chunk).choices[0]?.delta ?? {};
      if (content) yield { text: content };
      for (const call of tool_calls) yield { tool: call.function.name, input: JSON.parse(call.function.arguments) };
    }
  };
}

export async function agentFor(world: World): Promise<Agent> {
  // The workers of one case share the SDK's sessions. Run the suite with a scratch HOME.
  const home = join(homedir(), `case-${new URL(world.url).port}`);
  mkdirSync(home, { recursive: true });
  const offline = await offlineOptions(translated(world.url), home);
  return claudeAgent(
    ({ signal }) => {
      const tools = ["lookup", "save_note"].map((name) =>
        tool(name, name, {}, async () => ({ content: [{ type: "text", text: await world.tool(name, signal) }] })),
      );
      const own = createSdkMcpServer({ name: "own", tools, alwaysLoad: true });
      return { ...offline, tools: [], mcpServers: { own }, allowedTools: ["mcp__own__lookup", "mcp__own__save_note"] };
    },
    { effects: { mcp__own__lookup: "read" }, store: world.store },
  );
}
