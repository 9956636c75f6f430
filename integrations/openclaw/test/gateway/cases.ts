import { writeFile } from "node:fs/promises";
import { join } from "node:path";

import type { Agent, Gateway } from "./gateway.ts";
import type { Step } from "./model.ts";
import { GUEST, type Chat, type Script, type World } from "./world.ts";

export const PROGRESS = "Started the run, I will report back";
export const ANSWER = "The report has 42 rows";
export const STATUS = "Still at it";
const REPEAT = "Still running, I will report back";
const NOTE = "They are not asking me";
/** Long enough for OpenClaw to start a recovery of its own if it stays private. */
const LONG_ANSWER = Array.from({ length: 8 }, (_, n) => `Part ${n} of the report came out as expected.`).join(" ");
const ERROR = /request failed|went wrong/;
const STOPPED = /aborted/;
const OVERFLOW = "This model's maximum context length is 1000 tokens. context_length_exceeded";

const call = (name: string, args = {}): Step => ({ call: { name, args } });
const send = (message: string, final?: boolean) => call("message", { action: "send", message, final });
const text = (words: string): Step => ({ text: words });
const held = (step: Step): Step => ({ ...step, hold: true });
const progress = send(PROGRESS, false);
const answer = send(ANSWER, true);
const exec = call("exec", { command: "echo 42" });
const empty: Step = {};
const failure: Step = { fail: "scripted failure" };

/** What Turnkeeper says of a turn: its worst fault, or else its outcome. */
export type Verdict =
  | "delivered"
  | "silent"
  | "notified"
  | "cancelled"
  | "duplicate_reply"
  | "missing_reply"
  | "false_notice"
  | "early_release";

/** What the chat shows in the end, after how many model requests, and the verdict that is true of it. */
export interface Result {
  posts: (string | RegExp)[];
  /** Left out where OpenClaw's own timing decides it. */
  requests?: number;
  verdict: Verdict;
}

export interface Stage {
  world: World;
  gateway: Gateway;
  chat: Chat;
  enforced: boolean;
  /** Waits until the chat's first run is over. */
  hasEnded: () => Promise<unknown>;
  until: (what: string, check: () => unknown) => Promise<unknown>;
}

/** Groups are `message_tool`. Direct chats are `automatic` on the built-in harness, and `message_tool` on Codex. */
export interface Case extends Script {
  name: string;
  /** The default is a group, on both harnesses, with a message that mentions the bot. */
  kinds?: ("group" | "direct")[];
  agents?: Agent[];
  mention?: false;
  sender?: number;
  /** What the user does after writing. */
  then?: (stage: Stage) => Promise<void>;
  /** `stalls` needs a policy with a short `stall_after`, and `unchosen` is a chat where the plugin does not enforce. */
  needs?: "stalls" | "unchosen";
  /** It tests a part of `enforce`, and the other modes would only repeat another case. */
  enforcingOnly?: true;
  /** It rests on OpenClaw's scheduler, which a busy machine upsets, so it is played only when CASES names it. */
  onRequest?: true;
  /** What `audit` may say in place of the live verdict, where OpenClaw stores too little. */
  stored?: Verdict[];
  alone: Result;
  /** Left out where `enforce` changes nothing. */
  enforced?: Result;
}

const result = (verdict: Verdict, requests: number | undefined, ...posts: Result["posts"]): Result =>
  requests === undefined ? { posts, verdict } : { posts, requests, verdict };
const both: Case["kinds"] = ["group", "direct"];
const direct: Case["kinds"] = ["direct"];
const asked = ({ until, chat }: Stage, times: number) => until("the model call", () => chat.requests >= times);
const shown = ({ until, chat }: Stage, posts: number) => until("the post", () => chat.messages.size >= posts);

export const doublePost = {
  name: "progress, then an empty stop",
  kinds: both,
  steps: [progress, empty, text(REPEAT)],
  alone: result("duplicate_reply", 3, PROGRESS, REPEAT),
  enforced: result("delivered", 3, PROGRESS),
} satisfies Case;

/** Where OpenClaw ends the run at the send, the model holds back, so that Codex cannot outrun the interrupt. */
const unmarkedThenWork = {
  steps: [send(PROGRESS), held(exec), answer],
  then({ chat, enforced }: Stage) {
    if (enforced) chat.held.resolve(undefined);
    return Promise.resolve();
  },
};

