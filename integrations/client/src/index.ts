export { Attempt, type Response } from "./attempt.ts";
export { Client, type Options, type Verdict } from "./client.ts";
export type { Handler, Handlers } from "./dispatch.ts";
export { BufferFullError, ClosedError, DroppedError, NotSentError, StoppedError, TurnkeeperError } from "./errors.ts";
export { escapeToken, Subjects } from "./subjects.ts";
export { clip } from "./text.ts";
export { TurnHandle, type EventBody, type EventOf, type Message, type Post } from "./turn.ts";
export * from "./wire.ts";
