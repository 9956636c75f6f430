import type { CallModel, Provider } from "./host.ts";
import type { Tracker } from "./tracker.ts";

/**
 * Returns the hooks for a custom provider that answer a needless finalizer in the model's place. That is the one way
 * to save the call, and it is open only where no other plugin has the provider's hooks.
 */
export function finalizerSkipper(id: string, tracker: () => Tracker | undefined): Provider {
  const wrap = (callModel: CallModel): CallModel => {
    return (model, context, options) => {
      const run = context.tools?.length ? undefined : tracker()?.running(options?.sessionId);
      if (!run?.finalizing) return callModel(model, context, options);
      return run.skipsFinalizer().then((skips) => (skips ? silence(model) : callModel(model, context, options)));
    };
  };
  return { id, label: id, auth: [], wrapStreamFn: ({ streamFn }) => streamFn && wrap(streamFn) };
}

/** A model's stream that says only the silence token, so that no words of ours can reach a chat. */
function silence({ api, provider, id }: Parameters<CallModel>[0]) {
  const none = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
  const message = {
    role: "assistant",
    content: [{ type: "text", text: "NO_REPLY" }],
    api,
    provider,
    model: id,
    usage: { ...none, totalTokens: 0, cost: { ...none, total: 0 } },
    stopReason: "stop",
    timestamp: Date.now(),
  };
  const events = [
    { type: "start", partial: message },
    { type: "done", reason: "stop", message },
  ];
  return {
    [Symbol.asyncIterator]: () => ReadableStream.from(events).values(),
    result: () => Promise.resolve(message),
  };
}
