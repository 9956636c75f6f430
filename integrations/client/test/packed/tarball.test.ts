import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";

import { setUp } from "../support.ts";

const source = join(import.meta.dirname, "../..");
const tools = join(source, "../node_modules");

test("the manual's examples compile and run against the packed tarball", async (t) => {
  const { service } = await setUp(t);
  const model = createServer((_, out) => out.end('{"choices":[{"message":{"content":"Hi!"},"finish_reason":"stop"}]}'));
  await once(model.listen(0, "127.0.0.1"), "listening");
  const dir = mkdtempSync(join(tmpdir(), "turnkeeper-"));
  t.after(() => {
    model.close();
    rmSync(dir, { recursive: true });
  });
  const run = async (command: string, args: string[], env = process.env) =>
    (await promisify(execFile)(command, args, { cwd: dir, env })).stdout;
  const install = (...packages: string[]) =>
    run("npm", ["install", "--silent", "--prefer-offline", "--no-audit", ...packages]);
  const example = async (page: string) => {
    writeFileSync(join(dir, "bot.ts"), /```ts\n(.*?)```/s.exec(readFileSync(join(source, page), "utf8"))?.[1] ?? "");
    const types = ["--typeRoots", join(tools, "@types"), "--types", "node", "--skipLibCheck"];
    await run(join(tools, ".bin/tsc"), ["--strict", "--module", "nodenext", ...types, "bot.ts"]);
    const OPENAI_BASE_URL = `http://127.0.0.1:${(model.address() as AddressInfo).port}`;
    return run(process.execPath, ["bot.js"], { NATS_URL: service.url, OPENAI_BASE_URL });
  };

  writeFileSync(join(dir, "package.json"), '{ "type": "module" }');
  await install(`./${(await run("npm", ["pack", "--silent", source])).trim()}`);
  assert.equal(await example("calls.md"), "bot: Started, I will report back.\ndelivered progress_last\n");
  assert.ok(!["ai", "zod", "@anthropic-ai"].some((name) => existsSync(join(dir, "node_modules", name))));

  const tested = (name: string) => {
    const { version } = JSON.parse(readFileSync(join(tools, name, "package.json"), "utf8")) as { version: string };
    return `${name}@${version}`;
  };
  await install(...["ai", "@ai-sdk/openai-compatible", "zod"].map(tested));
  assert.equal(await example("README.md"), "chat-42: Hi!\n");
});
