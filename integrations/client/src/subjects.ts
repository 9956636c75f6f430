import { DEFAULT_SUBJECTS, UNESCAPED, type Queries } from "./wire.ts";

const spellings = Array.from({ length: 256 }, (_, byte) => {
  const character = String.fromCharCode(byte);
  return UNESCAPED.includes(character) ? character : `%${byte.toString(16).toUpperCase().padStart(2, "0")}`;
});

/** Makes any id one subject token: every byte of its UTF-8 but the plain ones becomes %XX. */
export function escapeToken(id: string): string {
  let token = "";
  for (const byte of Buffer.from(id)) token += spellings[byte] ?? "";
  return token;
}

function token(id: string | undefined): string {
  return id ? escapeToken(id) : "*";
}

/** Builds NATS subjects under one prefix. An id left out gives the wildcard that matches any. */
export class Subjects {
  readonly prefix: string;

  constructor(prefix: string = DEFAULT_SUBJECTS) {
    this.prefix = prefix;
  }

  submit(session: string): string {
    return `${this.prefix}.submit.${token(session)}`;
  }

  events(session?: string, turn?: string): string {
    return `${this.prefix}.events.${token(session)}.${token(turn)}`;
  }

  decisions(runtime?: string, session?: string, turn?: string): string {
    return `${this.prefix}.decisions.${token(runtime)}.${token(session)}.${token(turn)}`;
  }

  heartbeat(): string {
    return `${this.prefix}.heartbeat`;
  }

  query(query: keyof Queries): string {
    return `${this.prefix}.query.${query}`;
  }
}
