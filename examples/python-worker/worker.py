"""An Orbit worker on the standard library alone.

    ORBIT_URL=http://127.0.0.1:7420 ORBIT_TOKEN=... python3 worker.py QUEUE
"""

from __future__ import annotations

import http.client
import json
import os
import socket
import sys
import threading
import time
import urllib.error
import urllib.request
from typing import TypedDict

URL = os.environ.get("ORBIT_URL", "http://127.0.0.1:7420")
HEADERS = {"Authorization": "Bearer " + os.environ["ORBIT_TOKEN"], "Content-Type": "application/json"}
HEARTBEAT_SECONDS = 5  # At most a third of the queue's lease, which is 30 s by default.


class Task(TypedDict, total=False):
    id: str
    payload: object


class Lease(TypedDict):
    receipt: str
    task: Task


class Permanent(Exception):
    """A failure that no retry will cure."""


class LeaseLost(Exception):
    """The task is no longer this worker's."""


def handle(task: Task, stop: threading.Event) -> dict[str, int]:
    """Your work goes here. If it is long, raise an exception once stop is set."""
    payload = task.get("payload")
    if not isinstance(payload, dict) or not isinstance(payload.get("text"), str):
        raise Permanent("the payload needs a text")
    words = payload["text"].split()
    return {"words": len(words), "different": len(set(words))}


def call(path: str, body: dict[str, object]) -> bytes:
    """Every call is safe to repeat, so repeat it until a node gives an answer that stands."""
    request = urllib.request.Request(URL + path, json.dumps(body).encode(), HEADERS)
    while True:
        try:
            with urllib.request.urlopen(request, timeout=30) as reply:
                answer: bytes = reply.read()
                return answer
        except urllib.error.HTTPError as refusal:
            if refusal.code < 500:
                problem = json.load(refusal)
                if problem["code"] == "lease_lost":
                    raise LeaseLost from None
                raise RuntimeError(problem["detail"]) from None
        except (OSError, http.client.HTTPException) as outage:
            print("trying again:", outage, file=sys.stderr)
        time.sleep(1)


def keep_alive(receipt: str, done: threading.Event, stop: threading.Event) -> None:
    try:
        while not done.wait(HEARTBEAT_SECONDS):
            if json.loads(call("/v1/leases/heartbeat", {"receipt": receipt}))["cancel_requested"]:
                stop.set()
    except LeaseLost:
        stop.set()


def attempt(lease: Lease) -> None:
    receipt, done, stop = lease["receipt"], threading.Event(), threading.Event()
    threading.Thread(target=keep_alive, args=(receipt, done, stop), daemon=True).start()
    try:
        result = handle(lease["task"], stop)
    except Exception as error:
        call("/v1/leases/fail", {"receipt": receipt, "error": str(error), "permanent": isinstance(error, Permanent)})
    else:
        call("/v1/leases/complete", {"receipt": receipt, "result": result})
    finally:
        done.set()


def work(queue: str) -> None:
    claim = {"worker": f"{socket.gethostname()}:{os.getpid()}", "max": 1, "wait": "20s"}
    while True:
        leases: list[Lease] = json.loads(call(f"/v1/queues/{queue}/claim", claim))["leases"]
        for lease in leases:
            try:
                attempt(lease)
            except LeaseLost:
                print("lost the lease of", lease["task"]["id"], file=sys.stderr)


if __name__ == "__main__":
    work(sys.argv[1])
