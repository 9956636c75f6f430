"""HTTP to the service, and what is known of whether it is up."""

import asyncio
import json
import logging
from collections.abc import Awaitable, Callable, Sequence
from ssl import SSLContext
from typing import Any, TypeVar
from urllib.parse import quote, urlencode

import aiohttp
import tenacity
from yarl import URL

from .errors import ServiceError

log = logging.getLogger("turnkeeper")

REQUEST_TIMEOUT = 10.0
LONGEST_PAUSE = 0.5
MAX_CONNECTIONS = 256
# A wait is taken in slices, and a process that is suspended, or whose event loop is blocked, loses only one.
# Otherwise it would wake up, take its own absence for an outage, and send without a verdict.
WAIT_SLICES = 4

T = TypeVar("T")


class _Unreachable(ServiceError):
    def __init__(self, message: str) -> None:
        super().__init__({"code": "unavailable", "message": message})


class Link:
    """One pool of connections, for one event loop."""

    def __init__(self, url: str, token: str | None, ssl: SSLContext | None) -> None:
        parsed = URL(url)
        if parsed.scheme not in ("http", "https") or not parsed.host:
            raise ValueError(f"the service's URL must look like http://127.0.0.1:7470, not {url!r}")
        self.down = False
        self._answers = 0
        self._url, self._token, self._ssl = str(parsed).rstrip("/"), token, ssl
        self._session: aiohttp.ClientSession | None = None
        self._closed = False
        self._waiters: set[asyncio.Future[None]] = set()

    def copy(self) -> "Link":
        """Returns a link to the same service, for another event loop."""
        return Link(self._url, self._token, self._ssl)

    async def close(self) -> None:
        self._closed = True
        if self._session:
            await self._session.close()

    async def get(self, path: str, query: Sequence[tuple[str, str]] = (), wait: float = 0) -> Any:
        return parse(await self.request(path + ("?" + urlencode(query) if query else ""), wait=wait))

    async def post(self, path: str, body: bytes) -> Any:
        return parse(await self.request(path, body))

    async def request(self, path: str, body: bytes | None = None, wait: float = 0) -> bytes:
        """Makes one request, and raises only `ServiceError`. `wait` is how long the service may hold it."""
        try:
            async with self._connect().request(
                "GET" if body is None else "POST",
                URL(self._url + path, encoded=True),
                data=body,
                allow_redirects=False,
                timeout=aiohttp.ClientTimeout(total=REQUEST_TIMEOUT + wait),
            ) as response:
                content = await response.read()
        except (aiohttp.ClientError, OSError) as error:
            raise _Unreachable(str(error) or "the service did not answer in time") from error
        if response.status != 200:
            raise _refusal(response.status, content)
        self._answers += 1
        if self.down:
            self.down = False
            log.warning("the service is back")
        return content

    async def persist(self, request: Callable[[], Awaitable[T]]) -> T:
        """Repeats a request until it is answered, or refused for good."""
        try:
            return await request()
        except ServiceError as error:
            # One failure is no outage: an idle connection may just have been closed.
            if not error.transient:
                raise
        retrying = tenacity.AsyncRetrying(
            retry=tenacity.retry_if_exception(self._note_failure),
            wait=tenacity.wait_random_exponential(multiplier=0.05, max=LONGEST_PAUSE),
        )

        async def once() -> T:
            return await request()

        return await retrying(once)

    async def wait(self, answer: "asyncio.Future[Any]", timeout: float) -> bool:
        """Waits for an answer, unless there is an outage, and says whether it came."""
        if answer.done() or self.down:
            return answer.done()
        outage, answers = asyncio.get_running_loop().create_future(), self._answers
        self._waiters.add(outage)
        try:
            for _ in range(WAIT_SLICES):
                done, _pending = await asyncio.wait(
                    (answer, outage), timeout=timeout / WAIT_SLICES, return_when=asyncio.FIRST_COMPLETED
                )
                if done:
                    return answer.done()
        finally:
            self._waiters.discard(outage)
        # If other requests were answered meanwhile, only a part of the service is away.
        if self._answers == answers:
            self._begin_outage(f"no answer in {timeout:g} s")
        return False

    def _note_failure(self, error: BaseException) -> bool:
        if not isinstance(error, ServiceError):
            return False
        if isinstance(error, _Unreachable):
            self._begin_outage(error)
        return error.transient

    def _begin_outage(self, cause: object) -> None:
        if not self.down:
            self.down = True
            log.warning("the service is down, so sends go out without a verdict: %s", cause)
        while self._waiters:
            self._waiters.pop().set_result(None)

    def _connect(self) -> aiohttp.ClientSession:
        if self._closed:
            raise RuntimeError("the client is closed")
        if self._session is None:
            self._session = aiohttp.ClientSession(
                connector=aiohttp.TCPConnector(limit=MAX_CONNECTIONS, ssl=self._ssl or True),
                headers={"Authorization": f"Bearer {self._token}"} if self._token else None,
                cookie_jar=aiohttp.DummyCookieJar(),
            )
        return self._session


def segment(name: str) -> str:
    """Encodes an id for a path. Dots too, or the ids . and .. would be read as steps in it."""
    return quote(name, safe="").replace(".", "%2E")


def parse(content: bytes) -> Any:
    try:
        return json.loads(content)
    except ValueError:
        raise _foreign(200) from None


def _refusal(status: int, content: bytes) -> ServiceError:
    try:
        return ServiceError(json.loads(content)["error"])
    except (ValueError, KeyError, TypeError):
        if status == 429 or status >= 500:
            return _Unreachable(f"a proxy answered with the status {status}")
        return _foreign(status)


def _foreign(status: int) -> ServiceError:
    message = f"the answer, with the status {status}, is not Turnkeeper's: check the URL"
    return ServiceError({"code": "internal", "message": message})
