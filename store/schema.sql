CREATE TABLE events (
    seq     INTEGER PRIMARY KEY,
    run     TEXT    NOT NULL,
    number  INTEGER NOT NULL,
    time    REAL    NOT NULL,
    kind    TEXT    NOT NULL,
    version INTEGER NOT NULL,  -- of the format in which the body was written
    key     TEXT    NOT NULL,  -- of a task, or of a model
    target  TEXT    NOT NULL,
    body    TEXT    NOT NULL,
    UNIQUE (run, number)
);

CREATE INDEX events_by_key ON events (key, target, kind);
CREATE INDEX events_in_order ON events (time, run, number);
CREATE INDEX tasks_by_family ON events (json_extract(body, '$.family'), key, target) WHERE kind = 'task';

CREATE TRIGGER events_are_not_updated BEFORE UPDATE ON events
BEGIN SELECT RAISE(ABORT, 'the log is append-only'); END;

CREATE TRIGGER events_are_not_deleted BEFORE DELETE ON events
BEGIN SELECT RAISE(ABORT, 'the log is append-only'); END;

-- REPLACE deletes rows without firing the trigger above.
CREATE TRIGGER events_are_not_replaced BEFORE INSERT ON events
WHEN EXISTS (SELECT 1 FROM events WHERE seq = NEW.seq)
  OR EXISTS (SELECT 1 FROM events WHERE run = NEW.run AND number = NEW.number)
BEGIN SELECT RAISE(ABORT, 'the log is append-only'); END;
