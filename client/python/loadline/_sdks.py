"""Wraps the retry loop of each SDK."""

from collections.abc import Awaitable, Callable
from types import ModuleType
from typing import Any

from ._patching import Patch, wrap_method
from ._request import track_request


def run_request(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    with track_request():
        return original(*args, **kwargs)


async def run_async_request(original: Callable[..., Awaitable[Any]], *args: Any, **kwargs: Any) -> Any:
    with track_request():
        return await original(*args, **kwargs)


def patch_stainless_client(module: ModuleType) -> None:
    wrap_method(module.SyncAPIClient, "request", run_request)
    wrap_method(module.AsyncAPIClient, "request", run_async_request)


def patch_google_client(module: ModuleType) -> None:
    wrap_method(module.BaseApiClient, "_request", run_request)
    wrap_method(module.BaseApiClient, "_async_request", run_async_request)


PATCHES: dict[str, Patch] = {
    "openai._base_client": patch_stainless_client,
    "anthropic._base_client": patch_stainless_client,
    "google.genai._interactions._base_client": patch_stainless_client,
    "google.genai._api_client": patch_google_client,
}
