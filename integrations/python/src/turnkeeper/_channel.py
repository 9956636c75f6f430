"""A chat's functions, bound to one turn."""

import asyncio

from .chat import Chat, To
from .errors import NotSent
from .turn import Receipt, Replacement, Turn


class Channel:
    def __init__(self, chat: Chat, turn: Turn) -> None:
        self.limit = chat.limit
        self.has_drafts = chat.edit is not None and chat.delete is not None
        self.can_find = chat.find is not None
        self._chat, self._turn, self._to = chat, turn, To(turn.session, turn.address)
        # What each draft that we wrote says, by receipt. Chats refuse an edit that changes nothing.
        self._shown: dict[str, str] = {}

    async def post(self, text: str) -> Receipt:
        async with asyncio.timeout(self._chat.timeout):
            return await self._chat.post(self._to, text)

    async def post_draft(self, text: str) -> str:
        receipt = await self.post(text)
        if receipt is None:
            raise TypeError("the chat's post must return the message's id, or a draft cannot be edited")
        self._shown[str(receipt)] = text
        return str(receipt)

    def shows(self, receipt: str, text: str) -> bool:
        return receipt in self._shown and self._shown[receipt].strip() == text.strip()

    async def edit(self, receipt: str, text: str) -> None:
        if self._chat.edit is None:
            raise NotSent("the chat has no edit")
        if self.shows(receipt, text):
            return
        self._shown.pop(receipt, None)
        async with asyncio.timeout(self._chat.timeout):
            await self._chat.edit(self._to, receipt, text)
        self._shown[receipt] = text

    async def delete(self, receipt: str) -> None:
        if self._chat.delete is None:
            raise NotSent("the chat has no delete")
        async with asyncio.timeout(self._chat.timeout):
            await self._chat.delete(self._to, receipt)
        self._shown.pop(receipt, None)

    async def find(self, text: str) -> Receipt:
        async with asyncio.timeout(self._chat.timeout):
            return await self._chat.find(self._to, text) if self._chat.find else None

    async def retract(self, send: str, receipt: str, attempt: str | None = None) -> None:
        await self.delete(receipt)
        self._turn.report("send.finished", send=send, attempt=attempt, status="retracted")

    def replacement(self, send: str, receipt: str) -> Replacement:
        """Returns the way for a text to take a draft's place."""

        async def finish(text: str) -> Receipt:
            try:
                await self.edit(receipt, text)
            except NotSent as error:
                if error.retryable:
                    raise
            except Exception as error:
                # Unlike a post, an edit is safe to make twice.
                raise NotSent(error, retryable=True) from error
            else:
                return receipt
            posted = await self.post(text)
            try:
                await self.delete(receipt)
            except Exception as error:
                self._turn.client.report_error(error)
            return posted

        return Replacement(send, finish)
