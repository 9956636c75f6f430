import assert from "node:assert/strict";
import { test } from "node:test";

import { eventually } from "../../testing/service.ts";
import type { Handlers } from "../src/index.ts";
import { setUp, writeThenStop } from "./support.ts";

const key = { session: "chat", turn: "1" };

function posting(posts: string[]): Handlers {
  return { deliver: (turn, decision) => turn.deliver(decision, (text) => posts.push(text)) };
}

test("a decision that comes by answer, subject and sweep is handled once, in order", async (t) => {
  const client = (await setUp(t)).connect({ runtime: "my bot" });
  const handled: string[] = [];
  client.handle({
    finalize: async (turn, decision) => {
      handled.push(decision.kind);
      const attempt = await turn.resume(decision);
      await attempt?.next();
      attempt?.responded({ text: "Done." });
      attempt?.end();
    },
    ...posting(handled),
    close: (_, decision) => handled.push(decision.kind),
  });
  await writeThenStop(client.startTurn(key));
  await eventually("the close", () => handled.includes("close"));
  await client.close();
  assert.deepEqual(handled, ["finalize", "Done.", "close"]);
});

test("a worker that starts after a crash finds what is pending for its runtime alone", async (t) => {
  const { service, connect } = await setUp(t);
  for (const runtime of ["other", "bot"]) {
    const client = connect({ runtime });
    await writeThenStop(client.startTurn({ ...key, turn: runtime }), `For ${runtime}.`);
    await client.close();
  }
  await service.kill();
  const posts: string[] = [];
  const worker = connect({ runtime: "bot" });
  worker.handle(posting(posts));
  await service.start();
  await eventually("the post", () => posts.length);
  await worker.close();
  assert.deepEqual(posts, ["For bot."]);
});

test("a decision is handled again after its handler throws", async (t) => {
  const { connect, errors } = await setUp(t);
  const client = connect();
  let tries = 0;
  client.handle({
    deliver: (turn, decision) => {
      if (++tries === 1) throw new Error("not now");
      return turn.deliver(decision, () => undefined);
    },
  });
  await writeThenStop(client.startTurn(key), "Done.");
  await eventually("the close", async () => (await client.get(key)).outcome);
  assert.equal(tries, 2);
  assert.match(String(errors), /handle deliver:closing_text .* not now/);
});

test("a decision that was withdrawn, or that is of another's turn, is not handled", async (t) => {
  const client = (await setUp(t)).connect({ owns: ({ turn }) => turn !== "foreign" });
  const handled: string[] = [];
  client.handle({ finalize: (turn) => handled.push(turn.turn) });
  const withdrawn = client.startTurn({ ...key, turn: "withdrawn" });
  await writeThenStop(withdrawn);
  withdrawn.report({ type: "attempt.started", attempt: "own", purpose: "finalizer" });
  await writeThenStop(client.startTurn({ ...key, turn: "foreign" }));
  await writeThenStop(client.startTurn(key));
  await client.close();
  assert.deepEqual(handled, [key.turn]);
});

test("a cancel reaches the worker that runs the attempt", async (t) => {
  const { connect } = await setUp(t);
  const [runner, other] = [connect(), connect()];
  runner.handle({});
  other.handle({});
  const attempt = runner.startTurn(key).startAttempt();
  await runner.flush();
  await other.submit({ ...key, type: "turn.cancelled" });
  await eventually("the stop", () => attempt.signal.aborted);
  assert.match(String(attempt.signal.reason), /cancel:turn_cancelled/);
});
