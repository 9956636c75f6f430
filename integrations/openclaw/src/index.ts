import type { Api } from "./host.ts";
import { Service, warn } from "./service.ts";
import { readSettings } from "./settings.ts";

// The gateway loads this module several times and starts the service in one copy, so the copies meet on a global.
const SERVICE = Symbol.for("turnkeeper.openclaw.service");
const shared = globalThis as { [SERVICE]?: Service | undefined };

function register(api: Api): void {
  const settings = readSettings(api.pluginConfig);
  const tracker = () => shared[SERVICE]?.tracker;

  let started: Service | undefined;
  api.registerService({
    id: "turnkeeper",
    start() {
      shared[SERVICE] = started = new Service(api, settings);
    },
    async stop() {
      if (shared[SERVICE] === started) shared[SERVICE] = undefined;
      await started?.stop().catch((error: unknown) => warn(api, error));
    },
  });

  api.on("message_received", ({ threadId }, context) => tracker()?.received(threadId, context));
  // The first of these comes sooner, but not for every run.
  api.on("before_model_resolve", ({ prompt }, context) => tracker()?.began(prompt, context));
  api.on("llm_input", ({ prompt, tools }, context) => {
    tracker()?.began(prompt, context);
    tracker()
      ?.run(context.runId)
      ?.calls.offered(tools ?? []);
  });
  api.on("message_sent", (sent) => tracker()?.sent(sent));
  api.on("reply_payload_sending", async (reply) => {
    const allowed = await tracker()?.run(reply.runId)?.posts.allow(reply);
    return allowed === false ? { cancel: true } : undefined;
  });
  if (!settings.enforce) return;
  api.on("before_tool_call", async (call) => {
    try {
      return await tracker()?.run(call.runId)?.calls.gate(call);
    } catch (error) {
      // Unlike the other hooks, this one would block the call if it threw.
      warn(api, error);
      return undefined;
    }
  });
}

export default { id: "turnkeeper", name: "Turnkeeper", register };
