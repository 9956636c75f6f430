import { execFile } from "node:child_process";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual, promisify } from "node:util";

import { Client, type Turn } from "@turnkeeper/client";

import { eventually, required, Service } from "../../../testing/service.ts";
import { cases, doublePost, STATUS, type Case, type Result } from "./cases.ts";
import { Gateway, type Agent } from "./gateway.ts";
import { Chat, World } from "./world.ts";

export const MODES = ["alone", "watching", "enforcing"] as const;
export type Mode = (typeof MODES)[number];

/** A post that must not come is waited for until nothing has happened for this long. It is more than the plugin's grace. */
const QUIET_MS = 8000;
/** A chat that has not come right when nothing has happened for this long has failed. */
const GIVE_UP_MS = 120_000;
/** More chats at once only make each slower. */
const SIDE_BY_SIDE = 4;
/** No timer may fire because the machine is busy. */
const PATIENT = 'stall_after = "1h"\nstatus_after = "1h"\nact_limit = "1h"\nidle_limit = "2h"';

/** One case, on one agent, in one kind of chat. Its id is the same in every mode. */
export interface Row {
  title: string;
  id: number;
  agent: Agent;
  of: Case;
  /** It is played when the service hangs, and again when it is gone. */
  outage?: "hangs" | "is gone";
}

const outages = (["hangs", "is gone"] as const).map((outage) => ({
  ...doublePost,
  kinds: undefined,
  agents: ["main" as const],
  outage,
}));

/** Set CASES to a pattern to play only some. */
export const rows: Row[] = [...cases, ...outages]
  .flatMap((c: Omit<Case, "kinds"> & { kinds?: Case["kinds"] | undefined; outage?: Row["outage"] }) =>
    (c.agents ?? (["main", "codex"] as const)).flatMap((agent) =>
      (c.kinds ?? ["group"]).map((kind) => ({ c, agent, kind })),
    ),
  )
  .map(({ c, agent, kind }, i) => ({
    title: `${c.name}${c.outage ? ` while the service ${c.outage}` : ""} (${agent}, ${kind})`,
    id: kind === "group" ? -1001000000000 - i : 7000 + i,
    agent,
    of: c as Case,
    ...(c.outage && { outage: c.outage }),
  }))
  .filter(({ title, of }) => (process.env.CASES ? new RegExp(process.env.CASES).test(title) : !of.onRequest));

export function rowsOf(mode: Mode): Row[] {
  return rows.filter((row) => !(row.outage ?? row.of.enforcingOnly) || mode === "enforcing");
}

export function expected(row: Row, mode: Mode): Result {
  const want = (mode === "enforcing" && !row.outage && row.of.enforced) || row.of.alone;
  // After a send that ends the run, OpenClaw's interrupt races Codex's next request.
  const raced = row.agent === "codex" && row.of.steps[(want.requests ?? 0) - 1]?.call?.name === "message";
  return raced ? { posts: want.posts, verdict: want.verdict } : want;
}

/** What a chat shows, in the terms of what is expected of it. */
export function observed(chat: Chat, { posts, requests, verdict }: Result): Result {
  const shown = chat.posts.map((text, i) => {
    const pattern = posts[i];
    return pattern instanceof RegExp && pattern.test(text) ? pattern : text;
  });
  return requests === undefined ? { posts: shown, verdict } : { posts: shown, requests: chat.requests, verdict };
}

/** All that one gateway did. */
export interface Played {
  /** By the id of their row. */
  chats: Map<number, Chat>;
  /** The turns as the service has them, and as `replay` reads them from the agents' databases. */
  live: Turn[];
  stored: Turn[];
  /** What `audit` says of the agents' folders, the service's whole log, and what the gateway printed. */
  summary: string;
  log: string;
  output: string;
}

