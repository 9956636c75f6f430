"""What a bot knows of its chat: the messages that come in, and the functions that send."""

import inspect
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import KW_ONLY, dataclass

from .turn import Receipt


@dataclass(frozen=True, slots=True)
class Message:
    """One input. `session` is the conversation, and `id` the chat's id for the message, which becomes the turn's."""

    session: str
    id: str
    text: str | None
    """None only on a worker that took the turn over, unless the bot has `keep_input`."""
    _: KW_ONLY
    address: str | None = None
    """Where in the session the reply belongs, such as a thread."""
    optional: bool = False
    """No reply is owed, as for a scheduled run or another bot's message."""
    group: bool = False
    labels: Mapping[str, str] | None = None

    def __post_init__(self) -> None:
        # Many chats number things, and decisions come back with the ids as strings.
        for name in ("session", "id", "address"):
            value = getattr(self, name)
            if isinstance(value, int):
                object.__setattr__(self, name, str(value))
            elif name != "address" and not (isinstance(value, str) and value):
                raise ValueError(f"a message's {name} must be a number or a string that is not empty, not {value!r}")


@dataclass(frozen=True, slots=True)
class To:
    """Where a message goes."""

    session: str
    address: str | None = None


@dataclass(frozen=True, slots=True)
class Chat:
    """Your functions. Each raises `NotSent` if the chat certainly did nothing. After any other error nobody knows."""

    post: Callable[[To, str], Awaitable[Receipt]]
    """Sends a text, and returns the chat's id for it: the receipt."""
    edit: Callable[[To, str, str], Awaitable[object]] | None = None
    """Takes a receipt and the new text. Drafts need `edit` and `delete`."""
    delete: Callable[[To, str], Awaitable[object]] | None = None
    _: KW_ONLY
    find: Callable[[To, str], Awaitable[Receipt]] | None = None
    """Returns the receipt of a text whose post had no known result, or None if it never arrived."""
    limit: int | None = None
    """The longest message, in UTF-16 code units."""
    timeout: float = 60.0
    """The seconds after which a call of these functions counts as having no known result."""

    def __post_init__(self) -> None:
        if self.limit is not None and self.limit < 2:
            raise ValueError(f"a chat's limit must be at least 2, not {self.limit}")
        for name in ("post", "edit", "delete", "find"):
            function = getattr(self, name)
            # A lambda or an object may well return an awaitable. A plain def is nearly always a slip.
            plain = inspect.isfunction(function) and function.__name__ != "<lambda>"
            if plain and not inspect.iscoroutinefunction(inspect.unwrap(function, stop=inspect.iscoroutinefunction)):
                raise TypeError(f"the chat's {name} must be an async def; use asyncio.to_thread for code that blocks")
