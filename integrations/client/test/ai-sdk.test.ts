// What the conformance suite cannot see: the agent's own settings, and what the model is shown.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { test } from "node:test";

import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { tool, ToolLoopAgent } from "ai";
import { z } from "zod";

import { eventually } from "../../testing/service.ts";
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

test("a retry runs the message from the top", async (t) => {
  const { model, shown } = scripted("NO_REPLY", "Hello.");
  const { say, posts } = await setUpBot(t, { agent: aiSdkAgent(new ToolLoopAgent({ model })) });

  const turn = await say("Hi");
  assert.deepEqual([posts, turn.attempts[1]?.purpose, shown(1)], [["Hello."], "retry", ["user: Hi"]]);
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

test("a later turn is told what the user stopped, and which call was cut short", async (t) => {
  const { model, shown } = scripted(["wipe", {}], "Hello.");
  const wipe = tool({
    inputSchema,
    execute: async (_, { abortSignal }): Promise<void> => {
      await bot.stop("chat");
      abortSignal?.throwIfAborted();
    },
  });
  const { bot, say, posts } = await setUpBot(t, { agent: aiSdkAgent(new ToolLoopAgent({ model, tools: { wipe } })) });

  assert.equal((await say("Wipe it")).outcome, "cancelled");
  assert.equal(await bot.handle({ session: "chat", id: "1", text: "Wipe it" }), "duplicate");
  await say("Hi");
  assert.deepEqual(posts, ["Hello."]);
  assert.match(String(shown(1)), /Wipe it.*not known: wipe.*user stopped.*Hi$/);
});

test("a store that fails after the answer is written does not cost the answer", async (t) => {
  const set = (_: string, saved: string) => assert.doesNotMatch(saved, /Hello/);
  const agent = aiSdkAgent(new ToolLoopAgent({ model: scripted("Hello.").model }), {
    store: { get: () => undefined, set },
  });
  const { say, posts, errors } = await setUpBot(t, { agent });

  await say("Hi");
  assert.deepEqual([posts, errors.length], [["Hello."], 1]);
});

test("a stream that breaks is tried again, in the same draft", async (t) => {
  const chat = new Map<string, string>();
  let requests = 0;
  const server = createServer((_, out) => {
    const [content, finish_reason] = ++requests === 1 ? ["Half of", null] : ["All of it.", "stop"];
    out.write(`data: ${JSON.stringify({ choices: [{ delta: { content }, finish_reason }] })}\n\n`);
    if (finish_reason) out.end("data: [DONE]\n\n");
    else void eventually("the draft", () => chat.size).then(() => out.destroy());
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  t.after(() => server.close());
  const baseURL = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const { say } = await setUpBot(t, {
    agent: aiSdkAgent(new ToolLoopAgent({ model: createOpenAICompatible({ name: "m", baseURL })("m") })),
    chat: {
      post: (_, text) => chat.set(String(chat.size + 1), text).size,
      edit: (_, id, text) => chat.set(id, text),
      delete: (_, id) => chat.delete(id),
    },
  });

  await say("Hi");
  assert.deepEqual([...chat], [["1", "All of it."]]);
});

test("an agent's own tool named message is not replaced unasked", () => {
  const agent = new ToolLoopAgent({
    model: scripted().model,
    tools: { message: tool({ inputSchema, execute: () => "" }) },
  });
  assert.throws(() => aiSdkAgent(agent), /set messageTool/);
});