/** Plays every row in one gateway. The tarball is the plugin's. */
export async function play(mode: Mode, tarball: string): Promise<Played> {
  const world = new World();
  await world.start();
  const gateway = await Gateway.create(
    world,
    new Map(rows.flatMap((row) => idsOf(row).map((id) => [id, row.agent] as const))),
  );
  const service = await Service.create();
  const client = new Client({ nats: { servers: service.url }, onError: () => undefined });
  const chats = new Map<number, Chat>();
  // The client may still be connecting to a service that has just started.
  const page = () => client.turnsPage({ limit: 1000 }).catch(() => undefined);
  const liveTurns = async () => (mode === "alone" ? [] : (await eventually("the turns", page)).turns);

  const idle = () => Date.now() - world.lastActive;
  const until = (what: string, check: () => unknown) =>
    eventually(what, async () => (await check()) || idle() > GIVE_UP_MS, 3_600_000);

  /** Plays a row in one chat, and says whether OpenClaw's own time limits kept it from coming right. */
  async function playChat(row: Row, chat: Chat): Promise<"timed out" | "done"> {
    const want = expected(row, mode);
    const printed = gateway.output.length;
    const timedOut = () => gateway.output.includes("timed out", printed);
    const right = () => isDeepStrictEqual(observed(chat, want), want);
    const hasEnded = async () => {
      await until("the model call", () => chat.requests > 0);
      const ended = (turn: Turn) => isOf(turn, chat) && turn.attempts[0]?.state === "ended";
      await (mode === "alone" ? sleep(QUIET_MS) : until("the run's end", async () => (await liveTurns()).some(ended)));
    };
    chats.set(row.id, chat);
    world.open(chat, row.of);
    // The row's test says what the chat lacks, so the other rows can go on.
    const acted = row.of.then?.({ world, gateway, chat, hasEnded, until, enforced: mode === "enforcing" });
    await acted?.catch((error: unknown) => console.error(`${row.title}: ${String(error)}`));
    await until(row.title, () => right() || (timedOut() && idle() > 3 * QUIET_MS));
    return !right() && timedOut() ? "timed out" : "done";
  }

  /** On a busy machine OpenClaw can give up on a step of its own, such as starting Codex. That alone earns a new try. */
  async function playRow(row: Row): Promise<void> {
    for (const id of idsOf(row)) {
      if ((await playChat(row, new Chat(id, row.of))) === "done") return;
      console.error(`${mode}, ${row.title}: OpenClaw timed out`);
    }
  }

  async function playRows(wanted: (row: Row) => boolean): Promise<void> {
    const queue = rowsOf(mode).filter(wanted);
    const lane = async () => {
      for (let row = queue.shift(); row; row = queue.shift()) await playRow(row);
    };
    await Promise.all(Array.from({ length: SIDE_BY_SIDE }, lane));
  }

  /** Waits for whatever else may come, and for the last events. */
  async function rest(): Promise<Turn[]> {
    await eventually("quiet", () => idle() > QUIET_MS, 600_000);
    const busy = (turn: Turn) => turn.phase === "delivering" || turn.attempts.some(({ state }) => state !== "ended");
    await until("the last events", async () => !(await liveTurns()).some(busy));
    return liveTurns();
  }

  try {
    if (mode !== "alone") {
      await service.start(PATIENT);
      const chosen = rows
        .filter((row) => row.of.needs !== "unchosen")
        .flatMap(idsOf)
        .map(String);
      // The longest wait that the plugin allows, so that a busy machine cannot pass for a service that is down.
      const enforcing = {
        enforce: true,
        chats: chosen,
        providers: ["custom"],
        claimTimeoutMs: 10_000,
        stallText: STATUS,
      };
      // Installing is slow, so one mode shows that the tarball works and the other loads what is in it.
      if (mode === "watching") await gateway.command("plugins", "install", tarball, "--force", "--accept-capabilities");
      else await gateway.load(join(import.meta.dirname, "../.."));
      await gateway.enable({ url: service.url, ...(mode === "enforcing" && enforcing) });
    }
    await gateway.start();
    await playRows((row) => !row.outage && row.of.needs !== "stalls");
    if (mode === "enforcing") {
      await rest();
      await service.kill();
      await service.start(PATIENT.replace('"1h"', '"1s"'));
    }
    await playRows((row) => row.of.needs === "stalls");
    const live = await rest();
    const log = JSON.stringify(await Promise.all(live.map((turn) => Array.fromAsync(client.log(turn)))));

    service.freeze();
    await playRows((row) => row.outage === "hangs");
    await service.kill();
    await playRows((row) => row.outage === "is gone");
    return { chats, live, log, ...(await audit(gateway)), output: gateway.output };
  } catch (error) {
    console.error(gateway.output);
    throw error;
  } finally {
    await gateway.remove();
    await client.close();
    await service.remove();
    world.stop();
  }
}

/** The chat of each try. */
function idsOf({ id }: Row): number[] {
  return [id, id + Math.sign(id) * 1000];
}

export function isOf(turn: Turn, chat: Chat): boolean {
  return turn.labels?.session_key?.endsWith(`:${chat.id}`) === true;
}

/** Reads what the gateway has stored, while it runs. */
async function audit({ home, state }: Gateway): Promise<Pick<Played, "stored" | "summary">> {
  const policy = join(home, "policy.toml");
  await writeFile(policy, PATIENT);
  const run = (...args: string[]) =>
    promisify(execFile)(required("TURNKEEPER_BIN"), [...args, "--policy", policy], { maxBuffer: 1 << 28 }).catch(
      (error: unknown) => error as { stdout: string; stderr: string }, // It exits with 1 if it finds a fault.
    );
  const agents = new Set(rows.map(({ agent }) => join(state, "agents", agent, "agent/openclaw-agent.sqlite")));
  const lines = (await run("replay", "--json", ...agents)).stdout.split("\n").filter(Boolean);
  const { stdout, stderr } = await run("audit", join(state, "agents"));
  return { stored: lines.map((line) => JSON.parse(line) as Turn), summary: stdout + stderr };
}
