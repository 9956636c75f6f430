import { createHash, randomUUID } from "node:crypto";
import { mkdir, readFile, rename, writeFile } from "node:fs/promises";
import { join } from "node:path";

import { recent } from "./recent.ts";

/** Where an adapter keeps each session's transcript. A worker can take over a turn only if it shares the store. */
export interface Store {
  get(session: string): Promise<string | null | undefined> | string | null | undefined;
  set(session: string, value: string): unknown;
}

/** Keeps the latest sessions until the process ends. */
export function memoryStore(): Store {
  return recent<string>();
}

/** Keeps each session in a file that only its owner can read, and that a crash leaves whole. */
export function fileStore(folder: string): Store {
  const pathOf = (session: string) => join(folder, `${createHash("sha256").update(session).digest("hex")}.json`);
  return {
    async get(session) {
      try {
        return await readFile(pathOf(session), "utf8");
      } catch (error) {
        if ((error as NodeJS.ErrnoException).code === "ENOENT") return undefined;
        throw error;
      }
    },
    async set(session, value) {
      const partial = join(folder, `${randomUUID()}.tmp`);
      await mkdir(folder, { recursive: true, mode: 0o700 });
      await writeFile(partial, value, { mode: 0o600, flush: true });
      await rename(partial, pathOf(session));
    },
  };
}
