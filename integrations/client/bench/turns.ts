// Measures turns a second through this client: node bench/turns.ts NATS_URL [SECONDS] [CONCURRENT]
// It stores its turns in the service, so give it one with a scratch data folder.

import { randomUUID } from "node:crypto";

import { Client, type TurnEvent } from "../src/index.ts";

const [url, seconds = "10", concurrent = "64"] = process.argv.slice(2);
if (!url || !(Number(seconds) > 0 && Number(concurrent) >= 1)) {
  console.error("usage: turns.ts NATS_URL [SECONDS] [CONCURRENT]");
  process.exit(2);
}

/** A command, then progress, then an empty stop. */
function twelveEvents(session: string, turn: string): TurnEvent[] {
  const at = { session, turn, attempt: "a" };
  return [
    { session, turn, type: "turn.started", mode: "tool_only" },
    { ...at, type: "attempt.started" },
    { ...at, type: "response.started", response: "1" },
    { ...at, type: "response.ended", response: "1", stop: "tool_use", calls: 1 },
    { ...at, type: "tool.started", call: "c", name: "exec" },
    { ...at, type: "tool.finished", call: "c", status: "ok" },
    { ...at, type: "response.ended", response: "2", stop: "tool_use", calls: 1 },
    { ...at, type: "send.started", send: "s", final: false, text: "Started the run, I will report back." },
    { ...at, type: "send.finished", send: "s", status: "delivered" },
    { ...at, type: "response.started", response: "3" },
    { ...at, type: "response.ended", response: "3", stop: "stop" },
    { ...at, type: "attempt.ended", status: "ok" },
  ];
}

const client = new Client({ nats: { servers: url }, runtime: "bench" });
await client.turnsPage({ limit: 1 });

const start = performance.now();
let turns = 0;
await Promise.all(
  Array.from({ length: Number(concurrent) }, async () => {
    const session = randomUUID();
    for (let n = 0; performance.now() - start < Number(seconds) * 1000; n++, turns++) {
      let closed = false;
      // Each event is on disk before the next is sent.
      for (const event of twelveEvents(session, String(n))) {
        closed = (await client.submit(event)).decisions.some(({ reason }) => reason === "progress_last");
      }
      if (!closed) throw new Error(`turn ${n} of session ${session} did not close as expected`);
    }
  }),
);
const rate = turns / ((performance.now() - start) / 1000);
console.log(`${rate.toFixed(0)} turns a second (${turns} turns of 12 events, ${concurrent} concurrent)`);
await client.close();
