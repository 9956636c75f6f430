import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";

import type { Turn, TurnEvent } from "@turnkeeper/client";

import { required } from "../../testing/service.ts";
import { digester, type Cover } from "../src/digest.ts";

/** Every text of up to three of these, and some longer ones. */
const PIECES = [
  "NO_REPLY",
  "no_reply",
  "Done.",
  "Done",
  " ",
  "\n",
  "\r\n",
  "\u00a0",
  "\u0085",
  "\ufeff",
  "`",
  '"',
  "。",
  "_",
];
const TEXTS = [
  ...new Set(["", ...PIECES].flatMap((a, _, all) => all.flatMap((b) => all.map((c) => a + b + c)))),
  '{"action":"NO_REPLY"}',
  '```json\n{ "action" : "NO_REPLY" }\n```',
  '{"action":"NO_REPLY","why":"x"}',
  "```text\nNO_REPLY NO_REPLY\n```",
  "```` plain-text\nNO_REPLY\n````",
  "NO_REPLY\nDone.\nNO_REPLY\nNO_REPLY",
  '"Done." NO_REPLY',
  "Say NO_REPLY to stay silent.",
];

/** Replays, for each text, a required and an optional turn that say "Done." in passing and then close with it. */
function verdicts(cover: Cover): string[] {
  const events = TEXTS.flatMap((text, n) =>
    (["required", "optional"] as const).flatMap((expect): TurnEvent[] => {
      const at = { session: expect, turn: String(n), attempt: "a" };
      return [
        { session: at.session, turn: at.turn, type: "turn.started", expect },
        { ...at, type: "response.ended", response: "1", stop: "tool_use", calls: 2 },
        { ...at, type: "send.finished", send: "s", final: false, status: "delivered", text: cover(" Done.\n") },
        { ...at, type: "tool.finished", call: "c", status: "ok" },
        { ...at, type: "response.ended", response: "2", stop: "stop", text: cover(text) },
        { ...at, type: "attempt.ended", status: "ok" },
      ];
    }),
  );
  const output = execFileSync(required("TURNKEEPER_BIN"), ["replay", "--json", "-"], {
    input: events.map((event) => JSON.stringify(event)).join("\n"),
    encoding: "utf8",
    maxBuffer: 1 << 28,
  });
  return output
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line) as Turn)
    .map(
      ({ expect, turn, decisions }) => `${JSON.stringify(TEXTS[Number(turn)])} ${expect} ${decisions[0]?.reason ?? ""}`,
    );
}

test("the service decides on digests as it does on the texts", () => {
  const [plain, covered] = [verdicts((text) => text), verdicts(digester())];
  const reasons = new Set(plain.map((verdict) => verdict.split(" ").at(-1)));
  assert.deepEqual([...reasons].sort(), ["already_sent", "closing_text", "no_answer", "not_owed"]);
  assert.deepEqual(
    covered.filter((verdict, i) => verdict !== plain[i]),
    [],
  );
});

test("a digest holds no words, and cannot be matched outside its turn", () => {
  const [one, other] = [digester(), digester()];
  assert.match(one("yes") ?? "", /^digest:[0-9a-f]{32}$/);
  assert.equal(one("yes  please"), one(" yes\nplease"));
  assert.notEqual(one("yes"), other("yes"));
});
