import assert from "node:assert/strict";
import { test } from "node:test";

import { eventually } from "../../testing/service.ts";
import { NotSentError, type Agent, type Incoming } from "../src/index.ts";
import { setUpBot } from "./support.ts";

/** An agent that answers each message with its text, once `gate` lets it. */
function echo(gate: (text: string) => unknown = () => undefined): Agent {
  return async (run) => {
    if (!(await run.next())) return;
    await gate(run.message.text ?? "");
    run.responded({ text: run.message.text });
  };
}

test("a session's messages run one after another, and a Stop drops those that wait", async (t) => {
  const started: string[] = [];
  let gate = Promise.withResolvers<undefined>();
  const { bot, posts, closed } = await setUpBot(t, { agent: echo((text) => started.push(text) && gate.promise) });
  const handle = (id: string) => bot.handle({ session: "chat", id, text: id });
  const queued = (turn: string) =>
    eventually("the queue", async () => (await bot.client.get({ session: "chat", turn })).phase === "queued");

  const handled = Promise.all(["1", "2", "3"].map(handle));
  await bot.client.flush();
  await queued("3");
  gate.resolve(undefined);
  await Promise.all([handled, closed("3")]);
  assert.deepEqual(posts, ["1", "2", "3"]);

  gate = Promise.withResolvers();
  const stopped = Promise.all(["4", "5"].map(handle));
  await eventually("the run", () => started.includes("4"));
  await bot.stop("chat");
  gate.resolve(undefined);
  await Promise.all([stopped, handle("6"), closed("6")]);
  assert.deepEqual(
    [posts, started],
    [
      ["1", "2", "3", "6"],
      ["1", "2", "3", "4", "6"],
    ],
  );
  assert.deepEqual([(await closed("4")).outcome, (await closed("5")).outcome], ["cancelled", "cancelled"]);
});

test("in an outage a send that the chat refuses for now is tried again", async (t) => {
  const tries: string[] = [];
  const post = (_: unknown, text: string) => {
    if (tries.push(text) === 1) throw new NotSentError("slow down", true, 0.05);
    return "1";
  };
  const { bot, service, closed } = await setUpBot(t, { agent: echo(), chat: { post } });
  await service.kill();
  await bot.handle({ session: "chat", id: "1", text: "Hello" });
  assert.deepEqual(tries, ["Hello", "Hello"]);

  await service.start();
  assert.deepEqual([(await closed("1")).outcome, tries.length], ["delivered", 2]);
});

for (const moment of ["attempt.ended", "send.started"]) {
  test(`the answer goes out once if the service is lost just before ${moment}`, async (t) => {
    const { bot, service, posts, closed } = await setUpBot(t, { agent: echo() });
    await bot.client.submit({ session: "other", turn: "1", type: "turn.started" });
    const client = bot.client as unknown as { push: (event: { type: string }) => unknown };
    const push = client.push.bind(client);
    let killed: Promise<unknown> | undefined;
    client.push = (event) => {
      if (event.type === moment && !killed) {
        service.freeze();
        killed = service.kill();
      }
      return push(event);
    };
    await bot.handle({ session: "chat", id: "1", text: "Hello" });
    await eventually("the answer", () => posts.length > 0);

    await killed;
    await service.start();
    const { outcome, findings } = await closed("1");
    await bot.close();
    assert.deepEqual([posts, outcome, findings], [["Hello"], "delivered", []]);
  });
}

test("close waits for the reply, and a message without an id is refused", async (t) => {
  const { bot, posts } = await setUpBot(t, { agent: echo() });
  await assert.rejects(bot.handle({ session: "chat" } as Incoming), /needs its id/);
  void bot.handle({ session: 42, id: 7, text: "Bye" } as unknown as Incoming);
  await bot.close();
  assert.deepEqual(posts, ["Bye"]);
  await assert.rejects(bot.handle({ session: "chat", id: "2" }), /closed/);
});
