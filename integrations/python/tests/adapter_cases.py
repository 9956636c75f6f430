"""What every adapter must do beyond the conformance suite. A subclass gives `adapted`."""

import asyncio
import re
import sys
from pathlib import Path

import pytest
from fakes import Reply, closed, eventually

from turnkeeper import Message, current_run

README = Path(__file__).resolve().parents[1] / "README.md"


def snippets():
    return re.findall(r"```python\n(.*?)```", README.read_text(encoding="utf-8"), re.DOTALL)


async def run_program(source, folder, service, model):
    """Runs a program as a reader would, types one line into it, and returns what it printed."""
    (folder / "bot.py").write_text(source)
    env = {"TURNKEEPER_URL": service.url, "OPENAI_BASE_URL": model.url, "OPENAI_API_KEY": "invented"}
    env |= {"OPENAI_AGENTS_DISABLE_TRACING": "1", "HOME": str(folder), "PYTHONPATH": ":".join(sys.path)}
    pipe = asyncio.subprocess.PIPE
    program = await asyncio.create_subprocess_exec(
        sys.executable, "bot.py", cwd=folder, env=env, stdin=pipe, stdout=pipe
    )
    printed, _ = await program.communicate(b"Hi\n")
    assert program.returncode == 0
    return printed.decode()


