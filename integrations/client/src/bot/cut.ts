/** The places to cut, best first. A part keeps a break's punctuation, and its white space is dropped. */
const BREAKS = [["\n\n", "\r\n\r\n"], ["\n"], [". ", "! ", "? ", "。", "！", "？"], [" "]];
const FENCE_LINE = /(?<=^|\n) *(`{3,}|~{3,})([^`\r\n]*)(?=\r?(?:\n|$))/g;
const characters = new Intl.Segmenter(undefined, { granularity: "grapheme" });

/** The opening of a fenced block. */
interface CodeBlock {
  line: string;
  marker: string;
  start: number;
}

/**
 * Splits a text into messages of at most `limit` UTF-16 code units, which is how chats count. It cuts between
 * paragraphs if it can, then between lines, sentences, words and characters. A code block that is cut is closed, and
 * opened again in the next part. With a limit below 2 the text stays whole.
 */
export function cut(text: string, limit: number): string[] {
  return !(limit >= 2) || text.length <= limit ? [text] : [...parts(text, Math.floor(limit))];
}

/** Gives what `cut` would give first, without the work of the rest. */
export function firstPart(text: string, limit: number): string {
  return !(limit >= 2) ? text : (parts(text, Math.floor(limit)).next().value ?? "");
}

function* parts(text: string, limit: number): Generator<string, undefined> {
  while (text) {
    const [part, rest] = text.length <= limit ? [text, ""] : splitBalanced(text, limit);
    if (part.trim()) yield part;
    text = rest;
  }
}

function splitBalanced(text: string, limit: number): [string, string] {
  for (let room = limit; ;) {
    const [part, rest] = split(text, room);
    const block = openBlock(part);
    if (!block || 2 * (block.line.length + block.marker.length + 2) > limit) return [part, rest];
    if (block.start > 0 && !part.slice(block.start + block.line.length).trim()) {
      return [text.slice(0, block.start).trimEnd(), text.slice(block.start)];
    }
    if (part.length + 1 + block.marker.length <= limit) return [`${part}\n${block.marker}`, `${block.line}\n${rest}`];
    room = limit - 1 - block.marker.length;
  }
}

/** Cuts at the best break that leaves the part at least half of the room. */
function split(text: string, room: number): [string, string] {
  const least = Math.ceil(room / 2);
  const near = text.slice(0, room + 4);
  for (const equals of BREAKS) {
    let [end, next] = [-1, 0];
    for (const mark of equals) {
      const kept = mark.trim().length;
      const at = near.lastIndexOf(mark, room - kept);
      if (at >= 0 && at + kept > end) [end, next] = [at + kept, at + mark.length];
    }
    if (end >= least) return [text.slice(0, end).replace(/\r$/, ""), text.slice(next)];
  }
  // One character can be longer than the room. It is then cut between code points.
  const between = characters.segment(near).containing(room)?.index ?? room;
  const end = between >= least - 1 && between > 0 ? between : room - (text.slice(0, room).isWellFormed() ? 0 : 1);
  return [text.slice(0, end), text.slice(end)];
}

/** Finds the code block that is open at the end of a text. */
function openBlock(text: string): CodeBlock | undefined {
  let block: CodeBlock | undefined;
  for (const { 0: line, 1: marker = "", 2: label = "", index } of text.matchAll(FENCE_LINE)) {
    if (!block) block = { line, marker, start: index };
    else if (marker.startsWith(block.marker) && !label.trim()) block = undefined;
  }
  return block;
}
