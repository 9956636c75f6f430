import assert from "node:assert/strict";
import { after, test } from "node:test";

import { Client } from "@turnkeeper/client";

import { eventually, Service } from "../../testing/service.ts";
import type { Settings } from "../src/settings.ts";
import { Host } from "./host.ts";

// These give the plugin the signals of cases that the gateway test does not stage.

const service = await Service.create();
await service.start('[policies.brisk]\nstatus_after = "1s"');
const client = new Client({ nats: { servers: service.url }, onError: assert.ifError });
after(async () => {
  await client.close();
  await service.remove();
});

const enforcing = (settings: Partial<Settings> = {}) => new Host({ url: service.url, enforce: true, ...settings });

/** Stops the plugin, which sends what it holds, and reads a turn. */
async function turnOf(host: Host, turn = "run") {
  await eventually("the connection", () => host.logged.length);
  await host.stop();
  const found = await eventually("the turn", () => client.get({ session: host.session, turn }).catch(() => undefined));
  return { ...found, codes: found.decisions.map(({ kind, reason }) => `${kind}:${reason}`).join(" ") };
}

/** Plays progress and an empty stop, as far as the finalizer's post. */
async function untilSecondPost(host: Host): Promise<void> {
  await eventually("the connection", () => host.logged.length);
  await host.calls("message", { message: "Started.", final: false });
  host.says("");
  host.lifecycle("start");
  host.says("Still at it.");
  host.lifecycle("end");
}

test("a second reply is cancelled and logged, but never an attachment", async () => {
  await using host = enforcing().begin();
  await untilSecondPost(host);
  assert.equal(await host.post({ text: "Still at it." }), false);
  assert.equal(await host.post({ text: "No visible reply", isError: true }), false);
  assert.equal(await host.post({ mediaUrl: "chart.png" }), true);
  assert.match(host.logged.join("\n"), /cancelled a second reply in agent:main.*\n.*cancelled a false notice/);
});

test("the plugin only watches an unknown harness, another chat, and what was not chosen", async () => {
  for (const [settings, builtIn] of [
    [{}, false],
    [{ chats: ["-10", "telegram:direct"] }, true],
    [{ actions: ["private", "status"] }, true],
    [{ enforce: false }, true],
  ] satisfies [Partial<Settings>, boolean][]) {
    await using host = enforcing(settings).begin({ builtIn });
    await untilSecondPost(host);
    assert.equal(await host.post({ text: "Still at it." }), true);
    assert.equal(await host.calls("message", { message: "Unmarked." }), undefined);
  }
});

test("the hook that costs the previews is there only for an action that needs it", async () => {
  for (const [actions, hooked] of [
    [["private", "status"], false],
    [["unmarked"], true],
  ] as const) {
    await using host = enforcing({ actions });
    assert.equal(host.hooks.reply_payload_sending !== undefined, hooked);
  }
});

test("a warning about a failed tool goes out, though the user has a reply", async () => {
  await using host = enforcing().begin();
  await host.calls("exec", {}, true);
  await untilSecondPost(host);
  assert.equal(await host.post({ text: "Exec failed", isError: true }), true);
});

test("the model's own closing text is never cancelled", async () => {
  await using host = enforcing().begin();
  await host.calls("message", { message: "Done.", final: true });
  host.says("One more thing.");
  host.lifecycle("end");
  assert.equal(await host.post({ text: "One more thing." }), true);
});

test("a second unmarked send in a row is left to end the run", async () => {
  await using host = enforcing().begin({ toolOnly: true });
  await eventually("the connection", () => host.logged.length);
  assert.deepEqual(await host.calls("message", { message: "One." }), { params: { message: "One.", final: false } });
  assert.equal(await host.calls("message", { message: "Two." }), undefined);
});

test("a reply in parts, and a later post from elsewhere, count as one reply", async () => {
  await using host = enforcing().begin();
  host.says("One. Two.");
  host.lifecycle("end");
  for (const text of ["One.", "Two.", "Your reminder"]) assert.equal(await host.post({ text }), true);
  const { outcome, faults } = await turnOf(host);
  assert.deepEqual({ outcome, faults }, { outcome: "delivered", faults: [] });
});

test("a post that comes after the next run has begun goes to the run that wrote it", async () => {
  await using host = enforcing().begin();
  host.says("Done.");
  host.lifecycle("end");
  host.begin({ runId: "second" });
  host.sent("Done.");
  assert.equal((await turnOf(host)).outcome, "delivered");
});

test("an answer streamed in blocks counts as the reply", async () => {
  await using host = enforcing().begin();
  await host.post({ text: "One." }, "block");
  host.says("One. Two.");
  host.lifecycle("end");
  assert.equal((await turnOf(host)).codes, "deliver:closing_text close:final");
});

test("a message that joins the run makes earlier progress stale", async () => {
  await using host = enforcing().begin({ toolOnly: true });
  await host.calls("message", { message: "Started.", final: false });
  host.row({ role: "user", __openclaw: { steerTargetRunId: "run" } });
  host.says("");
  host.lifecycle("end");
  assert.equal((await turnOf(host)).codes, "finalize:no_answer");
});

test("a failure that OpenClaw retries asks for no notice", async () => {
  await using host = enforcing().begin();
  host.lifecycle("finishing", { error: "overloaded" });
  host.lifecycle("start");
  host.says("Done.");
  host.lifecycle("end");
  assert.equal((await turnOf(host)).codes, "deliver:closing_text");
});

test("a gateway that stops ends its runs as failed", async () => {
  await using host = enforcing().begin();
  assert.equal((await turnOf(host)).codes, "fallback:failed");
});

test("a chat that has heard nothing gets the status line", async () => {
  await using host = enforcing({ policy: "brisk", stallText: "Working" }).begin();
  await eventually("the status line", () => host.posted.length);
  assert.deepEqual(host.posted, ["Working"]);
  assert.equal((await turnOf(host)).posts, 1);
});

test("the first line of the log names what is missing, and no password", async () => {
  await using host = new Host({ url: service.url.replace("nats://", "tls://me:secret@") }, false);
  const line = await eventually("the line", () => host.logged.find((line) => line.includes("watching")));
  assert.match(line, /not connected to tls:\/\/127\.0\.0\.1:\d+ .*TLS.*; watching; .*allowConversationAccess/i);
  assert.doesNotMatch(host.logged.join(), /secret/);
});
