"""The runner's mock chat, tools and store."""

from turnkeeper import NotSent


class World:
    def __init__(self, http, url):
        self.http, self.url = http, url

    async def post(self, to, text):
        return (await self._chat("post", to, text=text))["id"]

    async def edit(self, to, receipt, text):
        await self._chat("edit", to, id=receipt, text=text)

    async def delete(self, to, receipt):
        await self._chat("delete", to, id=receipt)

    async def find(self, to, text):
        return (await self._chat("find", to, text=text)).get("id")

    async def tool(self, name):
        async with self.http.post(f"{self.url}/tools/{name}", json={}, raise_for_status=True) as response:
            return (await response.json())["result"]

    async def load(self, key):
        async with self.http.get(f"{self.url}/store/{key}") as response:
            return None if response.status == 404 else await response.read()

    async def save(self, key, content):
        async with self.http.put(f"{self.url}/store/{key}", data=content, raise_for_status=True):
            pass

    async def _chat(self, action, to, **fields):
        async with self.http.post(f"{self.url}/chat/{action}", json={"session": to.session, **fields}) as response:
            if response.status == 429:
                raise NotSent("too many requests", retry_after=float(response.headers.get("Retry-After", 0)))
            if 400 <= response.status < 500:
                raise NotSent(await response.text())
            response.raise_for_status()
            return await response.json()
