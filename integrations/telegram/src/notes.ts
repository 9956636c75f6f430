import type { Store } from "@turnkeeper/client";
import { tool, type ToolSet } from "ai";
import { z } from "zod";

/** One tool that writes and one that reads, for one chat's notes. */
export function noteTools(store: Store, session: string): ToolSet {
  const read = async () => JSON.parse((await store.get(session)) ?? "[]") as string[];
  // A model can save several notes at once.
  let saving: Promise<unknown> = Promise.resolve();
  return {
    save_note: tool({
      description: "Save a note for the user.",
      inputSchema: z.object({ note: z.string() }),
      execute: async ({ note }) => {
        const save = async () => store.set(session, JSON.stringify([...(await read()), note]));
        await (saving = saving.then(save, save));
        return "Saved.";
      },
    }),
    read_notes: tool({ description: "List the user's notes.", inputSchema: z.object({}), execute: read }),
  };
}
