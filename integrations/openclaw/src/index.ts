import { finalizerSkipper } from "./finalizer.ts";
import type { Api } from "./host.ts";
import { Service, warn } from "./service.ts";
import { readSettings, type Settings } from "./settings.ts";

// The gateway loads this module several times and starts the service in one copy, so the copies meet on a global.
const SERVICE = Symbol.for("turnkeeper.openclaw.service");
const shared = globalThis as { [SERVICE]?: Service | undefined };
const tracker = () => shared[SERVICE]?.tracker;

function register(api: Api): void {
  const settings = readSettings(api.pluginConfig);
  let started: Service | undefined;
  api.registerService({
    id: "turnkeeper",
    start() {
      try {
        shared[SERVICE] = started = new Service(api, settings);
      } catch (error) {
        warn(api, `not connected, and doing nothing until its settings are put right: ${String(error)}`);
      }
    },
    async stop() {
      if (shared[SERVICE] === started) shared[SERVICE] = undefined;
      await started?.stop().catch((error: unknown) => warn(api, error));
    },
  });
  watch(api);
  if (settings.actions.includes("duplicates")) gate(api, settings);
}

/** OpenClaw behaves the same with and without these hooks. */
function watch(api: Api): void {
  api.on("message_received", (message, context) => tracker()?.received(message, context));
  api.on("before_model_resolve", ({ prompt }, context) => tracker()?.announced(prompt, context));
  api.on("llm_input", (input, context) => tracker()?.began(input, context));
  api.on("model_call_started", (_, { runId }) => {
    const run = tracker()?.run(runId);
    if (run) run.harness = "built-in"; // No other harness has this hook.
  });
  api.on("before_compaction", (_, { sessionKey }) => tracker()?.latest(sessionKey)?.compacting(true));
  api.on("after_compaction", (_, { sessionKey }) => tracker()?.latest(sessionKey)?.compacting(false));
  api.on("message_sent", (sent) => tracker()?.sent(sent));
}

/** These have a cost even when they change nothing: no live previews, and on Codex a relay for each message call. */
function gate(api: Api, { providers }: Settings): void {
  api.on("reply_payload_sending", async (reply) =>
    (await shared[SERVICE]?.cancels(reply)) ? { cancel: true } : undefined,
  );
  api.on(
    "before_tool_call",
    async (call) => {
      try {
        const run = tracker()?.run(call.runId);
        return run?.may("duplicates") ? await run.calls.gate(call) : undefined;
      } catch (error) {
        // Unlike the other hooks, this one would block the call if it threw.
        warn(api, error);
        return undefined;
      }
    },
    { matcher: ["message"] },
  );
  for (const id of providers) api.registerProvider(finalizerSkipper(id, tracker));
}

export default { id: "turnkeeper", name: "Turnkeeper", register };
