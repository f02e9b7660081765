"""Builds the record of one HTTP call. The server interprets its address, status, headers and usage."""

import json
import time
import uuid
from collections.abc import Iterable
from typing import Any

from ._patching import suppress_errors
from ._privacy import REQUEST_PARAMETERS, iterate_prompt_strings, sanitize_error, select_fields, select_headers
from ._shipper import shipper
from ._streams import AwsEventReader, ServerSentEventReader

BYTES_PER_TOKEN = 4
ATTACHMENT_TOKENS = 1000
USAGE_FIELDS = ("usage", "usageMetadata", "amazon-bedrock-invocationMetrics")
RESPONSE_FIELDS = {"model": "response_model", "modelVersion": "response_model", "service_tier": "service_tier"}


def estimate_tokens(text: str) -> float:
    """Long text with no space is taken for an encoded attachment, whose length does not predict its token count."""
    is_attachment = len(text) > ATTACHMENT_TOKENS * BYTES_PER_TOKEN and text.isascii() and " " not in text
    return ATTACHMENT_TOKENS if is_attachment else len(text.encode(errors="replace")) / BYTES_PER_TOKEN


class Attempt:
    """No method raises, since each runs within the application's own call."""

    def __init__(self, url: str, body: dict[str, Any], fields: dict[str, Any]) -> None:
        self.body = body
        self.started_at = time.monotonic()
        self.ended_at: float | None = None
        self.reader: ServerSentEventReader | AwsEventReader | None = None
        self.record: dict[str, Any] = fields | {
            "id": uuid.uuid4().hex,
            "ts": round(time.time() * 1000),
            "url": url,
            "request_params": select_fields(body, REQUEST_PARAMETERS),
            "estimated_tokens": round(sum(map(estimate_tokens, iterate_prompt_strings(body)))),
        }

    def get_elapsed_ms(self) -> int:
        return round((time.monotonic() - self.started_at) * 1000)

    def read_headers(self, status: int, headers: Iterable[tuple[str, str]], hides_usage: bool = False) -> None:
        """Sets `reader` if the response is a successful stream of events."""
        with suppress_errors():
            headers = list(headers)
            self.record |= {"status": status, "headers": select_headers(headers)}
            content_type = next((value for name, value in headers if name.lower() == "content-type"), "")
            if status < 300 and content_type.startswith("text/event-stream"):
                self.reader = ServerSentEventReader(self.read_event, hides_usage)
            elif status < 300 and content_type.startswith("application/vnd.amazon.eventstream"):
                self.reader = AwsEventReader(self.read_event)

    def read_chunk(self, chunk: bytes) -> bytes:
        """Returns the bytes to pass on to the SDK. An empty `chunk` ends the stream."""
        if chunk:
            self.record.setdefault("ttft_ms", self.get_elapsed_ms())
        with suppress_errors():
            if self.reader:
                return self.reader.read_chunk(chunk)
        return chunk

    def read_body(self, content: bytes) -> None:
        """Reads a whole response, and ends the attempt."""
        with suppress_errors():
            if self.reader:
                self.reader.read_chunk(content + b"\n")
            else:
                try:
                    body = json.loads(content)
                except ValueError:
                    body = content[:2000].decode(errors="replace")
                if self.record["status"] >= 300:
                    self.set_error(body)
                elif isinstance(body, dict):
                    self.read_event(body)
        self.finish()

    def read_event(self, event: dict[str, Any]) -> None:
        carriers = [event, *(event.get(name) for name in ("response", "message", "interaction", "x_groq"))]
        for carrier in (value for value in carriers if isinstance(value, dict)):
            if error := carrier.get("error"):
                self.set_error({"error": error})
            elif carrier.get("type") == "error":
                self.set_error(carrier)
            usage = next((carrier[name] for name in USAGE_FIELDS if isinstance(carrier.get(name), dict)), None)
            if usage is None:
                continue
            # Anthropic's last event repeats the input counts as null.
            reported = {name: value for name, value in usage.items() if value is not None}
            self.record["usage"] = self.record.get("usage", {}) | reported
            for name, field in RESPONSE_FIELDS.items():
                if isinstance(carrier.get(name), str):
                    self.record[field] = carrier[name]

    def set_error(self, error: Any) -> None:
        status = self.record["status"]
        self.record["error"] = sanitize_error(error, status, self.body) or f"HTTP {status}"

    def finish(self, failure: BaseException | None = None) -> None:
        """Reports the attempt, once. `failure` is the exception that ended it; its text may quote the request."""
        if self.ended_at is not None:
            return
        self.ended_at = time.monotonic()
        self.record["latency_ms"] = self.get_elapsed_ms()
        if isinstance(failure, Exception):
            self.record.setdefault("error", type(failure).__name__)
            self.record["partial"] = "ttft_ms" in self.record
        elif "status" not in self.record:
            self.record["error"] = "Request was aborted."
        self.body = {}
        shipper.enqueue_record(dict(self.record))

    def mark_final(self) -> None:
        """Records that no attempt follows. A failure that was already reported is sent again, under the same id."""
        self.record["final"] = True
        if self.ended_at is not None and "error" in self.record:
            shipper.enqueue_record(dict(self.record))
