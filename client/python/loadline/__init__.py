"""Reports every attempt that an LLM SDK makes to Loadline. Call `instrument()` once, at start-up."""

import os

from . import _aiohttp, _botocore, _httpx, _sdks
from ._context import context
from ._patching import logger, patch_when_imported
from ._settings import settings
from ._shipper import shipper

__all__ = ["context", "flush", "instrument"]


def instrument(url: str | None = None, key: str | None = None, *, stream_usage: bool = True) -> None:
    """Observes `openai`, `anthropic`, `google-genai` and botocore, whether they are imported before or after this call.

    `url` and `key` default to LOADLINE_URL and LOADLINE_KEY. With `stream_usage`, OpenAI chat streams are asked for
    their token counts, and the extra chunk is hidden from the caller. A further call replaces these settings.
    """
    is_patched = settings.is_enabled
    settings.url = (url or os.environ.get("LOADLINE_URL") or "http://127.0.0.1:4290").rstrip("/")
    settings.key = (key or os.environ.get("LOADLINE_KEY") or "").strip()
    settings.stream_usage = stream_usage
    settings.is_enabled = True
    if not settings.key:
        logger.warning("Neither key nor LOADLINE_KEY is set, so Loadline will reject the records.")
    if not is_patched:
        patch_when_imported(_sdks.PATCHES | _httpx.PATCHES | _aiohttp.PATCHES | _botocore.PATCHES)


def flush(timeout: float = 5.0) -> bool:
    """Sends the pending records, waiting up to `timeout` seconds. Returns whether none remain."""
    return shipper.flush(timeout)
