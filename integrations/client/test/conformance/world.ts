import type { Store } from "../../src/index.ts";

/** What the suite's runner serves to an agent. */
export interface World {
  url: string;
  store: Store;
  tool: (name: string, signal?: AbortSignal) => Promise<string>;
}
