"""Observes `httpx` and `httpx2`, which have the same interface."""

import json
import weakref
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from types import ModuleType
from typing import Any

from ._attempt import Attempt
from ._patching import Patch, suppress_errors, wrap_method
from ._request import start_attempt, track_sending
from ._settings import settings

# The addresses that have rejected `stream_options`.
unsupported_urls: set[str] = set()


def add_stream_usage(request: Any, attempt: Attempt) -> Any:
    """An OpenAI chat stream has no token counts unless asked. Returns `request` itself if it is unchanged."""
    url, body = attempt.record["url"], attempt.body
    with suppress_errors():
        options = body.get("stream_options") or {}
        is_signed = request.headers.get("authorization", "").startswith("AWS4-")
        lacks_usage = url.endswith("/completions") and body.get("stream") is True and not options.get("include_usage")
        if settings.stream_usage and lacks_usage and not is_signed and url not in unsupported_urls:
            content = json.dumps(body | {"stream_options": options | {"include_usage": True}}).encode()
            headers = [(name, value) for name, value in request.headers.raw if name.lower() != b"content-length"]
            return type(request)("POST", request.url, headers=headers, content=content, extensions=request.extensions)
    return request


def is_stream_usage_rejected(response: Any, attempt: Attempt) -> bool:
    is_rejected = response.status_code in (400, 422) and b"stream_options" in response.content
    if is_rejected:
        unsupported_urls.add(attempt.record["url"])
    return is_rejected


class StreamObserver:
    """Passes a response's decoded bytes through `attempt`, and ends it when they end or the response is closed."""

    def __init__(self, response: Any, attempt: Attempt) -> None:
        self.attempt = attempt
        self.is_reading = False
        self.iterate_bytes, self.iterate_bytes_async = response.iter_bytes, response.aiter_bytes
        self.close_response, self.close_response_async = response.close, response.aclose
        response.iter_bytes, response.aiter_bytes = self.iter_bytes, self.aiter_bytes
        response.close, response.aclose = self.close, self.aclose
        self.json_chunks: list[bytes] | None = [] if "json" in response.headers.get("content-type", "") else None
        weakref.finalize(response, attempt.finish)

    def read_chunk(self, chunk: bytes) -> bytes:
        self.is_reading = False
        if self.json_chunks is not None:
            self.json_chunks.append(chunk)
            if not chunk:
                self.attempt.read_body(b"".join(self.json_chunks))
        return self.attempt.read_chunk(chunk)

    def iter_bytes(self, *args: Any, **kwargs: Any) -> Iterator[bytes]:
        try:
            self.is_reading = True
            for chunk in self.iterate_bytes(*args, **kwargs):
                if chunk and (passed := self.read_chunk(chunk)):
                    yield passed
                self.is_reading = True
            if rest := self.read_chunk(b""):
                yield rest
        except BaseException as failure:
            self.attempt.finish(failure)
            raise
        self.attempt.finish()

    async def aiter_bytes(self, *args: Any, **kwargs: Any) -> AsyncIterator[bytes]:
        try:
            self.is_reading = True
            async for chunk in self.iterate_bytes_async(*args, **kwargs):
                if chunk and (passed := self.read_chunk(chunk)):
                    yield passed
                self.is_reading = True
            if rest := self.read_chunk(b""):
                yield rest
        except BaseException as failure:
            self.attempt.finish(failure)
            raise
        self.attempt.finish()

    def finish_unless_reading(self) -> None:
        # httpx closes a response itself before it yields the last decoded bytes.
        if not self.is_reading:
            self.attempt.finish()

    def close(self) -> None:
        self.finish_unless_reading()
        self.close_response()

    async def aclose(self) -> None:
        self.finish_unless_reading()
        await self.close_response_async()


def observe_response(response: Any, attempt: Attempt, hides_usage: bool) -> Any:
    with suppress_errors():
        attempt.read_headers(response.status_code, response.headers.items(), hides_usage)
        if response.is_closed:
            attempt.read_body(response.content)
        else:
            StreamObserver(response, attempt)
    return response


def start_request_attempt(request: Any) -> Attempt | None:
    # `content` raises for an upload that has not been read.
    return start_attempt(request.method, request.url, getattr(request, "_content", None))


def send_request(original: Callable[..., Any], client: Any, request: Any, **options: Any) -> Any:
    attempt = start_request_attempt(request)
    if attempt is None:
        return original(client, request, **options)
    with track_sending(attempt):
        for outgoing in (add_stream_usage(request, attempt), request):
            response = original(client, outgoing, **options)
            # An SDK that is about to retry closes a streamed error without reading it.
            if response.is_error:
                response.read()
            if outgoing is request or not is_stream_usage_rejected(response, attempt):
                break
    return observe_response(response, attempt, outgoing is not request)


async def send_async_request(original: Callable[..., Awaitable[Any]], client: Any, request: Any, **options: Any) -> Any:
    attempt = start_request_attempt(request)
    if attempt is None:
        return await original(client, request, **options)
    with track_sending(attempt):
        for outgoing in (add_stream_usage(request, attempt), request):
            response = await original(client, outgoing, **options)
            if response.is_error:
                await response.aread()
            if outgoing is request or not is_stream_usage_rejected(response, attempt):
                break
    return observe_response(response, attempt, outgoing is not request)


def patch_clients(module: ModuleType) -> None:
    wrap_method(module.Client, "send", send_request)
    wrap_method(module.AsyncClient, "send", send_async_request)


PATCHES: dict[str, Patch] = {"httpx": patch_clients, "httpx2": patch_clients}
