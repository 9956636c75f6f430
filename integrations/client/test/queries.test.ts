import assert from "node:assert/strict";
import { test } from "node:test";

import { CURSOR_NOW } from "../src/index.ts";
import { setUp, writeThenStop } from "./support.ts";

test("lists are read page by page", async (t) => {
  const client = (await setUp(t)).connect();
  for (const turn of ["1", "2", "3"])
    await writeThenStop(client.startTurn({ session: "chat", turn }), `Answer ${turn}`);
  await client.flush();

  const turns = await Array.fromAsync(client.turns({ limit: 2, open: true }), ({ turn }) => turn);
  assert.deepEqual(turns.sort(), ["1", "2", "3"]);
  const texts = await Array.fromAsync(client.pending({ limit: 1 }), ({ text }) => text);
  assert.deepEqual(texts.sort(), ["Answer 1", "Answer 2", "Answer 3"]);
  assert.equal((await client.counts({ session: "chat" })).open, 3);
  assert.equal((await client.stream({ limit: 1 })).records[0]?.type, "turn.started");
  await assert.rejects(client.get({ session: "chat", turn: "4" }), { name: "TurnkeeperError", code: "not_found" });
});

test("following misses and repeats nothing across a crash, and resumes from a cursor", async (t) => {
  const { service, connect } = await setUp(t);
  const client = connect();
  const start = (turn: string) => client.submit({ type: "turn.started", session: "chat", turn });
  const startsUpTo = async (last: string, cursor: string) => {
    const turns: string[] = [];
    for await (const { records } of client.follow({ cursor })) {
      turns.push(...records.filter(({ type }) => type === "turn.started").map(({ turn }) => turn));
      if (turns.includes(last)) break;
    }
    return turns;
  };

  await start("before");
  const { next } = await client.stream({ cursor: CURSOR_NOW });
  const following = startsUpTo("2", next);
  await start("1");
  await service.kill();
  await service.start();
  await start("2");
  assert.deepEqual(await following, ["1", "2"]);
  assert.deepEqual(await startsUpTo("2", next), ["1", "2"]);
  await assert.rejects(client.follow({}, AbortSignal.abort()).next(), { name: "AbortError" });
});
