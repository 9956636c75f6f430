import assert from "node:assert/strict";
import { after, test } from "node:test";

import { Client } from "@turnkeeper/client";

import { Service } from "../../testing/service.ts";
import type { AgentEvent, Config, Reply, Row, RunContext } from "../src/host.ts";
import { readSettings } from "../src/settings.ts";
import { Tracker } from "../src/tracker.ts";

// These feed the plugin the signals of cases that the gateway test does not stage.

const service = await Service.create();
await service.start();
const client = new Client({ nats: { servers: service.url }, claimTimeoutMs: 60_000, onError: assert.ifError });
after(async () => {
  await client.close();
  await service.remove();
});

const TOOL_ONLY = { messages: { visibleReplies: "message_tool" } };
const DELIVERED = { messageDelivery: { status: "settled" } };
let sessions = 0;

/** Starts a run for a message in a group. */
function start(config: Config = {}, overrides: RunContext = {}) {
  const tracker = new Tracker(client, readSettings({ enforce: true }), () => config);
  const sessionId = `session-${++sessions}`;
  const source = { sessionId, sessionKey: "agent:main:telegram:group:1", senderId: "42" };
  let runId = "";
  const event = (stream: string, data: AgentEvent["data"]) => tracker.run(runId)?.event({ runId, stream, data });
  const row = (message: Row) => tracker.row({ role: "assistant", __openclaw: { runId }, ...message });
  const begin = (id: string, context: RunContext) => {
    tracker.began("hello", { ...source, runId: (runId = id), trigger: "user", ...context });
    event("lifecycle", { phase: "start" });
  };
  tracker.received(undefined, { ...source, channelId: "telegram", conversationId: "telegram:1" });
  begin("run", overrides);
  return {
    tracker,
    begin,
    event,
    row,
    says: (content: string) => row({ stopReason: "stop", content }),
    end: (data: AgentEvent["data"] = {}) => event("lifecycle", { phase: "end", ...data }),
    calls(name: string, args: Record<string, unknown>, details: object = {}) {
      row({ stopReason: "toolUse", content: [{ type: "toolCall" }] });
      event("tool", { phase: "start", toolCallId: "c", name, args });
      event("tool", { phase: "result", toolCallId: "c", result: { details } });
    },
    post: (payload: Reply["payload"], kind: Reply["kind"] = "final") =>
      tracker.run(runId)?.posts.allow({ kind, payload }),
    sent: () => tracker.sent({ ...source, success: true }),
    async decisions(id = "run") {
      await client.flush();
      const turn = await client.get({ session: sessionId, turn: id });
      return turn.decisions.map(({ kind, reason }) => `${kind}:${reason}`).join(" ");
    },
  };
}

test("every part of one reply goes out, and so does a warning beside it", async () => {
  const run = start();
  run.says("One. Two.");
  run.end();
  assert.equal(await run.post({ text: "One." }), true);
  run.sent();
  assert.equal(await run.post({ text: "Two." }), true);
  assert.equal(await run.post({ text: "A tool failed", isError: true }), true);
  assert.equal(await run.decisions(), "deliver:closing_text close:final");
});

test("a post whose result never came does not take that of the next", async () => {
  const run = start();
  const answer = () => {
    run.says("Done.");
    run.end();
    return run.post({ text: "Done." });
  };
  await answer();
  run.begin("second", {});
  await answer();
  run.sent();
  assert.equal(await run.decisions(), "deliver:closing_text");
  assert.equal(await run.decisions("second"), "deliver:closing_text close:final");
});

test("a duplicate is cancelled, but never an attachment", async () => {
  const run = start();
  run.calls("message", { message: "Done.", final: true }, DELIVERED);
  run.says("As I said, done.");
  run.end();
  assert.equal(await run.post({ text: "As I said, done." }), false);
  assert.equal(await run.post({ mediaUrl: "chart.png" }), true);
});

test("an answer streamed in blocks counts as the reply", async () => {
  const run = start();
  await run.post({ text: "One." }, "block");
  run.says("One. Two.");
  run.end();
  assert.equal(await run.decisions(), "deliver:closing_text close:final");
});

test("a send to a target is the reply only if its result says that it reached the source", async () => {
  for (const [details, decisions] of [
    [{ ...DELIVERED, sourceReplyRoute: "current-source" }, "release:final close:final"],
    [DELIVERED, "continue:ended_early"],
  ] as const) {
    const run = start(TOOL_ONLY);
    run.calls("message", { message: "Done.", final: true, target: "@team" }, details);
    run.end();
    assert.equal(await run.decisions(), decisions);
  }
});

test("a message that joins the run makes earlier progress stale", async () => {
  const run = start(TOOL_ONLY);
  run.calls("message", { message: "Started.", final: false }, DELIVERED);
  run.row({ role: "user", __openclaw: { steerTargetRunId: "run" } });
  run.says("");
  run.end();
  assert.equal(await run.decisions(), "finalize:no_answer");
});

test("a failure that OpenClaw retries asks for no notice", async () => {
  const run = start();
  run.event("lifecycle", { phase: "finishing", error: "overloaded" });
  run.event("lifecycle", { phase: "start" });
  run.says("Done.");
  run.end();
  assert.equal(await run.decisions(), "deliver:closing_text");
});

test("a run that yields to sub-agents is not continued, and their report joins its turn", async () => {
  const run = start(TOOL_ONLY);
  run.calls("sessions_yield", {});
  run.end({ yielded: true });
  assert.equal(await run.decisions(), "");
  run.begin("report", { inputProvenance: { kind: "inter_session" } });
  run.calls("message", { message: "Done.", final: true }, DELIVERED);
  run.end();
  assert.equal(await run.decisions(), "continue:resumed release:final close:final");
});

test("no reply is owed to a heartbeat, or in a group that allows silence", async () => {
  const allowed = { ...TOOL_ONLY, agents: { defaults: { silentReply: { group: "allow" } } } };
  for (const run of [start(TOOL_ONLY, { trigger: "heartbeat" }), start(allowed)]) {
    run.says("Nothing for me here.");
    run.end();
    assert.equal(await run.decisions(), "close:not_owed");
  }
});

test("an answer that was taken for private goes out if OpenClaw posts it after all", async () => {
  for (const [text, allowed] of [
    ["The disk is full.", true],
    ["Nothing to add.\nNO_REPLY", false],
  ] as const) {
    const run = start(TOOL_ONLY, { trigger: "cron" });
    run.says(text);
    run.end();
    assert.equal(await run.post({ text: text.replace("\nNO_REPLY", "") }), allowed);
  }
});

test("a finalizer does not break a silence that was chosen", async () => {
  const run = start(TOOL_ONLY);
  run.calls("message", { action: "react", final: true }, DELIVERED);
  run.says("");
  run.event("lifecycle", { phase: "start" });
  run.says("I reacted.");
  run.end();
  assert.equal(await run.post({ text: "I reacted." }), false);
});

test("a gateway that stops ends its runs as failed", async () => {
  const run = start();
  run.tracker.stop();
  assert.equal(await run.decisions(), "fallback:failed");
});
