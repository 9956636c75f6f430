import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";

import { setUp } from "./support.ts";

test("the README's example compiles and runs against the packed tarball", async (t) => {
  const { service } = await setUp(t);
  const source = join(import.meta.dirname, "..");
  const tools = join(source, "../node_modules");
  const dir = mkdtempSync(join(tmpdir(), "turnkeeper-"));
  t.after(() => rmSync(dir, { recursive: true }));
  const run = (command: string, ...args: string[]) =>
    execFileSync(command, args, { cwd: dir, encoding: "utf8", env: { ...process.env, NATS_URL: service.url } });

  const tarball = run("npm", "pack", "--silent", source).trim();
  writeFileSync(join(dir, "package.json"), '{ "type": "module" }');
  run("npm", "install", "--silent", "--prefer-offline", "--no-audit", `./${tarball}`);
  writeFileSync(
    join(dir, "bot.ts"),
    /```ts\n(.*?)```/s.exec(readFileSync(join(source, "README.md"), "utf8"))?.[1] ?? "",
  );
  const types = ["--typeRoots", join(tools, "@types"), "--types", "node", "--skipLibCheck"];
  run(join(tools, ".bin/tsc"), "--strict", "--module", "nodenext", ...types, "bot.ts");

  assert.equal(run(process.execPath, "bot.js"), "bot: Started, I will report back.\ndelivered progress_last\n");
});
