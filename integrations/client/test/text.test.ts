import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";

import { cut } from "../src/bot/cut.ts";
import { preview, visible } from "../src/bot/silence.ts";

function shared(name: string): unknown {
  return JSON.parse(readFileSync(new URL(`../../../testdata/conformance/${name}`, import.meta.url), "utf8"));
}

test("long texts are cut as in every client", () => {
  const { cases } = shared("cut.json") as { cases: { name: string; limit: number; text: string; parts: string[] }[] };
  for (const { name, limit, text, parts } of cases) assert.deepEqual(cut(text, limit), parts, name);
});

test("any text is cut into whole characters that fit, and keeps its letters", () => {
  const pieces = ["é", "x", "😀", "👨‍👩‍👧", "🇯🇵", " ", "\n", "\r\n", "\n\n", ". ", "\n```\n", "\n~~~~\n", "\u0301"];
  const letters = (text: string) => text.replace(/[\s`~]/g, "");
  let seed = 1;
  const random = (n: number) => (seed = (seed * 48271) % 0x7fffffff) % n;
  for (let i = 0; i < 3000; i++) {
    const text = Array.from({ length: random(60) }, () => pieces[random(pieces.length)]).join("");
    const limit = 2 + random(40);
    const parts = cut(text, limit);
    const about = JSON.stringify({ text, limit });
    assert.ok(
      parts.every((part) => part.length <= limit && part.isWellFormed()),
      about,
    );
    assert.equal(letters(parts.join("")), letters(text), about);
  }
});

test("the silence token is read as in every client", () => {
  const cases = shared("silence.json") as {
    closing: Record<"text" | "required" | "optional", string>[];
    preview: Record<"text" | "shows", string>[];
  };
  for (const { text, required, optional } of cases.closing) {
    assert.deepEqual([visible(text), visible(text, true)], [required, optional], text);
  }
  for (const { text, shows } of cases.preview) assert.equal(preview(text), shows, text);
});
