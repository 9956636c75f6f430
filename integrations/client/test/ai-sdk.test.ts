// What the conformance suite cannot see: the agent's own settings, and what the model is shown.

import assert from "node:assert/strict";
import { test } from "node:test";

import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { tool, ToolLoopAgent } from "ai";
import { z } from "zod";

import { aiSdkAgent } from "../src/adapters/ai-sdk.ts";
import { setUpBot } from "./support.ts";

interface Request {
  messages: { role: string; content: string | null }[];
  tools?: { function: { name: string } }[];
}

/** Each line is a text, an HTTP status, or a call. */
function scripted(...script: (string | number | [name: string, input: object])[]) {
  const requests: Request[] = [];
  const fetch = (_: unknown, init?: RequestInit) => {
    const line = script[requests.push(JSON.parse(init?.body as string) as Request) - 1] ?? 400;
    if (typeof line === "number") return Response.json({}, { status: line, headers: { "retry-after-ms": "1" } });
    if (typeof line === "string")
      return Response.json({ choices: [{ message: { content: line }, finish_reason: "stop" }] });
    const call = { id: `call_${requests.length}`, function: { name: line[0], arguments: JSON.stringify(line[1]) } };
    return Response.json({ choices: [{ message: { tool_calls: [call] }, finish_reason: "tool_calls" }] });
  };
  const provider = createOpenAICompatible({
    name: "m",
    baseURL: "http://127.0.0.1",
    fetch: (...args) => Promise.resolve(fetch(...args)),
  });
  const shown = (n: number) => requests[n]?.messages.map(({ role, content }) => `${role}: ${content ?? ""}`.trim());
  return { model: provider("m"), requests, shown };
}

const inputSchema = z.object({});

test("the agent's own settings, retries and callbacks still apply", async (t) => {
  const { model, requests, shown } = scripted(503, ["count", {}], "Two.");
  const called: string[] = [];
  const count = tool({
    inputSchema,
    async *execute() {
      yield await Promise.resolve("one");
      yield "two";
    },
  });
  const agent = new ToolLoopAgent({
    model,
    tools: { count, hidden: count },
    activeTools: ["count"],
    prepareCall: (call) => ({ ...call, instructions: "Be brief." }),
    prepareStep: () => void called.push("prepare"),
    onLanguageModelCallEnd: () => void called.push("response"),
    onStepEnd: () => void called.push("step"),
  });
  const { say, posts } = await setUpBot(t, { agent: aiSdkAgent(agent) });

  const turn = await say("Count");
  assert.deepEqual([posts, turn.attempts.length], [["Two."], 1]);
  assert.deepEqual(called, ["prepare", "response", "step", "prepare", "response", "step"]);
  assert.deepEqual(
    requests[2]?.tools?.map((offered) => offered.function.name),
    ["count", "message"],
  );
  assert.deepEqual(shown(2), ["system: Be brief.", "user: Count", "assistant:", "tool: two"]);
});

test("a later turn sees an answer sent by the message tool, and only as many turns as it should", async (t) => {
  const { model, requests, shown } = scripted(["message", { text: "One.", final: true }], "Two.", "Three.");
  const { say } = await setUpBot(t, { agent: aiSdkAgent(new ToolLoopAgent({ model }), { history: 1 }) });

  for (const text of ["1", "2", "3"]) await say(text);
  assert.deepEqual(shown(1), ["user: 1", "assistant:", "tool: Sent.", "user: 2"]);
  assert.match(JSON.stringify(requests[1]), /One\./);
  assert.deepEqual(shown(2), ["user: 2", "assistant: Two.", "user: 3"]);
});

test("a steer reaches the model before its next call, and stays in view", async (t) => {
  const { model, shown } = scripted(["wait", {}], ["wait", {}], "Both done.");
  const results: string[] = [];
  const wait = tool({
    inputSchema,
    execute: async (): Promise<string> => {
      results.push(await bot.steer({ session: "chat", id: "more", text: "And this" }));
      return "ok";
    },
  });
  const { bot, say, posts } = await setUpBot(t, { agent: aiSdkAgent(new ToolLoopAgent({ model, tools: { wait } })) });

  await say("Do that");
  assert.deepEqual([posts, results], [["Both done."], ["steered", "duplicate"]]);
  assert.deepEqual(shown(2), ["user: Do that", "assistant:", "tool: ok", "user: And this", "assistant:", "tool: ok"]);
});

test("a call that gets no result does not break the session", async (t) => {
  const { model, shown } = scripted(["ask", {}], "I cannot ask.", "Hello.");
  const tools = { ask: tool({ inputSchema, outputSchema: z.string() }) };
  const { say, posts } = await setUpBot(t, { agent: aiSdkAgent(new ToolLoopAgent({ model, tools })) });

  await say("Ask me");
  await say("Hi");
  assert.deepEqual(posts, ["I cannot ask.", "Hello."]);
  assert.match(String(shown(1)), /not known: ask/);
});

test("an agent's own tool named message is not replaced unasked", () => {
  const agent = new ToolLoopAgent({
    model: scripted().model,
    tools: { message: tool({ inputSchema, execute: () => "" }) },
  });
  assert.throws(() => aiSdkAgent(agent), /set messageTool/);
});
