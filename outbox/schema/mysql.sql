CREATE TABLE IF NOT EXISTS orbit_outbox (
  id              BIGINT NOT NULL AUTO_INCREMENT COMMENT 'Orders the rows of a serial key.',
  queue           VARBINARY(256) NOT NULL COMMENT 'The queue to submit to.',
  type            VARBINARY(256) NOT NULL COMMENT 'The type of the task.',
  payload         LONGBLOB NULL COMMENT 'JSON in UTF-8.',
  serial_key      VARBINARY(256) NULL COMMENT 'Rows with one queue and key are submitted in order.',
  idempotency_key VARBINARY(256) NOT NULL DEFAULT (HEX(RANDOM_BYTES(16))) COMMENT 'Random unless given.',
  options         LONGBLOB NULL COMMENT 'A JSON object with any other fields of the task.',
  created_at      TIMESTAMP NOT NULL DEFAULT CURRENT_TIMESTAMP COMMENT 'When the row was added.',
  parked          TINYINT NOT NULL DEFAULT 0 COMMENT '1 if the task was refused for good. Set it to 0 to try again.',
  parked_reason   BLOB NULL COMMENT 'Why the row was parked.',
  PRIMARY KEY (id),
  KEY by_parked (parked, queue, serial_key),
  -- Without a strict sql_mode, a longer key would be cut short in silence. The columns have a byte to spare so that this sees it.
  CONSTRAINT orbit_outbox_key_lengths CHECK (LENGTH(idempotency_key) BETWEEN 1 AND 255 AND LENGTH(serial_key) <= 255)
) ENGINE=InnoDB COMMENT='Tasks that a relay has yet to submit to Orbit. It deletes each row that Orbit has accepted.';
