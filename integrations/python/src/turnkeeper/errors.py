"""The errors that the client raises, and those that a bot's own code raises to tell it something."""

from .wire import Error, ErrorCode, Event


class ServiceError(Exception):
    """The service refused a request, or could not be reached. Match on `code`."""

    def __init__(self, error: Error) -> None:
        super().__init__(f"{error['code']}: {error['message']}")
        self.code: ErrorCode = error["code"]
        self.event = error.get("event")
        self.field = error.get("field")

    @property
    def transient(self) -> bool:
        """Whether the same request may work after a pause."""
        return self.code in ("unavailable", "overloaded")


class Dropped(Exception):
    """An event will never reach the service. `cause` says why."""

    def __init__(self, event: Event, cause: Exception) -> None:
        self.type, self.session, self.turn = event.get("type"), event.get("session"), event.get("turn")
        super().__init__(f"dropped {self.type} of turn {self.turn!r:.80} in session {self.session!r:.80}: {cause}")
        self.cause = cause


class NotSent(Exception):
    """Raise it from a chat function as proof that nothing reached the chat. After any other error, nobody knows.

    `retryable` says that another try may work. `retry_after`, in seconds, says when, and implies it.
    """

    def __init__(
        self, reason: object = "not sent", *, retryable: bool = False, retry_after: float | None = None
    ) -> None:
        super().__init__(reason)
        self.retryable = retryable or retry_after is not None
        self.retry_after = max(0.0, float(retry_after or 0))


class Retryable(Exception):
    """Raise it from an agent for a failure that may pass, such as a provider's rate limit."""


class Stopped(Exception):
    """The attempt was released or cancelled, so the call was not made. Let it end the agent."""
