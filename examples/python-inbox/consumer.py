"""Copies the results of a subscription into MySQL exactly once, over Orbit's HTTP API."""

import argparse
import json
import logging
import os
import time
import urllib.error
import urllib.request
from urllib.parse import quote, unquote, urlsplit

import pymysql
from pymysql.cursors import Cursor

from inbox import Event, Inbox, Json, Refused, canonical, parse, read_event

RESULTS = """CREATE TABLE IF NOT EXISTS results (
  task_id VARBINARY(255) NOT NULL, version BIGINT NOT NULL, state VARCHAR(32) NOT NULL, result MEDIUMBLOB NOT NULL
) ENGINE=InnoDB"""


def save_result(sql: Cursor, event: Event) -> None:
    row = (event.task_id, event.version, event.data["state"], canonical(event.data["result"]).decode())
    sql.execute("INSERT INTO results (task_id, version, state, result) VALUES (%s, %s, %s, %s)", row)


def post(path: str, body: dict[str, int | str | list[str]]) -> Json:
    """Calls Orbit, and repeats the call through an outage. Each of its calls is safe to repeat."""
    headers = {"Authorization": "Bearer " + os.environ["ORBIT_TOKEN"], "Content-Type": "application/json"}
    request = urllib.request.Request(os.environ.get("ORBIT_URL", "http://127.0.0.1:7420") + path, json.dumps(body).encode(), headers)
    while True:
        try:
            with urllib.request.urlopen(request, timeout=30) as reply:
                return parse(reply.read())
        except OSError as error:
            if isinstance(error, urllib.error.HTTPError) and error.code < 500 and error.code != 429:
                raise SystemExit(f"Orbit refused {path}: {error.read().decode()}") from error
            logging.warning("trying %s again: %s", path, error)
            time.sleep(1)


def handle(box: Inbox, delivery: Json) -> None:
    match delivery:
        case {"receipt": str(receipt), "event": value}:
            try:
                event = read_event(value)
                outcome = box.apply(event, save_result)
            except (Refused, ValueError, pymysql.Error) as error:
                # This covers a deadlock and a COMMIT with no reply: the next delivery settles both.
                logging.warning("not acknowledged: %s", error)
                post("/v1/deliveries/nack", {"receipts": [receipt], "error": str(error)})
            else:
                logging.info("%s: %s", event.id, outcome)
                post("/v1/deliveries/ack", {"receipts": [receipt]})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Set DATABASE_URL (mysql://user:pass@host:port/db), ORBIT_TOKEN and ORBIT_URL.")
    parser.add_argument("queue")
    parser.add_argument("subscription")
    parser.add_argument("--purpose", default="results")
    args = parser.parse_args()
    if not {"DATABASE_URL", "ORBIT_TOKEN"} <= os.environ.keys():
        parser.error("set DATABASE_URL and ORBIT_TOKEN")
    logging.basicConfig(level=logging.INFO)

    url = urlsplit(os.environ["DATABASE_URL"])
    db = pymysql.connect(
        host=url.hostname, port=url.port or 3306, user=unquote(url.username or ""), password=unquote(url.password or ""),
        database=url.path[1:], charset="utf8mb4", read_timeout=60,
    )
    with db.cursor() as sql:
        sql.execute(RESULTS)
    box = Inbox(db, args.purpose, args.queue)
    while True:
        match post(f"/v1/queues/{quote(args.queue)}/subscriptions/{quote(args.subscription)}/receive", {"max": 20, "wait": "10s"}):
            case {"deliveries": list(deliveries)}:
                for delivery in deliveries:
                    handle(box, delivery)


if __name__ == "__main__":
    main()
