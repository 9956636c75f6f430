// Reads the token that a model writes when it has nothing to say, as the service does. A bot needs that for drafts,
// and for its closing text in an outage. testdata/conformance/silence.json holds both to the same cases.

export const SILENCE_TOKEN = "NO_REPLY";

const OPENING_FENCE = /^(?:`{3,}|~{3,}) ?[a-z0-9-]* *(?:\r?\n|\r?$)/i;
const WRAPPING = "[\\s\\p{Z}\\p{P}<>~|`]";
const WRAPPINGS = new RegExp(WRAPPING, "gu");
const ONLY_WRAPPING = new RegExp(`^${WRAPPING}*$`, "u");
const TOKENS = /(?:action"\s*:\s*")?NO_REPLY/gi;
const TOKEN_LETTERS = "NOREPLY";
const LONGEST_SILENT_PREVIEW = 256;

/** What the user may see of a closing text. On an optional turn a token beside other text silences all of it. */
export function visible(text: string, optional = false): string {
  const trimmed = text.trim();
  if (!trimmed || isOnlyToken(trimmed)) return "";
  const rest = withoutToken(trimmed);
  if (rest === trimmed) return text;
  return optional ? "" : rest;
}

/** What a draft may show of a text that is still being written. It holds back whatever may yet become the token. */
export function preview(text: string): string {
  const trimmed = text.trim();
  if (mayBecomeSilent(trimmed)) return "";
  for (let n = SILENCE_TOKEN.length; n > 0; n--) {
    const rest = trimmed.slice(0, -n);
    if (trimmed.endsWith(SILENCE_TOKEN.slice(0, n)) && endsLineOrSentence(rest)) return visible(rest.trim());
  }
  return visible(trimmed);
}

function isOnlyToken(text: string): boolean {
  const body = text.replace(OPENING_FENCE, "");
  const rest = body.replace(TOKENS, "");
  return rest !== body && ONLY_WRAPPING.test(rest);
}

function mayBecomeSilent(text: string): boolean {
  if (text.length > LONGEST_SILENT_PREVIEW) return false;
  const letters = text.replace(OPENING_FENCE, "").replace(WRAPPINGS, "").toUpperCase();
  const rest = letters.replace(/^(?:NOREPLY)+/, "");
  return TOKEN_LETTERS.startsWith(rest) || `ACTION${TOKEN_LETTERS}`.startsWith(rest);
}

/** Removes the token where it is a signal: alone on the first or last line, or last after the end of a sentence. */
function withoutToken(text: string): string {
  let rest = text.replace(/^(?:NO_REPLY[^\S\n]*\n\s*)+/, "");
  while (rest.endsWith(SILENCE_TOKEN) && endsLineOrSentence(rest.slice(0, -SILENCE_TOKEN.length))) {
    rest = rest.slice(0, -SILENCE_TOKEN.length).trim();
  }
  return rest;
}

/** A full stop needs a space after it: Status.NO_REPLY is a name. */
function endsLineOrSentence(text: string): boolean {
  return /(?:[\r\n]\s*|[。！？]["'”’)*_]*\s*|[.!?…]["'”’)*_]*\s+)$/.test(text.slice(-LONGEST_SILENT_PREVIEW));
}
