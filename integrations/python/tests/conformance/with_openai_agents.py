"""An agent of the OpenAI Agents SDK, with its transcripts in the runner's store."""

import json

from agents import Agent, OpenAIChatCompletionsModel, function_tool, set_tracing_disabled
from openai import AsyncOpenAI

from turnkeeper.openai_agents import adapt

set_tracing_disabled(True)


class SharedSession:
    session_settings = None

    def __init__(self, world, session_id):
        self.world, self.session_id = world, session_id

    async def get_items(self, limit=None):
        return json.loads(await self.world.load(self.session_id) or "[]")

    async def add_items(self, items):
        await self.world.save(self.session_id, json.dumps(await self.get_items() + items))


def make_agent(world):
    @function_tool
    async def lookup() -> str:
        return await world.tool("lookup")

    @function_tool
    async def save_note() -> str:
        return await world.tool("save_note")

    client = AsyncOpenAI(base_url=f"{world.url}/v1", api_key="invented", max_retries=0)
    agent = Agent("assistant", model=OpenAIChatCompletionsModel("scripted", client), tools=[lookup, save_note])
    return adapt(agent, session=lambda session: SharedSession(world, session), reads=["lookup"])
