// Measures what this client adds to a send: node bench/send.ts NATS_URL [SECONDS]
// It stores its turns in the service, so give it one with a scratch data folder.
//
// It times a bot's message tool with a chat that takes no time, so the figure includes the claim's trip to the
// service's disk. In turn with that it times the same claim as a bare NATS request, which is the service's share.

import { randomUUID } from "node:crypto";

import { connect } from "@nats-io/transport-node";

import { Bot, type Answer } from "../src/index.ts";

const [url, seconds = "10"] = process.argv.slice(2);
if (!url || !(Number(seconds) > 0)) {
  console.error("usage: send.ts NATS_URL [SECONDS]");
  process.exit(2);
}

const text = "Started the run, I will report back.";
const throughBot: number[] = [];
const bare: number[] = [];

const nats = await connect({ servers: url });
const bot = new Bot({
  runtime: "bench",
  nats: { servers: url },
  claimTimeoutMs: 60_000,
  chat: { limit: 4096, post: () => "1" },
  agent: async (run) => {
    await run.next();
    run.responded({ calls: 1 });
    await bot.client.flush();
    const start = performance.now();
    if ((await run.send(text, true)) !== "sent") throw new Error("the send was refused");
    throughBot.push(performance.now() - start);
  },
  onError: (error) => {
    console.error(error);
    process.exit(1);
  },
});

async function bareClaim(session: string): Promise<void> {
  const submit = async (...events: object[]) => {
    const body = events.map((event) => JSON.stringify({ session, turn: "1", ...event })).join("\n");
    return (await nats.request(bot.client.subjects.submit(session), body, { timeout: 60_000 })).json<Answer>();
  };
  const attempt = "a";
  await submit(
    { type: "turn.started" },
    { type: "response.ended", attempt, response: "r", stop: "tool_use", calls: 1 },
  );
  const start = performance.now();
  const { granted } = await submit({ type: "send.started", attempt, send: "s", final: true, text });
  bare.push(performance.now() - start);
  if (!granted.includes("s")) throw new Error("the bare claim was refused");
  await submit(
    { type: "send.finished", attempt, send: "s", status: "delivered" },
    { type: "attempt.ended", attempt, status: "ok" },
  );
}

await bot.client.ping();
for (const start = performance.now(); performance.now() - start < Number(seconds) * 1000;) {
  await bot.handle({ session: randomUUID(), id: "1", text: "Run it" });
  await bot.client.drain();
  await bareClaim(randomUUID());
}
await Promise.all([bot.close(), nats.close()]);

const [whole = 0, service = 0] = [throughBot, bare].map((ms) => 1000 * (ms.sort((a, b) => a - b)[ms.length >> 1] ?? 0));
const turns = throughBot.length + bare.length;
console.log(
  `${whole.toFixed(0)} microseconds at the median (${turns} turns); a bare claim takes ${service.toFixed(0)}`,
);
