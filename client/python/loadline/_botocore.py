"""Observes botocore's calls to Bedrock."""

import weakref
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any

from ._attempt import Attempt
from ._patching import Patch, suppress_errors, wrap_method
from ._request import start_attempt, track_request, track_sending


class ObservedStream:
    """A raw response, whose chunks also pass through `attempt`."""

    def __init__(self, raw: Any, attempt: Attempt) -> None:
        self.raw = raw
        self.attempt = attempt
        weakref.finalize(self, attempt.finish)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.raw, name)

    def stream(self, *args: Any, **kwargs: Any) -> Iterator[bytes]:
        try:
            for chunk in self.raw.stream(*args, **kwargs):
                self.attempt.read_chunk(chunk)
                # botocore raises at an error event, and reads no further.
                if "error" in self.attempt.record:
                    self.attempt.finish()
                yield chunk
        except BaseException as failure:
            self.attempt.finish(failure)
            raise
        self.attempt.finish()

    def close(self) -> None:
        self.attempt.finish()
        self.raw.close()


def run_request(original: Callable[..., Any], endpoint: Any, operation_model: Any, *args: Any, **kwargs: Any) -> Any:
    if operation_model.service_model.service_name != "bedrock-runtime":
        return original(endpoint, operation_model, *args, **kwargs)
    with track_request():
        return original(endpoint, operation_model, *args, **kwargs)


def send_request(original: Callable[..., Any], endpoint: Any, request: Any) -> Any:
    attempt = start_attempt(request.method, request.url, request.body)
    if attempt is None:
        return original(endpoint, request)
    with track_sending(attempt):
        response = original(endpoint, request)
        attempt.read_headers(response.status_code, response.headers.items())
        if response.status_code >= 300 or not request.stream_output:
            attempt.read_body(response.content)
    with suppress_errors():
        if attempt.reader:
            response.raw = ObservedStream(response.raw, attempt)
        else:
            # InvokeModel has its token counts in headers, and leaves its body to the application.
            attempt.finish()
    return response


def patch_endpoint(module: ModuleType) -> None:
    wrap_method(module.Endpoint, "make_request", run_request)
    wrap_method(module.Endpoint, "_send", send_request)


PATCHES: dict[str, Patch] = {"botocore.endpoint": patch_endpoint}
