"""Links the attempts that an SDK makes within one call of the application."""

import json
import re
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from urllib.parse import urlsplit

from ._attempt import Attempt
from ._context import current_fields
from ._patching import suppress_errors
from ._shipper import shipper

# Files, batches, token counts and the like use no model quota.
MODEL_CALL_PATH = re.compile(
    r"/(completions|responses(/compact)?|interactions|messages|embeddings|moderations|images/generations|audio/speech"
    r"|converse(-stream)?|invoke(-with-response-stream)?)$"
    r"|(?<!count-tokens):((stream)?(generateContent|rawPredict)|embedContent|batchEmbedContents|predict)$",
    re.IGNORECASE,
)
MODEL_IN_PATH = re.compile(r"/(models?|deployments)/")


class Request:
    def __init__(self) -> None:
        self.fields = current_fields.get() or {}
        self.request_id = uuid.uuid4().hex
        self.attempt_count = 0
        self.latest: Attempt | None = None

    def start_attempt(self, method: str, url: str, content: object) -> Attempt | None:
        address = urlsplit(url)
        if method.upper() != "POST" or not MODEL_CALL_PATH.search(address.path):
            return None
        try:
            body = json.loads(content) if isinstance(content, bytes | str) else {}
        except ValueError:
            body = {}
        if not isinstance(body, dict) or not ("model" in body or MODEL_IN_PATH.search(address.path)):
            return None
        self.attempt_count += 1
        # Under the application's own request_id, earlier calls have used the first attempt numbers.
        link = {} if "request_id" in self.fields else {"request_id": self.request_id, "attempt": self.attempt_count}
        # The query and the user information of an address can hold a credential.
        public_url = f"{address.scheme}://{address.netloc.rpartition('@')[2]}{address.path}"
        attempt = Attempt(public_url, body, self.fields | link)
        if self.latest and self.latest.ended_at is not None:
            attempt.record["retry_delay_ms"] = round((time.monotonic() - self.latest.ended_at) * 1000)
        self.latest = attempt
        shipper.ensure_started()
        return attempt


current_request: ContextVar[Request | None] = ContextVar("loadline_request", default=None)


@contextmanager
def set_request(request: Request | None) -> Iterator[None]:
    token = current_request.set(request)
    try:
        yield
    finally:
        current_request.reset(token)


@contextmanager
def track_request() -> Iterator[None]:
    """Wraps an SDK's retry loop, so that its attempts are linked and the last is known to be final."""
    request = Request()
    try:
        with set_request(request):
            yield
    finally:
        if request.latest and "request_id" not in request.fields:
            request.latest.mark_final()


def start_attempt(method: str, url: object, content: object) -> Attempt | None:
    """Returns None for an HTTP call that is not an SDK's call to a model."""
    request = current_request.get()
    with suppress_errors():
        if request:
            return request.start_attempt(method, str(url), content)
    return None


@contextmanager
def track_sending(attempt: Attempt) -> Iterator[None]:
    """Ends `attempt` if sending it fails. A transport underneath, such as aiohttp, is not observed again."""
    try:
        with set_request(None):
            yield
    except BaseException as failure:
        attempt.finish(failure)
        raise
