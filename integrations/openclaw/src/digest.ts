import { createHmac, randomBytes } from "node:crypto";

// The service cannot read a digest, so what it would have read in the text is found here, as the Go projector finds
// it. A test replays both forms of many texts through the real binary and compares the verdicts.

const TOKEN = "NO_REPLY";
const SPACE = String.raw`[\t\n\f\r\p{Z}]`;
const WRAPPING = /[\t\n\f\r\p{Z}\p{P}<>~|`]/u;
const FENCE = /^(?:`{3,}|~{3,}) ?[a-z0-9-]* *\r?\n/i;
const ACTION = new RegExp(`^action"${SPACE}*:${SPACE}*"${TOKEN}"`, "iu");
const WHITE = /\p{White_Space}/u;

/** Gives what is reported in place of a text. */
export type Cover = (text: string) => string | undefined;

/**
 * Returns a cover that keeps only whether a text is empty, silent or carries the silence token, and which texts are the
 * same. Texts are compared within a turn, so each turn has a random key that is never stored: nobody can test a guess.
 */
export function digester(): Cover {
  const key = randomBytes(32);
  return (text) => {
    const trimmed = trim(text);
    if (trimmed === "") return undefined;
    if (isOnlyToken(trimmed)) return TOKEN;
    const visible = withoutToken(trimmed);
    const words = visible.split(/\p{White_Space}+/u).join(" ");
    const digest = `digest:${createHmac("sha256", key).update(words).digest("hex").slice(0, 32)}`;
    return visible === trimmed ? digest : `${digest}\n${TOKEN}`;
  };
}

/** Whether a closing text has nothing to show. */
export function saysNothing(text: string): boolean {
  return trim(text) === "" || isOnlyToken(trim(text));
}

/** `String.trim` has another idea of white space than Go has. */
function trim(text: string): string {
  return trimEnd(text, WHITE).replace(/^\p{White_Space}+/u, "");
}

function trimEnd(text: string, unwanted: RegExp): string {
  let end = text.length;
  while (end > 0 && unwanted.test(text.charAt(end - 1))) end--;
  return text.slice(0, end);
}

function isOnlyToken(text: string): boolean {
  const unwrap = (rest: string) => rest.replace(new RegExp(`^${WRAPPING.source}+`, "u"), "");
  return [text, text.replace(FENCE, "")].map(unwrap).some((body) => {
    if (ACTION.test(body)) return unwrap(body.replace(ACTION, "")) === "";
    const between = body.split(new RegExp(TOKEN, "i"));
    return between.length > 1 && between.every((part) => unwrap(part) === "");
  });
}

/** Removes the token where it is a signal: alone on the first or last line, or last after the end of a sentence. */
function withoutToken(text: string): string {
  for (let end = text.indexOf("\n"); end >= 0 && trim(text.slice(0, end)) === TOKEN; end = text.indexOf("\n")) {
    text = trim(text.slice(end));
  }
  while (text.endsWith(TOKEN) && endsLineOrSentence(text.slice(0, -TOKEN.length))) {
    text = trim(text.slice(0, -TOKEN.length));
  }
  return text;
}

function endsLineOrSentence(text: string): boolean {
  const words = trimEnd(text, WHITE);
  const gap = text.slice(words.length);
  const last = trimEnd(words, /["'”’)*_]/u).slice(-1);
  return /[\r\n]/.test(gap) || /[。！？]/u.test(last) || (gap !== "" && /[.!?…]/u.test(last));
}
