import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { after, before, describe, test } from "node:test";

import { Client, type Turn } from "@turnkeeper/client";

import { eventually, required, Service } from "../../../testing/service.ts";
import { ANSWER, answer, cases, exec, PROGRESS, progress, type Case, type Result } from "./cases.ts";
import { Gateway } from "./gateway.ts";
import { GUEST, World, type Chat } from "./world.ts";

/** A post that must not come is waited for until nothing has happened for this long. */
const QUIET_MS = 5000;
/** The longest that the plugin allows, so that a busy machine cannot pass for a service that is down. */
const claimTimeoutMs = 10_000;
const stallText = "Still waiting";

const world = new World();
await world.start();
const gateway = await Gateway.create(world);
const service = await Service.create();
const client = new Client({ nats: { servers: service.url }, onError: () => undefined });

before(() => service.start());
after(async () => {
  await gateway.remove();
  await client.close();
  await service.remove();
  world.stop();
});

/** Waits until each chat has as much as is expected of it, and then for anything more. */
async function settle(expected: [Chat, Result][]): Promise<void> {
  const reached = ([chat, { posts, requests }]: [Chat, Result]) =>
    chat.requests >= requests && chat.messages.size >= posts.length;
  await eventually("the chats", () => expected.every(reached), 240_000).catch(() => console.error(gateway.output));
  await eventually("quiet", () => Date.now() - world.lastActive > QUIET_MS);
}

function assertShows(chat: Chat, { posts, requests }: Result): void {
  const shown = [...chat.messages.values()].map((text, i) => {
    const pattern = posts[i];
    return pattern instanceof RegExp && pattern.test(text) ? pattern : text;
  });
  assert.deepEqual({ posts: shown, requests: chat.requests }, { posts, requests });
}

async function turnsOf(chat: Chat): Promise<Turn[]> {
  const key = `agent:main:telegram:${chat.id < 0 ? "group" : "direct"}:${chat.id}`;
  return (await client.turnsPage({ label: [`session_key=${key}`] })).turns;
}

async function closedTurnOf(chat: Chat): Promise<Turn> {
  const turn = await eventually("the close", async () => (await turnsOf(chat)).find(({ outcome }) => outcome));
  assert.equal((await turnsOf(chat)).length, 1);
  return turn;
}

/** Plays every case at once, each in its own chat, and adds a test for each. */
function playAll(expect: (c: Case) => Result, more?: (c: Case, chat: Chat) => Promise<void>): void {
  const chats = new Map<Case, Chat>();
  before(async () => {
    for (const c of Object.values<Case>(cases)) chats.set(c, world.open(c.kind, c.script));
    await settle([...chats].map(([c, chat]) => [chat, expect(c)]));
  });
  for (const [name, c] of Object.entries<Case>(cases)) {
    test(name, async () => {
      const chat = chats.get(c);
      assert.ok(chat);
      assertShows(chat, expect(c));
      await more?.(c, chat);
    });
  }
}

async function check(chat: Chat, result: Result): Promise<void> {
  await settle([[chat, result]]);
  assertShows(chat, result);
}

describe("without the plugin", () => {
  before(() => gateway.start());
  after(() => gateway.stop());
  playAll((c) => c.alone);

  test("the running gateway's database shows the double posts", () => {
    const database = join(gateway.state, "agents/main/agent/openclaw-agent.sqlite");
    const turns = execFileSync(required("TURNKEEPER_BIN"), ["replay", "--json", database], { encoding: "utf8" });
    assert.equal(turns.match(/"duplicate_reply"/g)?.length, 2);
  });
});

describe("watching", () => {
  before(async () => {
    const pack = ["pack", "--silent", "--pack-destination", gateway.home];
    const tarball = execFileSync("npm", pack, { cwd: join(import.meta.dirname, "../.."), encoding: "utf8" });
    await gateway.install(join(gateway.home, tarball.trim()));
    await gateway.start({ url: service.url });
  });
  after(() => gateway.stop());

  playAll(
    (c) => c.alone,
    async (c, chat) => {
      const counted = async () => (await turnsOf(chat)).find((turn) => turn.posts === chat.messages.size);
      const turn = await eventually("the turn's posts", counted);
      assert.equal(turn.findings.includes("duplicate_reply"), c.closes === "delivered/progress_last");
      const log = JSON.stringify(await Array.fromAsync(client.log(turn)));
      assert.doesNotMatch(log, /report back|42 rows|as expected|run report|LLM request/);
    },
  );
});

describe("enforcing", () => {
  before(() => gateway.start({ url: service.url, enforce: true, claimTimeoutMs, stallText }));

  describe("with the service up", () => {
    playAll(
      (c) => c.enforced ?? c.alone,
      async (c, chat) => {
        const turn = await closedTurnOf(chat);
        assert.equal(`${turn.outcome ?? ""}/${turn.reason ?? ""}`, c.closes);
        assert.equal(turn.posts, chat.messages.size);
        assert.ok(!turn.findings.includes("duplicate_reply"));
        if (c.closes.endsWith("_last")) assert.equal(turn.wasted?.calls, 1);
      },
    );
  });

  test("a continued run has no tool that the sender was denied", async () => {
    const file = join(gateway.workspace, "denied");
    const chat = world.open("group", [{ text: ANSWER }, exec(`touch ${file}`), { text: ANSWER }], GUEST);
    await check(chat, { posts: [ANSWER], requests: 3 });
    assert.ok(!existsSync(file));
  });

  test("the message after a continued turn has a turn of its own, with its closing text private again", async () => {
    const chat = world.open("group", [{ text: ANSWER }, { text: ANSWER }, progress, { text: "NO_REPLY" }, {}, {}]);
    await check(chat, { posts: [ANSWER], requests: 2 });
    world.say(chat, "@test_bot once more");
    await check(chat, { posts: [ANSWER, PROGRESS], requests: 6 });
    assert.deepEqual(
      (await turnsOf(chat)).map(({ reason }) => reason),
      ["progress_last", "final"],
    );
  });

  test("a stop by the user cancels the turn", async () => {
    const chat = world.open("direct", [{ after: () => new Promise(() => undefined) }]);
    await eventually("the model call", () => chat.requests);
    world.say(chat, "/stop");
    assert.equal((await closedTurnOf(chat)).outcome, "cancelled");
  });

  test("a hang after progress is told to the chat once", async () => {
    await service.kill();
    await service.start('stall_after = "1s"\nact_limit = "10s"');
    const model = Promise.withResolvers<undefined>();
    const chat = world.open("group", [progress, { ...answer, after: () => model.promise }]);
    await check(chat, { posts: [PROGRESS, stallText], requests: 2 });
    model.resolve(undefined);
    await check(chat, { posts: [PROGRESS, stallText, ANSWER], requests: 2 });
    assert.deepEqual((await closedTurnOf(chat)).findings, ["stalled"]);
  });

  test("with the service hanging, every post still goes out", async () => {
    service.freeze();
    const { kind, script, alone } = cases["progress then empty, in a group"];
    await check(world.open(kind, script), alone);
  });

  describe("with the service stopped", () => {
    before(() => service.kill());
    playAll((c) => c.alone);
  });
});
