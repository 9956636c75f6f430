"""The Python client of Turnkeeper, which decides how a chat agent's turn ends.

A `Bot` is a whole integration. Under it, a `Client` reports events and a `Turn` claims attempts and sends.
The adapters are `turnkeeper.openai_agents` and `turnkeeper.langchain`.
"""

from .attempt import Attempt, Call
from .bot import Bot
from .chat import Chat, Message, To
from .client import Client, Verdict
from .errors import Dropped, NotSent, Retryable, ServiceError, Stopped
from .run import Agent, Run, current_run
from .text import cut
from .turn import Sent, Turn
from .wire import Decision

__all__ = [
    "Agent",
    "Attempt",
    "Bot",
    "Call",
    "Chat",
    "Client",
    "Decision",
    "Dropped",
    "Message",
    "NotSent",
    "Retryable",
    "Run",
    "Sent",
    "ServiceError",
    "Stopped",
    "To",
    "Turn",
    "Verdict",
    "current_run",
    "cut",
]
