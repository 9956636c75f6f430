"""A LangChain agent, with its checkpoints in the runner's store."""

import asyncio
import pickle

from langchain.agents import create_agent
from langchain.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver

from turnkeeper.langchain import TurnkeeperMiddleware, adapt


class SharedSaver(InMemorySaver):
    """Stands in for a checkpointer on a database."""

    def __init__(self, world):
        super().__init__()
        self.world, self.lock = world, asyncio.Lock()

    async def aget_tuple(self, config):
        async with self.lock:
            if saved := await self.world.load("checkpoints"):
                storage, writes, blobs = pickle.loads(saved)
                for thread, spaces in storage.items():
                    self.storage[thread].update(spaces)
                self.writes.update(writes)
                self.blobs.update(blobs)
        return self.get_tuple(config)

    async def aput(self, *arguments):
        config = self.put(*arguments)
        await self.share()
        return config

    async def aput_writes(self, *arguments, **named):
        self.put_writes(*arguments, **named)
        await self.share()

    async def share(self):
        async with self.lock:
            await self.world.save(
                "checkpoints", pickle.dumps((dict(self.storage), dict(self.writes), dict(self.blobs)))
            )


def make_agent(world):
    @tool
    async def lookup() -> str:
        """Looks something up."""
        return await world.tool("lookup")

    @tool
    async def save_note() -> str:
        """Saves a note."""
        return await world.tool("save_note")

    model = ChatOpenAI(model="scripted", base_url=f"{world.url}/v1", api_key="invented", max_retries=0)
    middleware = [TurnkeeperMiddleware(reads=["lookup"])]
    return adapt(create_agent(model, [lookup, save_note], middleware=middleware, checkpointer=SharedSaver(world)))
