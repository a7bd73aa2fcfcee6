"""Orbit's inbox on MySQL or MariaDB. It shares its tables with the Go package, and follows the same steps."""

import hashlib
import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from typing import Literal, NoReturn, TypeAlias

import pymysql
from pymysql.cursors import Cursor


@dataclass(frozen=True)
class Number:
    """A JSON number as it was spelled. A float would lose digits."""

    text: str


Json: TypeAlias = "None | bool | str | Number | list[Json] | dict[str, Json]"
Outcome: TypeAlias = Literal["applied", "duplicate", "superseded"]


class Refused(Exception):
    """The event must not be acknowledged."""


def parse(raw: bytes) -> Json:
    """Reads JSON strictly. Raises ValueError."""

    def unique(pairs: list[tuple[str, Json]]) -> Json:
        members = dict(pairs)
        if len(members) < len(pairs):
            raise ValueError("an object has a key twice")
        return members

    def not_json(word: str) -> NoReturn:
        raise ValueError(f"{word} is not JSON")

    value: Json = json.loads(raw.decode(), object_pairs_hook=unique, parse_int=Number, parse_float=Number, parse_constant=not_json)
    return value


def canonical(value: Json) -> bytes:
    """RFC 8785, except that numbers keep their spelling. A lone surrogate raises ValueError."""
    match value:
        case Number(text):
            return text.encode()
        case list():
            return b"[" + b",".join(map(canonical, value)) + b"]"
        case dict():
            keys = sorted(value, key=lambda key: key.encode("utf-16-be"))
            return b"{" + b",".join(canonical(key) + b":" + canonical(value[key]) for key in keys) + b"}"
    return json.dumps(value, ensure_ascii=False).encode()


def read_time(text: str) -> tuple[str, int]:
    """Returns a time as the digest spells it, and in Unix microseconds."""
    parts = re.fullmatch(r"(.{19})(?:\.(\d{1,9}))?(Z|[+-]\d\d:\d\d)", text)
    if not parts:
        raise ValueError(f"{text!r} is not an RFC 3339 time")
    second = datetime.fromisoformat(parts[1] + parts[3].replace("Z", "+00:00")).astimezone(timezone.utc)
    fraction = (parts[2] or "").rstrip("0")
    spelled = second.strftime("%Y-%m-%dT%H:%M:%S") + ("." + fraction if fraction else "") + "Z"
    since_1970 = second - datetime.fromtimestamp(0, timezone.utc)
    return spelled, since_1970 // timedelta(microseconds=1) + int(fraction.ljust(6, "0")[:6])


@dataclass(frozen=True)
class Event:
    id: str
    source: str
    task_id: str
    version: int
    micros: int
    digest: str
    data: dict[str, Json]


def read_event(value: Json) -> Event:
    """Checks a parsed event. Raises ValueError."""
    match value:
        case dict({
            "id": str(event_id), "source": str(source), "time": str(time),
            "data": dict({"task_id": str(task_id), "version": Number(version)}) as data,
        }):
            if not all(0 < len(name.encode()) <= 255 for name in (event_id, task_id)):
                raise ValueError("id and data.task_id must be 1 to 255 bytes")
            spelled, micros = read_time(time)
            digest = hashlib.sha256(canonical({**value, "time": spelled})).hexdigest()
            return Event(event_id, source, task_id, int(version), micros, digest, data)
    raise ValueError("an event needs id, source, time, data.task_id and data.version")


Effect: TypeAlias = Callable[[Cursor, Event], None]


class Inbox:
    """The events of one queue that were used for one purpose. Use it from one thread."""

    def __init__(self, db: pymysql.Connection, purpose: str, queue: str) -> None:
        self.db, self.queue = db, queue
        with db.cursor() as sql:
            sql.execute("INSERT INTO orbit_inbox (purpose, queue) VALUES (%s, %s) ON DUPLICATE KEY UPDATE id = id", (purpose, queue))
            sql.execute("SELECT id FROM orbit_inbox WHERE purpose = %s AND queue = %s", (purpose, queue))
            self.id: int = sql.fetchall()[0][0]
        db.commit()

    def apply(self, event: Event, effect: Effect) -> Outcome:
        """Acknowledge the event only if this returns. After any exception, it is safe to call again."""
        if not event.source.endswith("/queues/" + self.queue):
            raise Refused(f"the event is from another queue: {event.source!r}")
        self.db.ping(reconnect=True)
        self.db.begin()
        try:
            with self.db.cursor() as sql:
                outcome = self._record(sql, event)
                if outcome == "applied":
                    effect(sql, event)
        except BaseException:
            if self.db.open:
                self.db.rollback()
            raise
        self.db.commit()
        return outcome

    def _record(self, sql: Cursor, event: Event) -> Outcome:
        sql.execute(
            "INSERT INTO orbit_inbox_tasks (task_id, inbox_id, event_time) VALUES (%s, %s, %s)"
            " ON DUPLICATE KEY UPDATE event_time = GREATEST(event_time, VALUES(event_time))",
            (event.task_id, self.id, event.micros),
        )
        sql.execute("SELECT event_id, digest, version FROM orbit_inbox_events WHERE task_id = %s AND inbox_id = %s", (event.task_id, self.id))
        known = sql.fetchall()
        if any(row[:2] == (event.id.encode(), event.digest.encode()) for row in known):
            return "duplicate"
        sql.execute("SELECT horizon FROM orbit_inbox WHERE id = %s", (self.id,))
        if event.micros < sql.fetchall()[0][0]:
            raise Refused("the event is older than the inbox's horizon")
        try:
            sql.execute(
                "INSERT INTO orbit_inbox_events (task_id, inbox_id, version, event_id, digest, event_time) VALUES (%s, %s, %s, %s, %s, %s)",
                (event.task_id, self.id, event.version, event.id, event.digest, event.micros),
            )
        except pymysql.IntegrityError as error:
            raise Refused("the event conflicts with the inbox: its id or its task's version is recorded with other content") from error
        return "superseded" if any(version > event.version for _, _, version in known) else "applied"
