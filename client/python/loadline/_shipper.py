"""Sends records in batches from a background thread."""

import atexit
import json
import os
import sys
import threading
import time
import urllib.error
import urllib.request
from collections import deque
from typing import Any

from ._patching import logger
from ._settings import settings

MAX_PENDING_RECORDS = 20_000
RECORDS_PER_BATCH = 500
INTERVAL_SECONDS = 1.0
SEND_TIMEOUT_SECONDS = 25.0
EXIT_TIMEOUT_SECONDS = 3.0


class Shipper:
    def __init__(self) -> None:
        self.reset_state()
        atexit.register(self.flush, EXIT_TIMEOUT_SECONDS)
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self.reset_state)

    def reset_state(self) -> None:
        """A forked child has no thread, and must leave its parent's records to the parent."""
        self.pending: deque[dict[str, Any]] = deque(maxlen=MAX_PENDING_RECORDS)
        self.batch: list[dict[str, Any]] = []
        self.is_sending = False
        self.wake_event = threading.Event()
        self.start_lock = threading.Lock()
        self.last_warning = ""

    def ensure_started(self) -> None:
        # The lock is never released, so exactly one caller starts the thread.
        if not self.start_lock.acquire(blocking=False):
            return
        threading.Thread(target=self.run_loop, name="loadline", daemon=True).start()
        # A multiprocessing child ends with os._exit, which skips atexit.
        if "multiprocessing.util" in sys.modules:
            sys.modules["multiprocessing.util"].Finalize(None, self.flush, (EXIT_TIMEOUT_SECONDS,), exitpriority=0)

    def enqueue_record(self, record: dict[str, Any]) -> None:
        """Takes no lock, because the garbage collector may call it."""
        self.pending.append(record)

    def flush(self, timeout: float) -> bool:
        deadline = time.monotonic() + timeout
        self.wake_event.set()
        while self.pending or self.is_sending:
            if time.monotonic() >= deadline:
                return False
            time.sleep(0.01)
        return True

    def run_loop(self) -> None:
        while True:
            self.wake_event.wait(INTERVAL_SECONDS)
            self.wake_event.clear()
            if len(self.pending) == MAX_PENDING_RECORDS:
                logger.warning("%d records are pending, so the oldest are being dropped.", MAX_PENDING_RECORDS)
            while self.pending or self.batch:
                self.is_sending = True
                while self.pending and len(self.batch) < RECORDS_PER_BATCH:
                    self.batch.append(self.pending.popleft())
                if not self.send_batch():
                    break
                self.batch = []
                self.is_sending = False

    def send_batch(self) -> bool:
        """Returns False if the batch should be sent again. Records have ids, so a resent one counts once."""
        latest_by_id = {record["id"]: record for record in self.batch}
        try:
            request = urllib.request.Request(
                f"{settings.url}/api/v1/ingest",
                data=json.dumps(list(latest_by_id.values())).encode(),
                headers={"authorization": f"Bearer {settings.key}", "content-type": "application/json"},
            )
            with urllib.request.urlopen(request, timeout=SEND_TIMEOUT_SECONDS) as response:
                errors = json.load(response)["errors"]
        except urllib.error.HTTPError as error:
            error.close()
            self.log_warning(f"Loadline at {settings.url} answered {error.code} {error.reason}.")
            return error.code < 500 and error.code not in (408, 429)
        except Exception as error:
            self.log_warning(f"Sending to Loadline at {settings.url} failed ({type(error).__name__}); retrying.")
            return False
        if errors:
            self.log_warning(f"Loadline rejected a record: {errors[0]['field']}: {errors[0]['message']}")
        return True

    def log_warning(self, message: str) -> None:
        if message != self.last_warning:
            logger.warning(message)
        self.last_warning = message


shipper = Shipper()
