from functools import cache

import agents
from adapter_cases import AdapterCases, run_program, snippets
from agents.tool_context import ToolContext
from fakes import Reply, closed
from openai import AsyncOpenAI
from pydantic import BaseModel

from turnkeeper import Message
from turnkeeper.openai_agents import adapt

agents.set_tracing_disabled(True)


def agent_on(model, name="assistant", **options):
    """Uses the Responses API. The conformance suite uses chat completions."""
    client = AsyncOpenAI(base_url=model.url, api_key="invented", max_retries=0)
    return agents.Agent(name, model=agents.OpenAIResponsesModel("scripted", client), **options)


def as_tool(function):
    async def call(context: ToolContext) -> str:
        return str(await function(context.tool_call_id))

    return agents.function_tool(call, name_override=function.__name__)


class TestOpenAIAgents(AdapterCases):
    def adapted(self, model, tools=(), remembers=True):
        agent = agent_on(model, tools=[as_tool(function) for function in tools])
        return adapt(agent, session=cache(agents.SQLiteSession) if remembers else None)


async def test_the_readme_runs(tmp_path, service, model):
    model.script = [Reply("Hello.")]
    assert await run_program(snippets()[0], tmp_path, service, model) == "bot: Hello.\n"


async def test_text_that_a_guardrail_forbids_is_never_shown(make_bot, model, chat, session):
    @agents.output_guardrail
    def forbid(context, agent, output):
        return agents.GuardrailFunctionOutput(None, tripwire_triggered=True)

    model.script = [Reply("The password is swordfish.")]
    bot = make_bot(adapt(agent_on(model, output_guardrails=[forbid])), drafts=True)
    await bot.handle(Message(session, "m1", "Hi"))
    await closed(bot.client, session)
    assert chat.ever == ["Sorry."]
    assert "swordfish" not in str(await bot.client.log(session, "m1"))


async def test_an_agent_that_is_handed_off_to_has_the_message_tool(make_bot, model, chat, session):
    billing = agent_on(model, "billing")
    triage = agent_on(model, handoffs=[billing])
    billing.handoffs.append(triage)
    model.script = [Reply(calls=["transfer_to_billing"]), Reply(calls=[("message", {"text": "Paid.", "final": True})])]
    bot = make_bot(adapt(triage))
    await bot.handle(Message(session, "m1", "Pay"))
    await closed(bot.client, session)
    assert (chat.shown, len(model.requests), triage.tools, billing.tools) == (["Paid."], 2, [], [])


async def test_a_structured_output_goes_through_reply(make_bot, model, chat, session):
    class Weather(BaseModel):
        degrees: int

    model.script = [Reply('{"degrees": 20}')]
    bot = make_bot(adapt(agent_on(model, output_type=Weather), reply=lambda out: f"{out.degrees} °C"), drafts=True)
    await bot.handle(Message(session, "m1", "Hi"))
    await closed(bot.client, session)
    assert chat.ever == ["20 °C"]


async def test_an_agent_that_stops_at_a_tool_answers_with_its_result(make_bot, model, chat, session):
    async def clock(_):
        return "Noon."

    model.script = [Reply(calls=["clock"])]
    bot = make_bot(adapt(agent_on(model, tools=[as_tool(clock)], tool_use_behavior="stop_on_first_tool")))
    await bot.handle(Message(session, "m1", "Hi"))
    await closed(bot.client, session)
    assert (chat.shown, len(model.requests)) == (["Noon."], 1)


async def test_a_failed_tool_is_logged_as_one_and_the_users_hooks_hear_of_it(make_bot, model, session):
    heard = []

    class Hooks(agents.RunHooks):
        async def on_tool_end(self, context, agent, tool, result):
            heard.append(tool.name)

    async def broken(_):
        raise OSError("no disk")

    model.script = [Reply(calls=["broken"]), Reply("It failed.")]
    bot = make_bot(adapt(agent_on(model, tools=[as_tool(broken)]), hooks=Hooks()))
    await bot.handle(Message(session, "m1", "Hi"))
    log = await bot.client.log(session, "m1")
    assert ([record["status"] for record in log if record["type"] == "tool.finished"], heard) == (["error"], ["broken"])
