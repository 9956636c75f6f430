import importlib.util
import os
import uuid

import pytest
from fakes import FakeChat, Model, Service

from turnkeeper import Bot, Client

# Long enough that a loaded machine is never taken for an outage.
CLAIM_TIMEOUT = 30

# The frameworks are optional. A file that is named on the command line is run all the same, and fails without its own.
FRAMEWORKS = {"test_openai_agents.py": "agents", "test_langchain.py": "langchain"}
collect_ignore = [file for file, module in FRAMEWORKS.items() if importlib.util.find_spec(module) is None]
pytest.register_assert_rewrite("adapter_cases")


def started(folder, *flags):
    if "TURNKEEPER_BIN" not in os.environ:
        pytest.fail("set TURNKEEPER_BIN to a turnkeeper binary, as .ci/python does")
    service = Service(folder, flags)
    service.start()
    return service


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    """A service that the tests share, each under a runtime of its own."""
    shared = started(tmp_path_factory.mktemp("service"))
    yield shared
    shared.kill()


@pytest.fixture
def own_service(tmp_path):
    """Starts a service with flags, for a test that may kill it."""
    services = []

    def start(*flags):
        services.append(started(tmp_path, *flags))
        return services[-1]

    yield start
    for one in services:
        one.kill()


@pytest.fixture
def session():
    return str(uuid.uuid4())


@pytest.fixture
def errors():
    return []


@pytest.fixture
async def client(service, errors):
    async with Client(service.url, claim_timeout=CLAIM_TIMEOUT, on_error=errors.append) as made:
        yield made


@pytest.fixture
def chat():
    return FakeChat()


@pytest.fixture
async def model():
    async with Model() as scripted:
        yield scripted


@pytest.fixture
async def make_bot(service, chat, session, errors):
    bots = []

    def make(agent, *, url=service.url, drafts=False, limit=None, claim_timeout=CLAIM_TIMEOUT, **options):
        client = Client(url, claim_timeout=claim_timeout, on_error=errors.append)
        functions = chat.functions(drafts=drafts, limit=limit)
        bots.append(Bot(session, functions, agent, client=client, notice="Sorry.", edit_every=0.01, **options))
        bots[-1].start()
        return bots[-1]

    yield make
    for bot in bots:
        await bot.close(timeout=0)
