-- Tasks that a relay has yet to submit to Orbit. It deletes each row that Orbit has accepted.
CREATE TABLE IF NOT EXISTS orbit_outbox (
  id              bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, -- Orders the rows of a serial key.
  queue           text COLLATE "C" NOT NULL,
  type            text NOT NULL,
  payload         text, -- JSON.
  serial_key      text COLLATE "C",
  idempotency_key text NOT NULL DEFAULT gen_random_uuid()::text,
  options         text, -- A JSON object with any other fields of the task.
  created_at      timestamptz NOT NULL DEFAULT now(),
  parked          smallint NOT NULL DEFAULT 0, -- 1 if the task was refused for good. Set it to 0 to try again.
  parked_reason   text,
  CONSTRAINT orbit_outbox_key_lengths CHECK (
    octet_length(idempotency_key) BETWEEN 1 AND 255 AND octet_length(serial_key) <= 255 AND octet_length(queue) <= 255)
);

CREATE INDEX IF NOT EXISTS orbit_outbox_by_parked ON orbit_outbox (queue, serial_key) WHERE parked = 1;
