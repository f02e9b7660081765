"""A LiteLLM callback that keeps the entries which `generic_api` drops during a slow or failed send."""

import asyncio
import json
import logging
import os
from collections import deque

import httpx
from litellm.integrations.custom_logger import CustomLogger

BATCH_SIZE = 500
MAX_QUEUED_ENTRIES = 100_000
SEND_INTERVAL_SECONDS = 1
MAX_RETRY_DELAY_SECONDS = 30
TIMEOUT_SECONDS = 30

logger = logging.getLogger(__name__)


class LoadlineLogger(CustomLogger):
    def __init__(self) -> None:
        super().__init__()
        self.endpoint = os.environ["LOADLINE_URL"].rstrip("/") + "/api/v1/ingest/litellm"
        self.headers = {"authorization": "Bearer " + os.environ["LOADLINE_KEY"]}
        self.queue: deque[str] = deque(maxlen=MAX_QUEUED_ENTRIES)
        self.sender: asyncio.Task[None] | None = None

    async def async_log_success_event(self, kwargs, response_obj, start_time, end_time) -> None:
        entry = kwargs.get("standard_logging_object")
        if entry is None:
            return
        response = entry.get("response") if isinstance(entry.get("response"), dict) else {}
        response = {name: response.get(name) for name in ("model", "service_tier", "usage")}
        self.queue.append(json.dumps({**entry, "messages": None, "response": response}, default=str))
        if self.sender is None or self.sender.done():
            self.sender = asyncio.create_task(self.drain_queue())

    async_log_failure_event = async_log_success_event

    async def drain_queue(self) -> None:
        while self.queue:
            await asyncio.sleep(SEND_INTERVAL_SECONDS)
            async with httpx.AsyncClient(timeout=TIMEOUT_SECONDS) as client:
                while self.queue:
                    batch = [self.queue.popleft() for _ in range(min(BATCH_SIZE, len(self.queue)))]
                    await self.send_batch(client, "\n".join(batch))

    async def send_batch(self, client: httpx.AsyncClient, body: str) -> None:
        """Retries until Loadline accepts or rejects `body`. A resent entry counts once."""
        delay_seconds = SEND_INTERVAL_SECONDS
        while True:
            try:
                response = await client.post(self.endpoint, content=body, headers=self.headers)
                if response.status_code not in (408, 429, 502, 503, 504):
                    break
            except httpx.TransportError as error:
                logger.warning("Cannot reach Loadline, retrying in %d s: %r", delay_seconds, error)
            await asyncio.sleep(delay_seconds)
            delay_seconds = min(2 * delay_seconds, MAX_RETRY_DELAY_SECONDS)
        if not response.is_success:
            logger.error("Loadline rejected a batch with status %d: %s", response.status_code, response.text[:300])


handler = LoadlineLogger()
