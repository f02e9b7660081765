"""The labels that the application attaches to its calls."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

MAX_LABEL_LENGTH = 200

current_fields: ContextVar[dict[str, Any] | None] = ContextVar("loadline_fields", default=None)


def convert_labels(values: Mapping[str, object]) -> dict[str, str]:
    return {name: str(value)[:MAX_LABEL_LENGTH] for name, value in values.items() if value is not None}


@contextmanager
def context(
    *,
    tenant: object = None,
    task_id: object = None,
    request_id: object = None,
    workload: object = None,
    project: object = None,
    route: object = None,
    provider: object = None,
    account: object = None,
    region: object = None,
    labels: Mapping[str, object] | None = None,
) -> Iterator[None]:
    """Labels the calls made within it, in this thread or asyncio task. An inner context overrides an outer one.

    Calls under one `request_id` are the attempts of one request, as when the application retries or falls back.
    """
    outer = current_fields.get() or {}
    fields = convert_labels(
        {
            "tenant": tenant,
            "task_id": task_id,
            "request_id": request_id,
            "workload": workload,
            "project": project,
            "route": route,
            "provider": provider,
            "account": account,
            "region": region,
        }
    )
    token = current_fields.set(outer | fields | {"labels": outer.get("labels", {}) | convert_labels(labels or {})})
    try:
        yield
    finally:
        current_fields.reset(token)
