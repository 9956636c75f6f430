"""The token that a model writes when it has nothing to say. The service reads it, but a draft or an outage cannot."""

import re
import unicodedata

TOKEN = "NO_REPLY"
LONGEST_SILENT_PREVIEW = 256

_ANY_CASE = re.compile(TOKEN, re.IGNORECASE)
_AS_JSON = re.compile(rf'action"\s*:\s*"{TOKEN}"', re.IGNORECASE)
_OPENING_FENCE = re.compile(r"\A(?:`{3,}|~{3,}) ?[a-z0-9-]* *\r?(?:\n|\Z)", re.IGNORECASE)


def visible(text: str, *, optional: bool = False) -> str:
    """Returns what the user may see of a closing text. On an optional turn the token silences the text beside it."""
    trimmed = text.strip()
    if "_" not in trimmed:
        return text if trimmed else ""
    if _only_token(_OPENING_FENCE.sub("", trimmed)):
        return ""
    rest = _without_token(trimmed)
    if rest == trimmed:
        return text
    return "" if optional else rest


def preview(text: str) -> str:
    """Is `visible` for a text that is still being written. It holds back whatever may yet become the token."""
    text = text.strip()
    if len(text) <= LONGEST_SILENT_PREVIEW:
        word = TOKEN.replace("_", "")
        letters = "".join(char for char in _OPENING_FENCE.sub("", text) if not _is_wrapping(char)).upper()
        letters = re.sub(rf"\A(?:{word})+", "", letters)
        if word.startswith(letters) or f"ACTION{word}".startswith(letters):
            return ""
    for length in range(len(TOKEN), 0, -1):
        if text.endswith(TOKEN[:length]) and _ends_line_or_sentence(text[:-length]):
            return visible(text[:-length].strip())
    return visible(text)


def _only_token(text: str) -> bool:
    splits = _ANY_CASE.split(text), _AS_JSON.split(text, maxsplit=1)
    return any(len(around) > 1 and all(map(_is_wrapping, "".join(around))) for around in splits)


def _is_wrapping(char: str) -> bool:
    return char.isspace() or char in "<>~|`" or unicodedata.category(char)[0] in "PZ"


def _without_token(text: str) -> str:
    """Removes the token where it is a signal and not a word: alone on the first or last line, or after a sentence."""
    while (lines := text.partition("\n"))[2] and lines[0].strip() == TOKEN:
        text = lines[2].strip()
    while text.endswith(TOKEN) and _ends_line_or_sentence(rest := text.removesuffix(TOKEN)):
        text = rest.strip()
    return text


def _ends_line_or_sentence(text: str) -> bool:
    """Wants a space after a full stop: Status.NO_REPLY is a name."""
    words = text.rstrip()
    gap, ending = text[len(words) :], words.rstrip("\"'\u201d\u2019)*_")
    if "\n" in gap or "\r" in gap or ending.endswith(("\u3002", "\uff01", "\uff1f")):
        return True
    return bool(gap) and ending.endswith((".", "!", "?", "\u2026"))