class AdapterCases:
    def adapted(self, model, tools=(), remembers=True):
        """Returns an agent whose tools are async functions of their call's id."""
        raise NotImplementedError

    async def test_the_next_message_sees_a_turn_that_was_released(self, make_bot, model, chat, session):
        model.script = [Reply(calls=[("message", {"text": "Noted: teal.", "final": True})]), Reply("Teal.")]
        bot = make_bot(self.adapted(model))
        await bot.handle(Message(session, "m1", "I like teal"))
        await bot.handle(Message(session, "m2", "What do I like?"))
        await closed(bot.client, session, "m2")
        assert chat.shown == ["Noted: teal.", "Teal."]
        assert model.said_by_user(1) == ["I like teal", "What do I like?"]
        assert "Noted: teal." in str(model.requests[1])

    @pytest.mark.parametrize("drafts", [False, True])
    async def test_a_stop_in_a_tool_leaves_a_transcript_that_works(self, make_bot, model, chat, session, drafts):
        started, interrupted = asyncio.Event(), asyncio.Event()

        async def deploy(_):
            started.set()
            try:
                await asyncio.Event().wait()
            finally:
                interrupted.set()

        model.script = [Reply(calls=["deploy"]), Reply("Hello.")]
        bot = make_bot(self.adapted(model, [deploy]), drafts=drafts)
        first = asyncio.create_task(bot.handle(Message(session, "m1", "Deploy")))
        await started.wait()
        await bot.stop(session)
        await first
        await eventually(interrupted.is_set)
        await bot.handle(Message(session, "m2", "Hi"))
        await closed(bot.client, session, "m2")
        assert (chat.shown, len(model.requests)) == (["Hello."], 2)

    @pytest.mark.parametrize("drafts", [False, True])
    async def test_a_steer_reaches_the_next_model_call(self, make_bot, model, chat, session, drafts):
        async def search(_):
            assert await bot.steer(Message(session, "m2", "In Paris")) == "steered"

        model.script = [Reply(calls=["search"]), Reply("Sunny in Paris.")]
        bot = make_bot(self.adapted(model, [search]), drafts=drafts)
        await bot.handle(Message(session, "m1", "The weather?"))
        await closed(bot.client, session)
        assert (chat.shown, model.said_by_user(1)) == (["Sunny in Paris."], ["The weather?", "In Paris"])

    async def test_an_agent_with_no_memory_keeps_a_turn_and_forgets_it(self, make_bot, model, chat, session):
        async def save(_):
            return "saved as 17"

        model.script = [Reply(calls=["save"]), Reply(status=503), Reply("Saved."), Reply("Hello.")]
        bot = make_bot(self.adapted(model, [save], remembers=False))
        await bot.handle(Message(session, "m1", "Save it"))
        await bot.handle(Message(session, "m2", "Hi"))
        await closed(bot.client, session, "m2")
        assert chat.shown == ["Saved.", "Hello."]
        assert "saved as 17" in str(model.requests[2])
        assert model.said_by_user(2).count("Save it") == 1
        assert model.said_by_user(3) == ["Hi"]

    async def test_a_takeover_hears_of_a_write_that_the_transcript_lacks(self, make_bot, model, chat, session):
        async def charge(_):
            return "ok"

        async def ship(_):
            await asyncio.Event().wait()

        async def charged():
            return model.requests and any(r["type"] == "tool.finished" for r in await second.client.log(session, "m1"))

        model.script = [Reply(calls=["charge", "ship"]), Reply("Charged.")]
        agent = self.adapted(model, [charge, ship])
        first, second = make_bot(agent), make_bot(agent)
        handling = asyncio.create_task(first.handle(Message(session, "m1", "Buy it")))
        await eventually(charged)
        await first.close(timeout=0)
        await handling
        await closed(second.client, session)
        question, note = model.said_by_user(1)
        assert (chat.shown, question) == (["Charged."], "Buy it")
        assert re.search(r"Nobody knows.*: ship.*\n.*already been made: charge \(ok\)", note)

    async def test_a_takeover_with_no_transcript_apologises(self, make_bot, model, chat, session):
        model.script = [Reply("Lost.", hold=asyncio.Event())]
        first, second = make_bot(self.adapted(model)), make_bot(self.adapted(model))
        handling = asyncio.create_task(first.handle(Message(session, "m1", "Hi")))
        await eventually(lambda: model.requests)
        await first.close(timeout=0)
        await handling
        await closed(second.client, session)
        assert (chat.shown, len(model.requests)) == (["Sorry."], 1)

    async def test_background_work_is_reported_on(self, make_bot, model, chat, session):
        jobs = []

        async def build(call_id):
            jobs.append(current_run().background(call_id))

        model.script = [Reply(calls=["build"]), Reply("I will report back."), Reply("It failed.")]
        bot = make_bot(self.adapted(model, [build]))
        await bot.handle(Message(session, "m1", "Build it"))
        await closed(bot.client, session)
        jobs[0].finish("error")
        await eventually(lambda: chat.shown == ["I will report back.", "It failed."])
        assert "build (error)" in model.said_by_user(2)[-1]

    async def test_a_malformed_message_call_is_explained_to_the_model(self, make_bot, model, chat, session):
        model.script = [Reply(calls=[("message", {"final": True})]), Reply("Hello.")]
        bot = make_bot(self.adapted(model))
        await bot.handle(Message(session, "m1", "Hi"))
        await closed(bot.client, session)
        assert chat.shown == ["Hello."]
        assert "text must be a string" in str(model.requests[1])

    async def test_private_text_is_neither_streamed_nor_sent(self, make_bot, model, chat, session):
        model.script = [Reply("Thinking aloud."), Reply(calls=[("message", {"text": "Hello.", "final": True})])]
        bot = make_bot(self.adapted(model), drafts=True, mode="tool_only")
        await bot.handle(Message(session, "m1", "Hi"))
        await closed(bot.client, session)
        assert chat.ever == ["Hello."]

    async def test_a_stream_shows_as_a_draft(self, make_bot, model, chat, session):
        model.script = [Reply("Hello.", hold=asyncio.Event())]
        bot = make_bot(self.adapted(model), drafts=True)
        handling = asyncio.create_task(bot.handle(Message(session, "m1", "Hi")))
        await eventually(lambda: chat.shown)
        model.script[0].hold.set()
        await handling
        assert ((await closed(bot.client, session))["outcome"], chat.ever) == ("delivered", ["Hello."])
