"""What the adapters share."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from .errors import Retryable
from .run import Run
from .wire import Stop, Usage

MESSAGE_TOOL = "message"
MESSAGE_DESCRIPTION = (
    "Sends a message to the user now. Set final to false for a progress update, after which you go on working. "
    "Set it to true for your complete answer, which ends your turn."
)
MESSAGE_PARAMETERS: dict[str, Any] = {
    "type": "object",
    "properties": {
        "text": {"type": "string", "description": "What the user will read."},
        "final": {"type": "boolean", "description": "true for the answer, false for progress."},
    },
    "required": ["text", "final"],
    "additionalProperties": False,
}
RESULTS = {
    "delivered": "Sent.",
    "suppressed": "Not sent: the user has it already, or needs no such message. Do not send it again.",
    "unknown": "It may have arrived. Do not send it again.",
}
PASSING_STATUSES = (408, 409, 429)


async def call_message_tool(run: Run, arguments: object) -> str:
    """Makes the send that the model asked for, and returns what to tell the model."""
    given = arguments if isinstance(arguments, dict) else {}
    text, final = given.get("text"), given.get("final")
    if not isinstance(text, str) or not isinstance(final, bool | None):
        (await run.start_tool(MESSAGE_TOOL, "read")).finish("error")
        return "Not sent: text must be a string, and final must be true or false."
    sent = await run.send(text, final)
    if sent.status != "failed":
        return RESULTS[sent.status]
    if final and getattr(sent.error, "retryable", False):
        return "The chat is busy. It will be delivered for you, so do not send it again."
    return f"Not sent: the chat refused it ({sent.error})."


class Responses:
    """Reports responses, but the closing one only when the framework is done with it.

    A guardrail or a middleware may yet change or forbid that text, and the service would deliver what it was told.
    """

    def __init__(self, run: Run) -> None:
        self._run = run
        self._held: tuple[Stop | None, Usage | None] | None = None

    async def next(self) -> bool:
        self._release("")
        return await self._run.next()

    def ended(self, text: str, calls: int, stop: Stop | None, usage: Usage | None) -> None:
        if calls:
            self._run.responded(text, calls=calls, usage=usage)
        else:
            self._held = stop, usage

    async def close(self, text: str) -> None:
        """Takes the framework's result, which is a tool's output if the agent stops at a tool."""
        if self._held is not None:
            self._release(text)
        elif text and await self._run.next():
            self._run.responded(text)

    def _release(self, text: str) -> None:
        if self._held is not None:
            (stop, usage), self._held = self._held, None
            self._run.responded(text, stop=stop, usage=usage)


def require_input(run: Run, in_transcript: bool) -> str | None:
    """Returns the message's text if the transcript lacks it. With neither, a notice is better than a guess."""
    if in_transcript:
        return None
    if run.message.text is None:
        raise LookupError("this worker has neither the message nor its transcript: share a store, or set keep_input")
    return run.message.text


@contextmanager
def classified_errors() -> Iterator[None]:
    """Marks the errors that may pass. Providers' libraries share no base class, only conventions."""
    try:
        yield
    except Exception as error:
        if not isinstance(error, Retryable | TimeoutError) and _may_pass(error):
            raise Retryable(f"{type(error).__name__}: {error}") from error
        raise


def _may_pass(error: BaseException) -> bool:
    status = getattr(error, "status_code", None) or getattr(getattr(error, "response", None), "status_code", None)
    if isinstance(status, int):
        return status in PASSING_STATUSES or status >= 500
    names = [kind.__name__ for kind in type(error).__mro__]
    if any(word in name for name in names for word in ("Connection", "Timeout", "TransportError", "Retryable")):
        return True
    return error.__cause__ is not None and _may_pass(error.__cause__)
