"""What the model is told when a decision wakes it."""

import json
from collections.abc import Sequence
from typing import Any

from .silence import TOKEN
from .wire import Decision, Work

MAX_QUOTED = 500
MAX_LISTED_CALLS = 50

TASKS = {
    "finalize": "You stopped without an answer for the user. Write it now, as plain text. You have no tools.",
    "continue": "Your last run was cut short. Go on from where it stopped, and do not repeat work that is done.",
    "retry": "Your last run gave the user no reply. Answer their message now.",
    "follow_up": f"Work that you left running has ended. Tell the user the result, or write only {TOKEN} if they know.",
}
UNSENT = "The user cannot see your plain text, so they have had no answer. Send it with the message tool."


def instruction(decision: Decision, question: str | None, log: Sequence[dict[str, Any]]) -> str:
    """`log` is the turn's records. It has the calls that a transcript saved before a crash may lack."""
    task = UNSENT if decision["reason"] == "text_not_sent" else TASKS[decision["kind"]]
    lines = [f"[This note is from the runtime, not the user.] {task}"]
    if question:
        lines.append(f"It is about their message {_quoted(question[:MAX_QUOTED])}.")
    if work := decision.get("work"):
        if decision["kind"] == "follow_up":
            lines.append(f"It was: {_named(work)}.")
        else:
            lines.append(
                f"Nobody knows whether these calls took effect, so check before you repeat one: {_named(work)}."
            )
    if done := _finished_writes(log):
        lines.append(f"These calls have already been made: {_named(done[-MAX_LISTED_CALLS:])}.")
    if sent := decision.get("sent"):
        lines += ["The user already has these messages, so do not repeat them:", *map(_quoted, sent)]
    return "\n".join(lines)


def _finished_writes(log: Sequence[dict[str, Any]]) -> list[Work]:
    names: dict[tuple[str, str], str] = {}
    done: dict[tuple[str, str], Work] = {}
    for record in log:
        key = record.get("attempt", ""), record.get("call", "")
        if record["type"] == "tool.started" and record.get("effect", "write") == "write":
            names[key] = record.get("name", "a tool")
        elif record["type"] == "tool.finished" and key in names and record["status"] != "declined":
            done[key] = {"name": names[key], "status": record["status"]}
    return list(done.values())


def _named(work: Sequence[Work]) -> str:
    names = (one.get("name") or one.get("wait") or one.get("call", "") for one in work)
    return ", ".join(
        f"{name} ({one['status']})" if "status" in one else name for name, one in zip(names, work, strict=True)
    )


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
