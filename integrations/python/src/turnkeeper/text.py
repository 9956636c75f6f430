"""Fitting a text to a chat's limit, and to the service's."""

import json
import re
import unicodedata

from .wire import MAX_TEXT_BYTES

# The places to cut, best first. A part keeps a break's punctuation, and its white space is dropped.
BREAKS = (("\n\n", "\r\n\r\n"), ("\n",), (". ", "! ", "? ", "\u3002", "\uff01", "\uff1f"), (" ",))
FENCE_LINE = re.compile(r"^ *(`{3,}|~{3,})([^`\r\n]*)(?=\r?$)", re.MULTILINE)
JOINER = "\u200d"
FLAG_HALVES = "".join(map(chr, range(0x1F1E6, 0x1F200)))
# A request holds 512 KiB, and JSON takes up to six bytes for one.
MAX_ENCODED_BYTES = 500 << 10


def cut(text: str, limit: int) -> list[str]:
    """Splits a text into messages of at most `limit` UTF-16 code units, which is how chats count.

    It cuts between paragraphs if it can, then between lines, sentences, words and characters. A code block that is cut
    is closed, and opened again in the next part.
    """
    if limit < 2:
        raise ValueError(f"a chat's limit must be at least 2, not {limit}")
    if _fitting(text, limit) == len(text):
        return [text]
    parts = []
    while text:
        part, text = (text, "") if _fitting(text, limit) == len(text) else first_part(text, limit)
        if part.strip():
            parts.append(part)
    return parts


def first_part(text: str, limit: int) -> tuple[str, str]:
    """Returns the first message of a text that is over the limit, and the rest."""
    room = limit
    while True:
        part, rest = _split(text, room)
        fence = _open_fence(part)
        if fence is None or 2 * (_units(fence[0]) + len(fence[1]) + 2) > limit:
            return part, rest
        if fence.start() > 0 and fence.end() >= len(part.rstrip("\r\n")):
            return text[: fence.start()].rstrip("\r\n"), text[fence.start() :]
        if _units(part) + 1 + len(fence[1]) <= limit:
            return f"{part}\n{fence[1]}", f"{fence[0]}\n{rest}"
        room = min(room - 1, limit - 1 - len(fence[1]))


def clip(text: str, most: int) -> str:
    """Returns as much of a text as fits in `most` bytes of UTF-8."""
    return text if len(text) * 4 <= most else text.encode(errors="replace")[:most].decode(errors="ignore")


def fit(text: str) -> str:
    """Returns as much of a text as an event can hold."""
    if len(text) * 6 <= MAX_TEXT_BYTES:
        return text
    text = clip(text, MAX_TEXT_BYTES)
    encoded = json.dumps(text, ensure_ascii=False).encode(errors="replace")
    return text if len(encoded) <= MAX_ENCODED_BYTES else clip(text, MAX_ENCODED_BYTES // 6)


def _split(text: str, room: int) -> tuple[str, str]:
    """Cuts at the best break that leaves the part at least half of the room."""
    least, most = max(1, _fitting(text, (room + 1) // 2)), _fitting(text, room)
    for marks in BREAKS:
        found = []
        for mark in marks:
            kept = len(mark.strip())
            if (at := text.rfind(mark, 0, most - kept + len(mark))) >= 0:
                found.append((at + kept, at + len(mark)))
        end, rest = max(found, default=(0, 0))
        if end >= least:
            return text[:end].removesuffix("\r"), text[rest:]
    end = next((end for end in range(most, least - 1, -1) if not _joined(text, end)), most)
    return text[:end], text[end:]


def _joined(text: str, at: int) -> bool:
    """Says whether the code points on both sides of a cut are one character."""
    after = text[at]
    if after in FLAG_HALVES:
        return (at - len(text[:at].rstrip(FLAG_HALVES))) % 2 == 1
    skin_tone, tag = "\U0001f3fb" <= after <= "\U0001f3ff", "\U000e0020" <= after <= "\U000e007f"
    return JOINER in (text[at - 1], after) or unicodedata.category(after).startswith("M") or skin_tone or tag


def _open_fence(text: str) -> re.Match[str] | None:
    """Returns the opening line of the code block that is open at the end of a text."""
    opening = None
    for line in FENCE_LINE.finditer(text):
        if opening is None:
            opening = line
        elif line[1].startswith(opening[1]) and not line[2].strip():
            opening = None
    return opening


def _fitting(text: str, room: int) -> int:
    """Counts the first code points of a text that fit in `room` UTF-16 code units."""
    count = min(len(text), room)
    while (over := _units(text[:count]) - room) > 0:
        count -= (over + 1) // 2
    return count


def _units(text: str) -> int:
    return len(text.encode("utf-16-le", "surrogatepass")) // 2
