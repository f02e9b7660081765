"""Observes aiohttp, which `google-genai` prefers for async calls whenever it is installed."""

import weakref
from collections.abc import Awaitable, Callable
from types import ModuleType
from typing import Any

from ._attempt import Attempt
from ._patching import Patch, suppress_errors, wrap_method
from ._request import start_attempt, track_sending


class ObservedContent:
    """A response's `content`, whose lines also pass through `attempt`."""

    def __init__(self, content: Any, attempt: Attempt) -> None:
        self.content = content
        self.attempt = attempt
        weakref.finalize(self, attempt.finish)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.content, name)

    async def readline(self, *args: Any, **kwargs: Any) -> bytes:
        with track_sending(self.attempt):
            line: bytes = await self.content.readline(*args, **kwargs)
        self.attempt.read_chunk(line)
        if not line:
            self.attempt.finish()
        return line


async def send_request(
    original: Callable[..., Awaitable[Any]], session: Any, method: str, *args: Any, **options: Any
) -> Any:
    attempt = start_attempt(method, args[0] if args else options.get("str_or_url"), options.get("data"))
    if attempt is None:
        return await original(session, method, *args, **options)
    with track_sending(attempt):
        response = await original(session, method, *args, **options)
        attempt.read_headers(response.status, response.headers.items())
        if attempt.reader is None:
            attempt.read_body(await response.read())
            return response
    with suppress_errors():
        response.content = ObservedContent(response.content, attempt)
    return response


def patch_session(module: ModuleType) -> None:
    wrap_method(module.ClientSession, "_request", send_request)


PATCHES: dict[str, Patch] = {"aiohttp.client": patch_session}