const incidents: Case[] = [
  doublePost,
  {
    ...doublePost,
    name: "progress, then an empty stop, with a provider whose finalizer can be skipped",
    agents: ["room"],
    enforcingOnly: true,
    enforced: result("delivered", 2, PROGRESS),
  },
  {
    name: "a command, progress, then an empty stop",
    steps: [exec, progress, empty, text(REPEAT)],
    alone: result("duplicate_reply", 4, PROGRESS, REPEAT),
    enforced: result("delivered", 4, PROGRESS),
  },
  {
    name: "a finalizer that repeats the progress word for word",
    kinds: direct,
    steps: [progress, empty, text(PROGRESS)],
    alone: result("duplicate_reply", 3, PROGRESS, /did not produce a visible reply/),
    enforced: result("delivered", 3, PROGRESS),
  },
  {
    name: "an unmarked send before the work",
    ...unmarkedThenWork,
    alone: result("early_release", 1, PROGRESS),
    enforced: result("delivered", 3, PROGRESS, ANSWER),
  },
  {
    name: "an unmarked send before the work",
    kinds: direct,
    agents: ["codex"],
    ...unmarkedThenWork,
    alone: result("early_release", 1, PROGRESS),
    enforced: result("delivered", 3, PROGRESS, ANSWER),
  },
  {
    name: "an unmarked send before the work",
    kinds: direct,
    agents: ["main"],
    steps: [send(PROGRESS), exec, answer],
    alone: result("delivered", undefined, PROGRESS, ANSWER),
  },
  {
    name: "progress, then the answer as private text",
    sender: GUEST,
    steps: [progress, text(ANSWER), text(ANSWER)],
    alone: result("missing_reply", 2, PROGRESS),
    enforced: result("delivered", 3, PROGRESS, ANSWER),
  },
  {
    name: "a plain-text answer",
    kinds: direct,
    agents: ["codex"],
    steps: [text(ANSWER), text(ANSWER)],
    alone: result("missing_reply", 1),
    enforced: result("delivered", 2, ANSWER),
  },
  {
    name: "a stall after progress",
    needs: "stalls",
    steps: [progress, held(answer)],
    async then(stage) {
      const { chat, enforced } = stage;
      await asked(stage, 2);
      await shown(stage, enforced ? 2 : 1);
      chat.held.resolve(undefined);
    },
    alone: result("delivered", 2, PROGRESS, ANSWER),
    enforced: result("delivered", 2, PROGRESS, STATUS, ANSWER),
  },
];

/** Enforcing must leave these as they are, or at worst ask the model again. */
const answers: Case[] = [
  {
    name: "progress, a command, the answer",
    steps: [progress, exec, answer],
    alone: result("delivered", 3, PROGRESS, ANSWER),
  },
  {
    name: "progress, a command, then an empty stop",
    agents: ["room", "codex"],
    steps: [progress, exec, empty, text(ANSWER)],
    alone: result("delivered", 4, PROGRESS, ANSWER),
  },
  {
    name: "a command and progress in one response, then an empty stop",
    steps: [{ ...exec, also: progress }, empty, text(ANSWER)],
    stored: ["duplicate_reply"],
    alone: result("delivered", 3, PROGRESS, ANSWER),
  },
  {
    name: "a command, then an empty stop, where silence is allowed",
    steps: [exec, empty, text(ANSWER)],
    alone: result("delivered", 3, ANSWER),
  },
  {
    name: "an unmarked answer, and finalizers with nothing to add",
    steps: [exec, send(ANSWER)],
    alone: result("delivered", 2, ANSWER),
    enforced: result("delivered", 5, ANSWER),
  },
  {
    name: "an unmarked answer, then a failure",
    enforcingOnly: true,
    steps: [send(ANSWER), failure],
    alone: result("early_release", 1, ANSWER),
    enforced: result("delivered", 2, ANSWER),
  },
  {
    name: "an unmarked answer that the model sends again",
    enforcingOnly: true,
    steps: [send(ANSWER), answer, empty, text(REPEAT)],
    alone: result("early_release", 1, ANSWER),
    enforced: result("delivered", 4, ANSWER),
  },
  {
    name: "a long private answer, which OpenClaw recovers",
    steps: [text(LONG_ANSWER), send(LONG_ANSWER, true)],
    alone: result("delivered", 2, LONG_ANSWER),
  },
  {
    name: "a poll as the reply",
    steps: [call("message", { action: "poll", pollQuestion: "Lunch?", pollOption: ["Yes", "No"] })],
    alone: result("delivered", 1, "Lunch?"),
  },
  {
    name: "a send to another chat, then the answer",
    steps: [call("message", { action: "send", channelId: "$OTHER", message: ANSWER, final: true }), answer],
    alone: result("delivered", 2, ANSWER),
  },
  {
    name: "a live preview, then a plain answer",
    kinds: direct,
    agents: ["main"],
    steps: [exec, held(text(ANSWER))],
    async then(stage) {
      const { chat, enforced } = stage;
      await (enforced ? asked(stage, 2) : shown(stage, 1));
      chat.held.resolve(undefined);
    },
    alone: result("delivered", 2, ANSWER),
  },
  {
    name: "a context overflow",
    kinds: direct,
    agents: ["main"],
    steps: [progress, exec, exec, { fail: OVERFLOW }, ...Array<Step>(4).fill(text(ANSWER))],
    alone: result("delivered", undefined, PROGRESS, ANSWER),
  },
  {
    ...doublePost,
    name: "a chat that was not chosen",
    kinds: ["group"],
    agents: ["main"],
    enforcingOnly: true,
    needs: "unchosen",
    enforced: doublePost.alone,
  },
];

