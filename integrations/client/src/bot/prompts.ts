// What a bot says to its model.

import type { Decision, Work } from "../wire.ts";
import type { SendResult } from "./outbox.ts";
import { SILENCE_TOKEN } from "./silence.ts";

/** The message tool, for an adapter to offer. */
export const MESSAGE_TOOL = {
  name: "message",
  description: "Send a message to the user in the chat now.",
  text: "What to say.",
  final: "True if this is your whole answer and the work is done. False for a progress update.",
} as const;

/** The message tool's result, for each way in which a send ends. */
export const SEND_RESULTS: Record<SendResult, string> = {
  sent: "Sent.",
  suppressed: "Not sent: the user has this already, or is not to get it. Do not send it again.",
  failed: "The chat did not take all of it. A final message is sent again for you if that can work: do not repeat it.",
  unknown: "It may or may not have arrived. Do not send it again.",
};

/** Keeps a later turn from doing what the user stopped. */
export const STOPPED = "[The user stopped this request. Do not go on with it.]";

/** Says why the model is called again, and what the user has had. A retry needs no words: it runs the input again. */
export function instructionFor({ kind, reason, sent = [], work = [] }: Decision): string | undefined {
  const lines: string[] = [];
  if (kind === "finalize") {
    lines.push("The user has no answer yet. Write it now from what you know. No tools are available.");
  } else if (kind === "follow_up") {
    lines.push(`Work that you started has ended: ${listed(work)}.`);
    lines.push(`Tell the user the result, or write only ${SILENCE_TOKEN} if there is nothing to tell.`);
  } else if (kind !== "continue") {
    return undefined;
  } else if (reason === "text_not_sent") {
    lines.push("The user cannot see your last text. Send your answer with the message tool, marked final.");
  } else {
    lines.push(
      "You were interrupted. Go on from where you were, without repeating finished work, and answer the user.",
    );
    if (work.length > 0)
      lines.push(`These calls may or may not have taken effect: ${listed(work)}. Check before you repeat one.`);
  }
  if (sent.length > 0)
    lines.push("The user already has these messages, so do not repeat them:", ...sent.map((text) => `- ${text}`));
  return lines.join("\n");
}

function listed(work: Work[]): string {
  return work
    .map(({ name, call, wait, status }) => `${name ?? call ?? wait ?? "a call"}${status ? ` (${status})` : ""}`)
    .join(", ");
}
