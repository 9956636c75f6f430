"""The tasks that a bot has going, by turn."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

Key = tuple[str, str]
"""A session and a turn."""

T = TypeVar("T")


class Tasks:
    def __init__(self, on_error: Callable[[Exception], None]) -> None:
        self._on_error = on_error
        self._by_turn: dict[Key, set[asyncio.Task[Any]]] = {}

    def __contains__(self, key: Key) -> bool:
        return key in self._by_turn

    def start(self, key: Key, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        def forget(task: asyncio.Task[T]) -> None:
            self._by_turn[key].discard(task)
            if not self._by_turn[key]:
                del self._by_turn[key]
            if not task.cancelled() and isinstance(error := task.exception(), Exception):
                self._on_error(error)

        task = asyncio.create_task(work)
        self._by_turn.setdefault(key, set()).add(task)
        task.add_done_callback(forget)
        return task

    def unfinished(self, key: Key | None = None) -> list[asyncio.Task[Any]]:
        groups = self._by_turn.values() if key is None else [self._by_turn.get(key, set())]
        return [task for tasks in groups for task in tasks if not task.done()]

    async def wait(self, key: Key | None = None) -> None:
        """Waits for the tasks of a turn, or of all, and for those that start meanwhile."""
        while tasks := self.unfinished(key):
            await asyncio.wait(tasks)

    async def cancel(self) -> None:
        for task in self.unfinished():
            task.cancel()
        await self.wait()
