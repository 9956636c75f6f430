import assert from "node:assert/strict";
import { spawn, type ChildProcess } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { test, type TestContext } from "node:test";

import { Client, fileStore } from "@turnkeeper/client";

import { eventually, Service, terminate } from "../../testing/service.ts";
import { Mocks, type Scripted } from "./mocks.ts";

/** Runs the example as a user does, with the real service and its default timeouts. */
async function setUp(t: TestContext, ...script: Scripted[]) {
  const [service, mocks] = [await Service.create(), new Mocks(script)];
  const url = await mocks.listen();
  const data = mkdtempSync(join(tmpdir(), "turnkeeper-"));
  const client = new Client({ nats: { servers: service.url }, onError: () => undefined });
  const children: ChildProcess[] = [];
  t.after(async () => {
    await Promise.all(children.map((child) => terminate(child, "SIGKILL")));
    await client.close();
    await service.remove();
    mocks.close();
    rmSync(data, { recursive: true });
  });
  await service.start();
  const start = (more: object = {}) => {
    const tokens = { TELEGRAM_BOT_TOKEN: "1:invented", OPENAI_API_KEY: "invented" };
    const env = {
      ...tokens,
      TELEGRAM_API_URL: url,
      OPENAI_BASE_URL: url,
      NATS_URL: service.url,
      BOT_DATA: data,
      ...more,
    };
    const child = spawn(process.execPath, [join(import.meta.dirname, "../src/main.ts")], { env });
    children.push(child);
    return child;
  };
  const outcome = (turn: string, session = "7") =>
    eventually("the close", async () => (await client.get({ session, turn }).catch(() => undefined))?.outcome);
  const shows = (last: string) => eventually(last, () => mocks.chat.at(-1) === last);
  return { service, mocks, start, outcome, shows, notes: () => fileStore(join(data, "notes")).get("7") };
}

test("it streams, uses its tools, remembers, stops, splits, and exits cleanly", async (t) => {
  const long = ["a", "b", "c"].map((letter) => letter.repeat(4000));
  const { mocks, start, outcome, shows, notes } = await setUp(
    t,
    { call: ["save_note", { note: "milk" }] },
    { text: "I have", hold: true, rest: " saved it." },
    { text: "Once upon", hold: true },
    { text: long.join("\n\n") },
  );
  const bot = start({ TELEGRAM_USERS: "7, 8" });

  mocks.say("Note milk");
  await shows("I have");
  mocks.release();
  assert.equal(await outcome("1"), "delivered");
  assert.deepEqual([mocks.chat, mocks.posts, await notes()], [["I have saved it."], 1, '["milk"]']);

  mocks.say("Tell a story");
  await shows("Once upon");
  mocks.say("/stop");
  assert.equal(await outcome("2"), "cancelled");
  await shows("I have saved it.");
  assert.match(mocks.modelRequests[2] ?? "", /Note milk.*I have saved it.*Tell a story/);

  mocks.limited.add(4);
  mocks.say("I am a stranger", { from: { id: 9 } });
  mocks.say("Write a lot", { chat: { id: -5, type: "supergroup" }, is_topic_message: true, message_thread_id: 3 });
  assert.equal(await outcome("5", "-5/3"), "delivered");
  const inTopic = [...mocks.messages.values()].filter((sent) => sent.chat_id === -5 && sent.message_thread_id === 3);
  assert.deepEqual([inTopic.map((sent) => sent.text), mocks.limited.size, mocks.modelRequests.length], [long, 0, 4]);

  await terminate(bot, "SIGINT");
  assert.equal(bot.exitCode, 0);
});

test("after kill -9 the turn goes on, and in an outage the user still gets one answer", async (t) => {
  const { service, mocks, start, outcome, shows, notes } = await setUp(
    t,
    { call: ["save_note", { note: "milk" }] },
    { text: "I have", hold: true },
    { text: "It is saved." },
    { text: "Still here." },
  );
  const first = start();
  mocks.say("Note milk");
  await shows("I have");
  await eventually("the draft's receipt", () => service.logged("7", "1", '"receipt"'));
  await terminate(first, "SIGKILL");
  const killed = performance.now();
  // The mock gives the update again, as Telegram does if the bot had not confirmed it.
  start();
  assert.equal(await outcome("1"), "delivered");
  t.diagnostic(`answered ${((performance.now() - killed) / 1000).toFixed(1)} s after the kill`);
  assert.deepEqual([mocks.chat, await notes(), mocks.modelRequests.length], [["It is saved."], '["milk"]', 3]);

  await service.kill();
  mocks.say("Are you there?");
  await shows("Still here.");
  await service.start();
  assert.equal(await outcome("2"), "delivered");
  assert.deepEqual(mocks.chat, ["It is saved.", "Still here."]);
});

test("a missing or wrong token is named, and never printed", async (t) => {
  const { start } = await setUp(t);
  for (const [token, message] of [
    ["", /Set TELEGRAM_BOT_TOKEN/],
    ["2:secret", /401: Unauthorized/],
  ] as const) {
    const bot = start({ TELEGRAM_BOT_TOKEN: token });
    const [said] = await Promise.all([text(bot.stderr), once(bot, "exit")]);
    assert.match(said, message);
    assert.ok(bot.exitCode !== 0 && !said.includes("secret"));
  }
});
