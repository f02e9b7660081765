"""Selects what may leave the process: no prompt, completion or credential."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

RESPONSE_HEADERS = re.compile(
    r"limit|retry|request-?id|^date$|^policy-id$|^anthropic-fast-|^x-trial-|^x-amzn-(errortype|bedrock-)|service-tier"
    r"|utilization|^x-loadline-|^x-litellm-call-id$"
)
REQUEST_PARAMETERS = {
    "model", "n", "best_of", "speed", "service_tier", "serviceTier", "max_tokens", "max_completion_tokens",
    "max_output_tokens", "generationConfig", "inferenceConfig", "maxOutputTokens", "candidateCount", "maxTokens",
}  # fmt: skip
ERROR_FIELDS = {
    "error", "type", "code", "status", "statusCode", "message", "Message", "details", "error_code", "violations",
    "quotaId", "quotaMetric", "retryDelay", "metadata", "provider_name", "limit_source",
}  # fmt: skip
STRUCTURE_FIELDS = {"model", "role", "type", "cache_control", "signature", "encrypted_content"}

# These responses are sent before the prompt is read, and their wording names the limit.
LIMIT_STATUSES = {402, 429, 498, 529}
QUOTATION_START = re.compile(r"""(?<!\w)['`]|["“{\[\n]""")
MIN_SHARED_LENGTH = 16
MAX_MESSAGE_LENGTH = 1000


def select_headers(headers: Iterable[tuple[str, str]]) -> dict[str, str]:
    return {name.lower(): value for name, value in headers if RESPONSE_HEADERS.search(name.lower())}


def select_fields(value: Any, names: set[str]) -> Any:
    if isinstance(value, list):
        return [select_fields(item, names) for item in value[:20]]
    if isinstance(value, dict):
        return {name: select_fields(item, names) for name, item in value.items() if name in names}
    return value


def iterate_prompt_strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from iterate_prompt_strings(item)
    elif isinstance(value, dict):
        for name, item in value.items():
            if name not in STRUCTURE_FIELDS:
                yield from iterate_prompt_strings(item)


def truncate_at_prompt(message: str, prompt_strings: list[str]) -> str:
    """Returns `message` up to its first quotation, or to the first text that it shares with the prompt."""
    message = QUOTATION_START.split(message[:MAX_MESSAGE_LENGTH], maxsplit=1)[0]
    for text in prompt_strings:
        if len(text) < MIN_SHARED_LENGTH and (match := re.search(rf"(?<!\w){re.escape(text)}(?!\w)", message)) and text:
            message = message[: match.start()]
    prompt = "\0".join(prompt_strings)
    starts = range(len(message) - MIN_SHARED_LENGTH + 1)
    return message[: next((start for start in starts if message[start : start + MIN_SHARED_LENGTH] in prompt), None)]


def sanitize_error(error: Any, status: int, request_body: dict[str, Any]) -> str:
    """Returns the parts of a provider's `error` from which the server derives its class."""
    if status in LIMIT_STATUSES:
        selected = select_fields(error, ERROR_FIELDS | {"raw"})
        return error[:MAX_MESSAGE_LENGTH] if isinstance(error, str) else json.dumps(selected)
    prompt_strings = list(iterate_prompt_strings(request_body))

    def truncate_strings(value: Any) -> Any:
        if isinstance(value, list):
            return [truncate_strings(item) for item in value]
        if isinstance(value, dict):
            return {name: truncate_strings(item) for name, item in value.items()}
        return truncate_at_prompt(value, prompt_strings) if isinstance(value, str) else value

    sanitized = truncate_strings(select_fields(error, ERROR_FIELDS))
    return sanitized if isinstance(sanitized, str) else json.dumps(sanitized)
