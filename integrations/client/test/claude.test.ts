import assert from "node:assert/strict";
import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test, type TestContext } from "node:test";

import { createSdkMcpServer, query, tool } from "@anthropic-ai/claude-agent-sdk";
import { z } from "zod";

import { claudeAgent } from "../src/adapters/claude-agent-sdk.ts";
import { memoryStore } from "../src/index.ts";
import { isNudge, offlineOptions, type MessagesRequest, type Piece } from "./claude.ts";
import { setUpBot } from "./support.ts";

const progress = { tool: "message", input: { text: "Started the run.", final: false } };
const command = { tool: "Bash", input: { command: "echo ran >> runs.txt" } };

/** A model that follows a script, and that says its progress again when the SDK tells it to say something. */
async function scripted(t: TestContext, ...script: Piece[][]) {
  const home = mkdtempSync(join(tmpdir(), "turnkeeper-"));
  t.after(() => rmSync(home, { recursive: true, maxRetries: 5 }));
  const requests: MessagesRequest[] = [];
  const offline = await offlineOptions((request) => {
    if (isNudge(request)) return [{ text: "I have started the run." }, ...(script.length > 0 ? [command] : [])];
    requests.push(request);
    return script.shift() ?? [{ status: 400 }];
  }, home);
  const runs = () => (existsSync(`${home}/runs.txt`) ? readFileSync(`${home}/runs.txt`, "utf8") : "");
  return { options: { ...offline, tools: ["Bash", "Agent"], allowedTools: ["Bash", "Agent"] }, requests, runs };
}

test("alone, the SDK posts twice after progress and an empty response", async (t) => {
  const { options } = await scripted(t, [command], [progress], []);
  const posts: string[] = [];
  const message = tool("message", "Send", { text: z.string(), final: z.boolean() }, ({ text }) => {
    posts.push(text);
    return Promise.resolve({ content: [{ type: "text", text: "Sent." }] });
  });
  const mcpServers = { chat: createSdkMcpServer({ name: "chat", tools: [message], alwaysLoad: true }) };
  const allowedTools = ["Bash", "mcp__chat__message"];
  for await (const said of query({ prompt: "Run it", options: { ...options, mcpServers, allowedTools } })) {
    if (said.type === "result" && said.subtype === "success") posts.push(said.result);
  }
  assert.deepEqual(posts, ["Started the run.", "I have started the run."]);
});

test("with the adapter it posts once, and the next turn resumes the session", async (t) => {
  const { options, requests, runs } = await scripted(t, [command], [progress], [], [{ text: "Yes." }]);
  const { say, posts } = await setUpBot(t, { agent: claudeAgent(options) });

  const turn = await say("Run it");
  assert.deepEqual([posts, runs(), requests.length], [["Started the run."], "ran\n", 3]);
  assert.deepEqual([turn.reason, turn.findings], ["progress_last", []]);

  await say("Is it running?");
  assert.deepEqual(posts, ["Started the run.", "Yes."]);
  assert.match(JSON.stringify(requests[3]?.messages), /Run it.*Started the run.*Is it running/);
});

test("a command beside the progress still gets its answer, from a call with no tools", async (t) => {
  const { options, requests, runs } = await scripted(t, [progress, command], [], [{ text: "It ran." }]);
  const { say, posts } = await setUpBot(t, { agent: claudeAgent(options) });

  const turn = await say("Run it");
  assert.deepEqual([posts, runs(), turn.outcome], [["Started the run.", "It ran."], "ran\n", "delivered"]);
  assert.deepEqual(
    requests.map(({ tools = [] }) => tools.length > 0),
    [true, true, false],
  );
});

test("a sub-agent is one call, and neither its words nor its sends reach the chat", async (t) => {
  const delegate = { tool: "Agent", input: { description: "Run", prompt: "Run it", subagent_type: "general-purpose" } };
  const { options, runs } = await scripted(
    t,
    [delegate],
    [progress, command],
    [{ text: "Private." }],
    [{ text: "Done." }],
  );
  const { say, posts } = await setUpBot(t, { agent: claudeAgent(options) });

  const turn = await say("Delegate it");
  assert.deepEqual([posts, runs(), turn.spent.calls], [["Done."], "ran\n", 2]);
});

test("a steer reaches the model with the next tool results", async (t) => {
  const { options, requests } = await scripted(t, [command], [{ text: "Both done." }]);
  const steer = async () => {
    await bot.steer({ session: "chat", id: "more", text: "And this too" });
    return {};
  };
  const agent = claudeAgent({ ...options, hooks: { PreToolUse: [{ hooks: [steer] }] } });
  const { bot, say, posts } = await setUpBot(t, { agent });

  await say("Run it");
  assert.deepEqual(posts, ["Both done."]);
  assert.match(JSON.stringify(requests[1]?.messages), /And this too/);
});

test("a call that is denied its permission does not hold up the turn", async (t) => {
  const { options, runs } = await scripted(t, [command], [{ text: "I may not." }]);
  const agent = claudeAgent({ ...options, allowedTools: [], permissionMode: "dontAsk" });
  const { say, posts } = await setUpBot(t, { agent });

  const turn = await say("Run it");
  assert.deepEqual([posts, runs(), turn.attempts.length], [["I may not."], "", 1]);
});

test("a chat whose session the SDK no longer has starts a new one", async (t) => {
  const { options } = await scripted(t, [{ text: "Hello!" }]);
  const store = memoryStore();
  store.set("chat", JSON.stringify({ sessionId: crypto.randomUUID() }));
  const { say, posts } = await setUpBot(t, { agent: claudeAgent(options, { store }) });

  await say("Hi");
  assert.deepEqual(posts, ["Hello!"]);
});
