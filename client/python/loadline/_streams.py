"""Splits a streamed response into the few events that hold its usage or an error."""

import base64
import json
import re
import struct
from collections.abc import Callable
from typing import Any

# Model output is inside JSON strings, where quotes are escaped, so it cannot match.
USAGE_OR_ERROR = re.compile(
    rb'"(usage|usageMetadata|error|amazon-bedrock-invocationMetrics)":\s*[{"]|"type":\s*"error"'
)
AWS_EXCEPTION_HEADER = re.compile(rb":exception-type\x07..([A-Za-z]+)", re.DOTALL)
AWS_PRELUDE_BYTES = 12
AWS_CHECKSUM_BYTES = 4

EventHandler = Callable[[dict[str, Any]], None]


def parse_event(data: bytes) -> dict[str, Any] | None:
    try:
        event = json.loads(data) if USAGE_OR_ERROR.search(data) else None
    except ValueError:
        return None
    return event if isinstance(event, dict) else None


class ServerSentEventReader:
    def __init__(self, handle_event: EventHandler, hides_usage: bool) -> None:
        self.handle_event = handle_event
        self.hides_usage = hides_usage
        self.partial_line = b""

    def read_chunk(self, chunk: bytes) -> bytes:
        """Returns the bytes to pass on. An empty `chunk` ends the stream."""
        text = self.partial_line + chunk
        end = text.rfind(b"\n") + 1 if chunk else len(text)
        lines, self.partial_line = text[:end], text[end:]
        if USAGE_OR_ERROR.search(lines):
            lines = b"".join(line for line in lines.splitlines(keepends=True) if self.read_line(line))
        return lines if self.hides_usage else chunk

    def read_line(self, line: bytes) -> bool:
        """Returns False for a chunk that holds only usage."""
        event = parse_event(line.removeprefix(b"data:"))
        if event is None:
            return True
        self.handle_event(event)
        return event.get("choices") != [] or not event.get("usage")


class AwsEventReader:
    """Reads `application/vnd.amazon.eventstream`: each frame starts with its length and that of its headers."""

    def __init__(self, handle_event: EventHandler) -> None:
        self.handle_event = handle_event
        self.buffer = b""

    def read_chunk(self, chunk: bytes) -> bytes:
        self.buffer += chunk
        while len(self.buffer) >= AWS_PRELUDE_BYTES:
            frame_length, headers_length = struct.unpack_from(">II", self.buffer)
            if not AWS_PRELUDE_BYTES < frame_length <= len(self.buffer):
                break
            frame, self.buffer = self.buffer[:frame_length], self.buffer[frame_length:]
            payload_start = AWS_PRELUDE_BYTES + headers_length
            self.read_frame(frame[AWS_PRELUDE_BYTES:payload_start], frame[payload_start:-AWS_CHECKSUM_BYTES])
        return chunk

    def read_frame(self, headers: bytes, payload: bytes) -> None:
        if exception := AWS_EXCEPTION_HEADER.search(headers):
            self.handle_event({"error": json.loads(payload) | {"type": exception[1].decode()}})
            return
        # InvokeModel wraps each of the model's own events in base64.
        if b'"bytes"' in payload and (encoded := json.loads(payload).get("bytes")):
            payload = base64.b64decode(encoded)
        if event := parse_event(payload):
            self.handle_event(event)
