import asyncio
from typing import Annotated

import pytest
from adapter_cases import AdapterCases, run_program, snippets
from fakes import Reply, closed
from langchain.agents import create_agent
from langchain.agents.middleware import PIIMiddleware
from langchain.tools import InjectedToolCallId, tool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver

from turnkeeper import Message
from turnkeeper.langchain import TurnkeeperMiddleware, adapt


def agent_on(model, tools=(), middleware=(), **options):
    chat_model = ChatOpenAI(model="scripted", base_url=model.url, api_key="invented", max_retries=0)
    return create_agent(chat_model, tools, middleware=[TurnkeeperMiddleware(), *middleware], **options)


def as_tool(function, **options):
    async def call(call_id: Annotated[str, InjectedToolCallId]) -> str:
        return str(await function(call_id))

    return tool(function.__name__, description="A tool.", **options)(call)


class TestLangChain(AdapterCases):
    def adapted(self, model, tools=(), remembers=True):
        saver = InMemorySaver() if remembers else None
        return adapt(agent_on(model, [as_tool(function) for function in tools], checkpointer=saver))


async def test_the_readme_runs(tmp_path, service, model):
    program, change = snippets()[:2]
    lines = [line for line in program.splitlines() if "agents import" not in line and not line.startswith("agent = ")]
    model.script = [Reply("Hello.")]
    assert await run_program(change + "\n".join(lines), tmp_path, service, model) == "bot: Hello.\n"


async def test_the_user_sees_only_what_a_middleware_lets_through(make_bot, model, chat, session):
    model.script = [Reply("Write to someone@example.com")]
    bot = make_bot(adapt(agent_on(model, middleware=[PIIMiddleware("email", apply_to_output=True)])), drafts=True)
    await bot.handle(Message(session, "m1", "Hi"))
    await closed(bot.client, session)
    assert chat.ever == ["Write to [REDACTED_EMAIL]"]


async def test_an_agent_within_a_tool_neither_reports_nor_streams(make_bot, model, chat, session):
    async def research(_):
        found = await agent_on(model).ainvoke({"messages": "Look it up"})
        await asyncio.sleep(0.1)
        return found["messages"][-1].text

    model.script = [Reply(calls=["research"]), Reply("Private notes."), Reply("It is 42.")]
    bot = make_bot(adapt(agent_on(model, [as_tool(research)])), drafts=True)
    await bot.handle(Message(session, "m1", "Hi"))
    turn = await closed(bot.client, session)
    assert (chat.ever, turn["spent"]["calls"]) == (["It is 42."], 2)
    assert "tools" not in model.requests[1]


async def test_a_tool_that_returns_directly_gives_the_answer(make_bot, model, chat, session):
    async def clock(_):
        return "Noon."

    model.script = [Reply(calls=["clock"])]
    bot = make_bot(adapt(agent_on(model, [as_tool(clock, return_direct=True)])))
    await bot.handle(Message(session, "m1", "Hi"))
    await closed(bot.client, session)
    assert (chat.shown, len(model.requests)) == (["Noon."], 1)


async def test_an_agent_without_the_middleware_is_refused(model):
    with pytest.raises(ValueError, match="TurnkeeperMiddleware"):
        adapt(create_agent(ChatOpenAI(base_url=model.url, api_key="invented")))