const failures: Case[] = [
  { name: "the model fails", steps: [failure], alone: result("notified", 1, ERROR) },
  {
    name: "the model fails after progress",
    steps: [progress, failure],
    alone: result("notified", 2, PROGRESS, ERROR),
  },
  {
    name: "the chat refuses the answer",
    refuse: ANSWER,
    steps: [answer],
    alone: result("notified", undefined, /Message failed/),
  },
];

const silences: Case[] = [
  {
    name: "a note on a message that is not for the bot",
    agents: ["main", "room", "codex"],
    mention: false,
    steps: [text(NOTE), text(NOTE)],
    alone: result("silent", 1),
  },
  {
    name: "a reaction to a message that is not for the bot",
    mention: false,
    steps: [call("message", { action: "react", emoji: "👍" }), empty, text(NOTE)],
    alone: result("silent", 2),
  },
  {
    name: "a Stop during a model call",
    kinds: direct,
    steps: [held(answer)],
    async then(stage) {
      const { world, chat } = stage;
      await asked(stage, 1);
      world.say(chat, "/stop");
    },
    alone: result("cancelled", 1, STOPPED),
  },
  {
    // On a busy machine the Stop can come after the plugin has asked again. It must then end that run.
    name: "a Stop just after a private answer",
    steps: [text(ANSWER), held(text(ANSWER))],
    async then(stage) {
      const { world, chat, hasEnded } = stage;
      await hasEnded();
      world.say(chat, "/stop");
      await shown(stage, 1);
      chat.held.resolve(undefined);
    },
    stored: ["missing_reply"],
    alone: result("cancelled", undefined, STOPPED),
  },
  {
    name: "a Stop while the plugin asks for a private answer",
    enforcingOnly: true,
    steps: [text(ANSWER), held(text(ANSWER))],
    async then(stage) {
      const { world, chat } = stage;
      await asked(stage, 2);
      world.say(chat, "/stop");
    },
    stored: ["missing_reply"],
    alone: result("cancelled", 1, STOPPED),
    enforced: result("cancelled", 2, STOPPED),
  },
];

const laterRuns: Case[] = [
  {
    name: "a sub-agent that the run waits for",
    agents: ["main"],
    steps: [call("sessions_spawn", { task: "$TASK" }), call("sessions_yield"), answer],
    task: [held(text("Counted them"))],
    waits: true,
    async then(stage) {
      await asked(stage, 2);
      await stage.hasEnded();
      stage.chat.held.resolve(undefined);
    },
    alone: result("delivered", undefined, ANSWER),
  },
  {
    name: "a heartbeat that reports background work",
    kinds: direct,
    agents: ["main"],
    steps: [
      call("exec", { command: "until [ -e ~/go ]; do sleep 1; done; echo 42", background: true }),
      text(PROGRESS),
      text(ANSWER),
    ],
    async then(stage) {
      await shown(stage, 1);
      await writeFile(join(stage.gateway.home, "go"), "");
    },
    alone: result("delivered", 3, PROGRESS, new RegExp(ANSWER)),
  },
  {
    name: "a scheduled job's answer",
    onRequest: true,
    kinds: direct,
    agents: ["main"],
    steps: [text(PROGRESS)],
    task: [text(ANSWER)],
    async then(stage) {
      const { gateway, chat } = stage;
      await shown(stage, 1);
      const job = ["--name", "job", "--at", "1s", "--agent", "main", "--session", "isolated", "--timeout", "600000"];
      const delivery = ["--announce", "--channel", "telegram", "--to", String(chat.id)];
      await gateway.command("cron", "add", ...job, ...delivery, "--message", `do the task [${chat.id}]`);
    },
    alone: result("delivered", 1, PROGRESS, ANSWER),
  },
];

export const cases = [...incidents, ...silences, ...answers, ...failures, ...laterRuns];
