import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, describe, test } from "node:test";

import type { Turn } from "@turnkeeper/client";

import { expected, isOf, MODES, observed, play, rowsOf, type Mode, type Played } from "./play.ts";
import type { Chat } from "./world.ts";

// Every chat is played in three gateways at once. MODES and CASES take patterns that choose some, and KEEP names a
// folder for all that each gateway did.

const scratch = mkdtempSync(join(tmpdir(), "turnkeeper-plugin-"));
after(() => rmSync(scratch, { recursive: true }));
const pack = ["pack", "--silent", "--pack-destination", scratch];
const tarball = execFileSync("npm", pack, { cwd: join(import.meta.dirname, "../.."), encoding: "utf8" }).trim();

const modes = MODES.filter((mode) => new RegExp(process.env.MODES ?? "").test(mode));
const ends = await Promise.allSettled(modes.map((mode) => play(mode, join(scratch, tarball))));
const played = new Map<Mode, Played>();
for (const [i, mode] of modes.entries()) {
  const end = ends[i];
  if (end?.status !== "fulfilled") throw end?.reason;
  played.set(mode, end.value);
  const kept = JSON.stringify({ ...end.value, chats: [...end.value.chats.values()] });
  if (process.env.KEEP) writeFileSync(join(process.env.KEEP, `${mode}.json`), kept);
}

/** A stall is left out: the row that has one checks its status line. */
function verdictOf({ faults, outcome, phase }: Turn): string {
  const early = faults.find((fault) => fault === "early_release");
  // A live turn has no fault until the recovery that it waits for is overdue.
  const open = phase === "recovering" ? "missing_reply" : phase;
  return early ?? faults.find((fault) => fault !== "stalled") ?? outcome ?? open;
}

/** The turn for the user's message. It must be there once, and any other is one that OpenClaw began by itself. */
function turnOf(turns: Turn[], chat: Chat): Turn {
  const [first, ...others] = turns
    .filter((turn) => isOf(turn, chat))
    .sort((a, b) => a.started.localeCompare(b.started));
  assert.ok(first, "there is no turn");
  assert.deepEqual(
    others.filter(({ expect }) => expect !== "optional"),
    [],
  );
  return first;
}

function assertHealthy(turn: Turn): void {
  const left = turn.decisions.filter(
    ({ kind, reason, pending }) => pending || (kind === "alert" && reason !== "stalled"),
  );
  assert.deepEqual({ left, open: !turn.outcome }, { left: [], open: false });
}

for (const [mode, { chats, live, stored, summary, log, output }] of played) {
  describe(mode, () => {
    for (const row of rowsOf(mode)) {
      test(row.title, () => {
        const chat = chats.get(row.id);
        const want = expected(row, mode);
        assert.ok(chat);
        assert.deepEqual(observed(chat, want), want);

        // OpenClaw does not store its error notices.
        const agreeing = [want.verdict === "notified" ? "missing_reply" : want.verdict, ...(row.of.stored ?? [])];
        const said = verdictOf(turnOf(stored, chat));
        assert.ok(agreeing.includes(said), `audit says ${said}`);
        if (mode === "alone" || row.outage) return;

        const turn = turnOf(live, chat);
        assert.equal(verdictOf(turn), want.verdict);
        if (want.verdict !== "missing_reply" && !row.of.refuse) assertHealthy(turn);
        // A scheduled job has a session of its own, and the answer to a Stop belongs to no turn.
        const ofJob = (other: Turn) => row.title.includes("scheduled") && other.labels?.session_key?.includes(":cron:");
        const counted = live
          .filter((other) => isOf(other, chat) || ofJob(other))
          .reduce((n, { posts }) => n + posts, 0);
        if (!row.of.waits) assert.equal(counted, chat.posts.length - (want.verdict === "cancelled" ? 1 : 0));
      });
    }

    test("an audit of the agents' folders counts each turn once", () => {
      assert.match(summary, new RegExp(`\\b${stored.length} turns?\\b`));
    });

    if (mode === "alone") return;
    test("runs that OpenClaw begins by itself raise no alarm", () => {
      const unasked = ({ expect }: Turn) => expect === "optional";
      live.filter(unasked).forEach(assertHealthy);
      assert.deepEqual(
        [...live, ...stored].filter(unasked).flatMap(({ faults }) => faults),
        [],
      );
    });

    test("no text leaves the gateway", () => {
      assert.doesNotMatch(log, /report back|42 rows|as expected|run report|scripted failure|not asking/);
    });

    test("the log says how the plugin started, and what it cancelled", () => {
      assert.match(output, new RegExp(`turnkeeper: connected to nats://127.0.0.1:\\d+; ${mode}`));
      assert.equal(output.includes("turns off live previews"), mode === "enforcing");
      assert.equal(output.includes("turnkeeper: cancelled a second reply in agent:"), mode === "enforcing");
    });
  });
}

const [alone, watching] = [played.get("alone"), played.get("watching")];
test("watching changes no call of the Bot API", { skip: !alone || !watching }, () => {
  // Whether a draft is shown before a quick answer depends on timing. One row holds the model until it is.
  const lasting = ({ chats }: Played) =>
    [...chats]
      .sort(([a], [b]) => a - b)
      .map(([id, { posts, calls }]) => ({
        id,
        posts,
        others: new Set(calls.map(([method]) => method).filter((name) => !/^(send|edit|delete)Message/.test(name))),
      }));
  assert.deepEqual(watching && lasting(watching), alone && lasting(alone));
});
