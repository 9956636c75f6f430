import type { Step } from "./world.ts";

export const PROGRESS = "Started the run, I will report back";
const REPEAT = "Still running, I will report back";
export const ANSWER = "The report has 42 rows";
/** Long enough for OpenClaw to start a recovery of its own if it stays private. */
const LONG_ANSWER = Array.from({ length: 8 }, (_, n) => `Part ${n} of the report came out as expected.`).join(" ");

const send = (message: string, final?: boolean): Step => ({
  call: { name: "message", args: { action: "send", message, final } },
});
export const progress = send(PROGRESS, false);
export const answer = send(ANSWER, true);
/** Where closing text is posted, the message tool is reached through the tool catalog. */
const byCatalog = ({ call }: Step): Step => ({
  call: { name: "tool_call", args: { id: call?.name, args: call?.args } },
});
const write: Step = { call: { name: "write", args: { path: "report.txt", content: "42 rows" } } };
export const exec = (command = "echo 42"): Step => ({ call: { name: "exec", args: { command } } });
const empty: Step = {};
const text = (words: string): Step => ({ text: words });

/** The model's answers in order, and what the chat shows after how many of them. */
export interface Case {
  kind: "group" | "direct";
  script: Step[];
  alone: Result;
  /** Left out where `enforce` changes nothing. */
  enforced?: Result;
  /** The close of the turn under `enforce`. */
  closes: string;
}

export interface Result {
  posts: (string | RegExp)[];
  requests: number;
}

const progressThenEmpty = {
  script: [progress, empty, text(REPEAT)],
  alone: { posts: [PROGRESS, REPEAT], requests: 3 },
  enforced: { posts: [PROGRESS], requests: 3 },
  closes: "delivered/progress_last",
};

/** Groups are `message_tool` and direct chats `automatic`. */
export const cases = {
  "progress then empty, in a group": { kind: "group", ...progressThenEmpty },
  "progress then empty, in a direct chat": {
    ...progressThenEmpty,
    kind: "direct",
    script: [byCatalog(progress), empty, text(REPEAT)],
  },
  "write then empty": {
    kind: "group",
    script: [write, empty, text(ANSWER)],
    alone: { posts: [ANSWER], requests: 3 },
    closes: "delivered/final",
  },
  "progress, exec, empty": {
    kind: "group",
    script: [progress, exec(), empty, text(ANSWER)],
    alone: { posts: [PROGRESS, ANSWER], requests: 4 },
    closes: "delivered/final",
  },
  "an unmarked send before the work": {
    kind: "group",
    script: [send(PROGRESS), exec(), answer],
    alone: { posts: [PROGRESS], requests: 1 },
    enforced: { posts: [PROGRESS, ANSWER], requests: 3 },
    closes: "delivered/final",
  },
  "an unmarked send that is the answer": {
    kind: "group",
    script: [send(ANSWER), empty, text(REPEAT)],
    alone: { posts: [ANSWER], requests: 1 },
    enforced: { posts: [ANSWER], requests: 3 },
    closes: "delivered/unmarked_last",
  },
  "an answer left as private text": {
    kind: "group",
    script: [progress, text(ANSWER), text(ANSWER)],
    alone: { posts: [PROGRESS], requests: 2 },
    enforced: { posts: [PROGRESS, ANSWER], requests: 3 },
    closes: "delivered/final",
  },
  "an answer left as private text, then sent with the tool": {
    kind: "group",
    script: [text(ANSWER), byCatalog(answer), text("I have sent it")],
    alone: { posts: [], requests: 1 },
    enforced: { posts: [ANSWER], requests: 3 },
    closes: "delivered/final",
  },
  "a long private answer, which OpenClaw recovers": {
    kind: "group",
    script: [text(LONG_ANSWER), send(LONG_ANSWER, true)],
    alone: { posts: [LONG_ANSWER], requests: 2 },
    closes: "delivered/final",
  },
  "a plain answer in a direct chat": {
    kind: "direct",
    script: [text(ANSWER)],
    alone: { posts: [ANSWER], requests: 1 },
    closes: "delivered/final",
  },
  "a provider error after progress": {
    kind: "group",
    script: [progress, { fail: 400 }],
    alone: { posts: [PROGRESS, /request/], requests: 2 },
    closes: "notified/notice",
  },
} satisfies Record<string, Case>;
