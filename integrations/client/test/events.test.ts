import assert from "node:assert/strict";
import { test } from "node:test";

import { connect as connectNats } from "@nats-io/transport-node";

import { BufferFullError, DroppedError, TurnkeeperError, type TurnEvent } from "../src/index.ts";
import { setUp } from "./support.ts";

const key = { session: "chat", turn: "1" };

test("a refused event is dropped and told of, and the rest are stored in order", async (t) => {
  const { connect, errors } = await setUp(t);
  const client = connect();
  client.report(
    { ...key, type: "turn.started" },
    { ...key, type: "input.added", input: "" },
    { ...key, turn: "never started", type: "activity" },
    { ...key, type: "input.added", input: "next" },
  );
  await client.flush();

  const log = await Array.fromAsync(client.log(key));
  assert.deepEqual(
    log.map((record) => record.type),
    ["turn.started", "mark", "input.added"],
  );
  const codes = errors.map((error) => error.cause instanceof TurnkeeperError && error.cause.code);
  assert.deepEqual(codes, ["invalid_event", "unknown_turn"]);
  await assert.rejects(client.submit({ ...key, session: "", type: "activity" }), DroppedError);
});

test("more than one request holds is sent in several", async (t) => {
  const client = (await setUp(t)).connect();
  const text = "x".repeat(200_000);
  const sends = ["a", "b", "c", "d"].map((send): TurnEvent => ({
    ...key,
    type: "send.started",
    send,
    text,
    final: false,
  }));
  const answer = await client.submit([{ ...key, type: "turn.started" }, ...sends]);
  assert.deepEqual(answer.granted, ["a", "b", "c", "d"]);
});

test("any id gives the subject that the service publishes on", async (t) => {
  const { service, connect } = await setUp(t);
  const client = connect();
  const nats = await connectNats({ servers: service.url });
  t.after(() => nats.close());
  const seen = nats.subscribe(client.subjects.events())[Symbol.asyncIterator]();
  await nats.flush();

  const ascii = String.fromCharCode(...Array.from({ length: 128 }, (_, code) => code));
  for (const id of [ascii, "a.b *>", "100%", "é😀\u2028", "half \ud83d"]) {
    await client.submit({ type: "turn.started", session: id, turn: id });
    const message = await seen.next();
    assert.equal(message.done ? "" : message.value.subject, client.subjects.events(id, id));
  }
});

test("events wait for a service that starts late, and across a crash", async (t) => {
  const { service, connect, errors } = await setUp(t, { started: false });
  const client = connect();
  const turn = client.startTurn(key);
  await assert.rejects(client.get(key), { code: "unavailable" });
  await service.start();
  await client.flush();
  await service.kill();
  turn.report({ type: "input.added", input: "more" });
  await service.start();
  await client.flush();

  assert.equal((await client.get(key)).events, 2);
  assert.ok(errors.length > 0 && !errors.some((error) => error instanceof DroppedError));
});

test("a full buffer sheds new turns whole and keeps those under way", async (t) => {
  const { service, connect, errors } = await setUp(t, { started: false });
  const client = connect({ maxBuffered: 2000 });
  const first = client.startTurn({ ...key, meta: { padding: "x".repeat(1350) } });
  client.startTurn({ ...key, turn: "2" }).report({ type: "activity" });
  first.report({ type: "activity" });
  await service.start();
  await client.flush();

  assert.deepEqual(
    (await client.turnsPage()).turns.map(({ turn, events }) => [turn, events]),
    [["1", 2]],
  );
  assert.equal(errors.filter((error) => error.cause instanceof BufferFullError).length, 1);
});

test("close says what it could not send", async (t) => {
  const client = (await setUp(t, { started: false })).connect();
  client.startTurn(key);
  await assert.rejects(client.close(AbortSignal.abort()), /1 events unanswered/);
  await assert.rejects(client.submit({ ...key, type: "activity" }), /closed/);
});
