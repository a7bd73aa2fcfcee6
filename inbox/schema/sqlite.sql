-- One row for each purpose and queue. All times are Unix microseconds.
CREATE TABLE IF NOT EXISTS orbit_inbox (
  id      INTEGER PRIMARY KEY,
  purpose TEXT NOT NULL,
  queue   TEXT NOT NULL,
  horizon INTEGER NOT NULL DEFAULT 0, -- Events before this may have been pruned.
  UNIQUE (purpose, queue)
) STRICT;

-- The row to lock before handling an event of a task.
CREATE TABLE IF NOT EXISTS orbit_inbox_tasks (
  task_id    TEXT NOT NULL,
  inbox_id   INTEGER NOT NULL,
  event_time INTEGER NOT NULL, -- Of the task's newest event.
  PRIMARY KEY (task_id, inbox_id)
) STRICT, WITHOUT ROWID;

-- Events received, each committed together with its effect.
CREATE TABLE IF NOT EXISTS orbit_inbox_events (
  task_id    TEXT NOT NULL,
  inbox_id   INTEGER NOT NULL,
  version    INTEGER NOT NULL,
  event_id   TEXT NOT NULL,
  digest     TEXT NOT NULL, -- SHA-256 of the canonical event, in hexadecimal.
  event_time INTEGER NOT NULL,
  PRIMARY KEY (task_id, inbox_id, version),
  UNIQUE (event_id, inbox_id)
) STRICT, WITHOUT ROWID;
