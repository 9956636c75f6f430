import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { tool, ToolLoopAgent } from "ai";
import { z } from "zod";

import { aiSdkAgent } from "../../src/adapters/ai-sdk.ts";
import type { Agent } from "../../src/index.ts";
import type { World } from "./world.ts";

export function agentFor(world: World): Promise<Agent> {
  const remote = (name: string) =>
    tool({ inputSchema: z.object({}), execute: (_, { abortSignal }) => world.tool(name, abortSignal) });
  const agent = new ToolLoopAgent({
    model: createOpenAICompatible({ name: "scripted", baseURL: `${world.url}/v1` })("scripted"),
    tools: { lookup: remote("lookup"), save_note: remote("save_note") },
    maxRetries: 0,
  });
  return Promise.resolve(aiSdkAgent(agent, { effects: { lookup: "read" }, store: world.store }));
}
