import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";

import type { ToolResult } from "../src/host.ts";
import { asSend, isMessageTool, sendOutcome } from "../src/message.ts";

interface Table {
  chat: { channel: string; id: string; thread: string };
  results: Record<string, ToolResult>;
  cases: { name: string; tool?: string; args: unknown; result: string; send: object | null }[];
}

const file = new URL("../../../testdata/openclaw-message-calls.json", import.meta.url);
const { chat, results, cases } = JSON.parse(readFileSync(file, "utf8")) as Table;
const route = { channel: chat.channel, to: `${chat.channel}:${chat.id}`, accountId: undefined, threadId: chat.thread };

test("message calls are read as the importer reads them", () => {
  for (const { name, tool = "message", args, result: key, send: want } of cases) {
    const result = results[key] ?? {};
    const send = isMessageTool(tool) ? asSend(args, route, result) : undefined;
    const got: unknown = send ? JSON.parse(JSON.stringify({ ...send, ...sendOutcome(send, result) })) : null;
    assert.deepEqual({ name, send: got }, { name, send: want });
  }
});
