// The conformance suite's worker: node worker.ts ADAPTER. testdata/conformance/README.md has the protocol.

import { createInterface } from "node:readline";

import { Bot, NotSentError, type ChatApi, type Incoming, type Mode } from "../../src/index.ts";
import type { World } from "./world.ts";

interface Open {
  nats: string;
  world: string;
  bot: Record<"runtime" | "notice" | "status", string> &
    Record<"limit" | "claim_timeout_ms" | "edit_every_ms", number> & { mode: Mode; stream: boolean; find: boolean };
}
type Command = Incoming & Open & { do: "open" | "message" | "steer" | "stop" | "close" };

const { agentFor } = await (process.argv[2] === "claude" ? import("./claude.ts") : import("./ai-sdk.ts"));
const say = (line: object) => console.log(JSON.stringify(line));

function chatAt(world: string, { limit, stream, find }: Open["bot"]): ChatApi {
  const call = async (action: string, body: object) => {
    const response = await fetch(`${world}/chat/${action}`, { method: "POST", body: JSON.stringify(body) });
    if (response.ok) return ((await response.json()) as { id?: string }).id;
    const error = new Error(`the chat said ${response.status}`);
    if (response.status >= 500) throw error;
    throw new NotSentError(error, response.status === 429, Number(response.headers.get("Retry-After")));
  };
  return {
    limit,
    post: ({ session }, text) => call("post", { session, text }),
    edit: stream ? ({ session }, id, text) => call("edit", { session, id, text }) : undefined,
    delete: stream ? ({ session }, id) => call("delete", { session, id }) : undefined,
    find: find ? ({ session }, text) => call("find", { session, text }) : undefined,
  };
}

function worldAt(url: string): World {
  const keyOf = (session: string) => `${url}/store/${encodeURIComponent(session)}`;
  return {
    url,
    tool: async (name, signal) =>
      (await fetch(`${url}/tools/${name}`, { method: "POST", signal: signal ?? null })).text(),
    store: {
      get: (session) => fetch(keyOf(session)).then((response) => (response.ok ? response.text() : undefined)),
      set: (session, body) => fetch(keyOf(session), { method: "PUT", body }),
    },
  };
}

async function open({ nats, world, bot }: Open): Promise<Bot> {
  const { runtime, mode, notice, status } = bot;
  return new Bot({
    ...{ runtime, mode, notice, status },
    nats: { servers: nats },
    claimTimeoutMs: bot.claim_timeout_ms,
    editEveryMs: bot.edit_every_ms,
    chat: chatAt(world, bot),
    agent: await agentFor(worldAt(world)),
    onAlert: ({ kind, outcome, reason }) => say({ alert: `${kind}:${outcome ? `${outcome}/` : ""}${reason}` }),
  });
}

let bot: Bot | undefined;
for await (const line of createInterface(process.stdin)) {
  const command = JSON.parse(line) as Command;
  switch (command.do) {
    case "open":
      bot = await open(command);
      say({ opened: true });
      break;
    case "message":
      void bot?.handle(command).then((result) => say({ result }));
      break;
    case "steer":
      void bot?.steer(command).then((result) => say({ result }));
      break;
    case "stop":
      void bot?.stop(command.session);
      break;
    case "close":
      await bot?.close().catch(console.error);
      say({ closed: true });
  }
}
process.exit();
