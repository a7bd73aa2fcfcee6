-- Tasks that a relay has yet to submit to Orbit. It deletes each row that Orbit has accepted.
CREATE TABLE IF NOT EXISTS orbit_outbox (
  id              INTEGER PRIMARY KEY AUTOINCREMENT, -- Orders the rows of a serial key.
  queue           TEXT NOT NULL,
  type            TEXT NOT NULL,
  payload         TEXT, -- JSON.
  serial_key      TEXT,
  idempotency_key TEXT NOT NULL DEFAULT (hex(randomblob(16))),
  options         TEXT, -- A JSON object with any other fields of the task.
  created_at      TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP,
  parked          INTEGER NOT NULL DEFAULT 0, -- 1 if the task was refused for good. Set it to 0 to try again.
  parked_reason   TEXT,
  CONSTRAINT orbit_outbox_key_lengths CHECK (
    length(CAST(idempotency_key AS BLOB)) BETWEEN 1 AND 255 AND length(CAST(serial_key AS BLOB)) <= 255)
) STRICT;

CREATE INDEX IF NOT EXISTS orbit_outbox_by_parked ON orbit_outbox (queue, serial_key) WHERE parked = 1;
