import assert from "node:assert/strict";
import { test } from "node:test";

import { eventually } from "../../testing/service.ts";
import { NotSentError, StoppedError } from "../src/index.ts";
import { setUp, writeThenStop } from "./support.ts";

const key = { session: "chat", turn: "1" };

test("a claim never overtakes the events that make it a duplicate", async (t) => {
  const turn = (await setUp(t)).connect().startTurn(key);
  const posts: string[] = [];
  const attempt = turn.startAttempt();
  await attempt.next();
  attempt.responded({ calls: 1 });
  await attempt.send({ text: "Started.", final: false }, (text) => posts.push(text));
  await attempt.next();
  attempt.responded();
  attempt.end();

  assert.equal(await turn.send({ text: "Still going.", final: true }, (text) => posts.push(text)), false);
  assert.deepEqual(posts, ["Started."]);
});

test("a final releases its attempt before the next model call", async (t) => {
  const client = (await setUp(t)).connect();
  const attempt = client.startTurn(key).startAttempt();
  await attempt.next();
  attempt.responded({ calls: 1 });
  await attempt.send({ text: "Done.", final: true }, () => "message 7");

  assert.equal(await attempt.next(), false);
  assert.ok(attempt.signal.reason instanceof StoppedError);
  attempt.end(attempt.signal.reason);
  await client.flush();
  const turn = await client.get(key);
  assert.deepEqual([turn.outcome, turn.attempts[0]?.status], ["delivered", "ok"]);
});

test("a send goes out when the service hangs or is gone, but a decision's claim waits", async (t) => {
  const { service, connect } = await setUp(t);
  const client = connect({ claimTimeoutMs: 50 });
  await client.submit({ ...key, type: "turn.started" });
  const claim = (send: string) => ({ ...key, type: "send.started", send, final: false }) as const;

  service.freeze();
  assert.deepEqual(await client.claim(claim("a")), { granted: true, unjudged: true });
  await service.kill();
  assert.deepEqual(await client.claim(claim("b")), { granted: true, unjudged: true });

  const waiting = client.claimDecision(claim("c"));
  await service.start();
  assert.deepEqual(await waiting, { granted: true, unjudged: false });
});

test("only one of two workers gets to carry out a decision", async (t) => {
  const { connect } = await setUp(t);
  const [a, b] = [connect(), connect()];
  await writeThenStop(a.startTurn(key));
  await a.flush();
  const [finalize] = (await a.get(key)).decisions;
  assert.ok(finalize);

  const attempts = await Promise.all([a.turn(key).resume(finalize), b.turn(key).resume(finalize)]);
  assert.deepEqual(attempts.map((attempt) => attempt?.purpose).sort(), ["finalizer", undefined]);
});

test("a post that is proven not sent is asked for again", async (t) => {
  const client = (await setUp(t)).connect();
  const reasons: string[] = [];
  client.handle({
    deliver: (turn, decision) =>
      turn.deliver(decision, () => {
        if (reasons.push(decision.reason) === 1) throw new NotSentError(new Error("rate limited"), true);
      }),
  });
  await writeThenStop(client.startTurn(key), "Done.");
  await eventually("the close", async () => (await client.get(key)).outcome === "delivered");
  assert.deepEqual(reasons, ["closing_text", "resend"]);
});
