-- Taskwheel's schema for SQLite, version 1. Times are microseconds since 1970, in UTC.

CREATE TABLE IF NOT EXISTS taskwheel_tasks (
    -- AUTOINCREMENT keeps the ids of deleted tasks from coming back.
    id               INTEGER PRIMARY KEY AUTOINCREMENT,
    kind             TEXT NOT NULL,
    task_key         TEXT,
    status           TEXT NOT NULL DEFAULT 'pending'
        CHECK (status = 'pending' OR status = 'processing' OR status = 'succeeded'
            OR status = 'failed' OR status = 'cancelled'),
    priority         INTEGER NOT NULL DEFAULT 0 CHECK (priority BETWEEN -32768 AND 32767),
    -- The inserting client works these out, and before SQLite 3.42 unixepoch('subsec') is NULL.
    run_at           INTEGER NOT NULL
        DEFAULT (CAST(round((julianday('now') - 2440587.5) * 86400000) AS INTEGER) * 1000),
    created_at       INTEGER NOT NULL
        DEFAULT (CAST(round((julianday('now') - 2440587.5) * 86400000) AS INTEGER) * 1000),
    started_at       INTEGER,
    finished_at      INTEGER,
    attempts         INTEGER NOT NULL DEFAULT 0,
    max_attempts     INTEGER,
    recoveries       INTEGER NOT NULL DEFAULT 0,
    token            INTEGER,
    lease            INTEGER,
    consumer         TEXT,
    cancel_requested INTEGER NOT NULL DEFAULT FALSE,
    serial_key       TEXT,
    -- How many things it waits for. The only one so far is its turn in a serial key's line.
    blocked          INTEGER NOT NULL DEFAULT 0,
    schedule_name    TEXT,
    scheduled_for    INTEGER,
    last_error       TEXT,
    -- These five are JSON. The payload comes last, so that reading the rest never pages through it.
    failures         TEXT,
    metadata         TEXT,
    checkpoint       TEXT,
    output           TEXT,
    payload          TEXT NOT NULL DEFAULT 'null',
    -- The indexes and the serial keys go by either column, so an edit by hand must keep them in step.
    CONSTRAINT taskwheel_finished_at_matches_status
        CHECK ((finished_at IS NULL) = (status = 'pending' OR status = 'processing'))
) STRICT;

-- Each index is partial, so that a task is entered only where it will be looked for.
CREATE UNIQUE INDEX IF NOT EXISTS taskwheel_tasks_key ON taskwheel_tasks (kind, task_key)
    WHERE task_key IS NOT NULL;
CREATE INDEX IF NOT EXISTS taskwheel_tasks_ready ON taskwheel_tasks (kind, (0 - priority), run_at)
    WHERE status = 'pending' AND blocked = 0;
CREATE INDEX IF NOT EXISTS taskwheel_tasks_running ON taskwheel_tasks (kind)
    WHERE status = 'processing';
CREATE INDEX IF NOT EXISTS taskwheel_tasks_cancelled ON taskwheel_tasks (cancel_requested)
    WHERE cancel_requested = 1;
CREATE INDEX IF NOT EXISTS taskwheel_tasks_finished
    ON taskwheel_tasks (kind, status, (task_key IS NOT NULL), finished_at)
    WHERE finished_at IS NOT NULL;
CREATE INDEX IF NOT EXISTS taskwheel_tasks_schedule ON taskwheel_tasks (schedule_name)
    WHERE schedule_name IS NOT NULL;
CREATE INDEX IF NOT EXISTS taskwheel_tasks_live ON taskwheel_tasks (schedule_name)
    WHERE schedule_name IS NOT NULL AND finished_at IS NULL;
CREATE INDEX IF NOT EXISTS taskwheel_tasks_line ON taskwheel_tasks (serial_key)
    WHERE blocked > 0;
CREATE UNIQUE INDEX IF NOT EXISTS taskwheel_tasks_head ON taskwheel_tasks (serial_key)
    WHERE serial_key IS NOT NULL AND blocked = 0 AND finished_at IS NULL;

CREATE TABLE IF NOT EXISTS taskwheel_nudges (
    id         INTEGER PRIMARY KEY,
    serial_key TEXT NOT NULL
) STRICT;

CREATE TABLE IF NOT EXISTS taskwheel_leases (
    id         INTEGER PRIMARY KEY,
    host       TEXT NOT NULL,
    consumer   TEXT NOT NULL,
    kinds      TEXT,
    renewed_at INTEGER NOT NULL,
    expires_at INTEGER NOT NULL
) STRICT;

CREATE TABLE IF NOT EXISTS taskwheel_kinds (
    kind               TEXT PRIMARY KEY,
    paused             INTEGER NOT NULL DEFAULT FALSE,
    -- Whether limits were ever set, after which declaring them from code changes nothing.
    limits_set         INTEGER NOT NULL DEFAULT FALSE,
    concurrency        INTEGER CHECK (concurrency > 0),
    rate_count         INTEGER CHECK (rate_count > 0),
    rate_period_micros INTEGER CHECK (rate_period_micros > 0),
    paced_until        INTEGER,
    CHECK ((rate_count IS NULL) = (rate_period_micros IS NULL))
) STRICT;

CREATE TABLE IF NOT EXISTS taskwheel_schedules (
    name         TEXT PRIMARY KEY,
    cron         TEXT NOT NULL,
    dialect      TEXT,
    timezone     TEXT,
    enabled      INTEGER NOT NULL DEFAULT TRUE,
    kind         TEXT,
    payload      TEXT,
    max_attempts INTEGER,
    group_name   TEXT,
    description  TEXT,
    overlap      TEXT,
    misfire      TEXT
) STRICT;

-- Counts the edits, so that a scheduler need not read every schedule at every poll.
CREATE TABLE IF NOT EXISTS taskwheel_schedule_edits (
    id    INTEGER PRIMARY KEY CHECK (id = 1),
    edits INTEGER NOT NULL
) STRICT;
INSERT OR IGNORE INTO taskwheel_schedule_edits VALUES (1, 0);
CREATE TRIGGER IF NOT EXISTS taskwheel_schedule_inserted AFTER INSERT ON taskwheel_schedules
    BEGIN UPDATE taskwheel_schedule_edits SET edits = edits + 1; END;
CREATE TRIGGER IF NOT EXISTS taskwheel_schedule_updated AFTER UPDATE ON taskwheel_schedules
    BEGIN UPDATE taskwheel_schedule_edits SET edits = edits + 1; END;
CREATE TRIGGER IF NOT EXISTS taskwheel_schedule_deleted AFTER DELETE ON taskwheel_schedules
    BEGIN UPDATE taskwheel_schedule_edits SET edits = edits + 1; END;

CREATE TABLE IF NOT EXISTS taskwheel_cursors (
    name          TEXT PRIMARY KEY,
    version       INTEGER NOT NULL,
    terms         TEXT NOT NULL,
    since         INTEGER NOT NULL,
    fired_through INTEGER,
    skips         INTEGER NOT NULL
) STRICT;

CREATE TABLE IF NOT EXISTS taskwheel_migrations (
    version     INTEGER PRIMARY KEY,
    -- The oldest version whose release still works after this one; NULL for no older.
    usable_from INTEGER
) STRICT;
INSERT OR IGNORE INTO taskwheel_migrations (version) VALUES (1);
-- The rows.
INSERT INTO taskwheel_tasks (id, kind, task_key, status, priority, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, token, lease, consumer, cancel_requested, serial_key, blocked, schedule_name, scheduled_for, last_error, failures, metadata, checkpoint, output, payload) VALUES
    (1, 'bill', 'succeeded', 'succeeded', 0, 1735754400000000, 1798303046303370, 1798303046305917, 1798303046311935, 1, NULL, 0, 3493277232742831518, NULL, 'billing', 0, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, '[1]', '["Ada''s 账单 🎁","\u0000\"",18446744073709551615]'),
    (2, 'bill', 'failed', 'failed', 0, 1735754400000000, 1798303046313499, 1798303046314949, 1798303046316123, 1, NULL, 0, 3919163305271307864, NULL, 'billing', 0, NULL, 0, NULL, NULL, 'the card was refused', '[{"number":1,"started_at":"2026-12-26T16:37:26.314949Z","finished_at":"2026-12-26T16:37:26.316123Z","consumer":"billing","error":"the card was refused"}]', NULL, NULL, NULL, '["Ada''s 账单 🎁","\u0000\"",18446744073709551615]'),
    (3, 'bill', 'cancelled', 'cancelled', 0, 1735754400000000, 1798303046317149, 1798303046318400, 1798303046320915, 0, NULL, 0, 3057286226335650341, NULL, 'billing', 0, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '["Ada''s 账单 🎁","\u0000\"",18446744073709551615]'),
    (4, 'bill', 'processing', 'processing', 0, 1735754400000000, 1798303046322493, 1798303046327833, NULL, 0, NULL, 0, 1389395607162646705, 1325751546324665581, 'billing', 0, 'line', 0, NULL, NULL, NULL, NULL, NULL, '50', NULL, '["Ada''s 账单 🎁","\u0000\"",18446744073709551615]'),
    (5, 'bill', 'blocked', 'pending', 0, 1735754400000000, 1798303046329468, NULL, NULL, 0, NULL, 0, NULL, NULL, NULL, 0, 'line', 1, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '["Ada''s 账单 🎁","\u0000\"",18446744073709551615]'),
    (6, 'bill', 'pending', 'pending', -7, 1735754400000000, 1798303046329468, NULL, NULL, 0, 3, 0, NULL, NULL, NULL, 0, NULL, 0, NULL, NULL, NULL, NULL, '{"trace":"abc"}', NULL, NULL, '["Ada''s 账单 🎁","\u0000\"",18446744073709551615]'),
    (7, 'bill', 'later', 'pending', 0, 221845489445678901, 1798303046329468, NULL, NULL, 0, NULL, 0, NULL, NULL, NULL, 0, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '["Ada''s 账单 🎁","\u0000\"",18446744073709551615]'),
    (8, 'report', NULL, 'pending', 0, 1735754400000000, 1798303046333908, NULL, NULL, 0, 3, 0, NULL, NULL, NULL, 0, 'taskwheel:schedule:nightly', 1, 'nightly', 1735754400000000, NULL, NULL, NULL, NULL, NULL, '["Ada''s 账单 🎁","\u0000\"",18446744073709551615]');
INSERT INTO taskwheel_nudges (id, serial_key) VALUES
    (1, 'line'),
    (2, 'taskwheel:schedule:nightly');
INSERT INTO taskwheel_leases (id, host, consumer, kinds, renewed_at, expires_at) VALUES
    (1325751546324665581, 'host', 'billing', '["bill"]', 1735754400000000, 1735754400000000);
INSERT INTO taskwheel_kinds (kind, paused, limits_set, concurrency, rate_count, rate_period_micros, paced_until) VALUES
    ('report', 0, 1, 4, 9, 1000000, NULL);
INSERT INTO taskwheel_schedules (name, cron, dialect, timezone, enabled, kind, payload, max_attempts, group_name, description, overlap, misfire) VALUES
    ('nightly', '0 0 2 * * ?', 'quartz', 'Asia/Shanghai', 1, 'report', '["Ada''s 账单 🎁","\u0000\"",18446744073709551615]', 3, 'finance', 'The day''s bills', 'queue', 'skip');
INSERT INTO taskwheel_cursors (name, version, terms, since, fired_through, skips) VALUES
    ('nightly', 1, 'terms', 1735754400000000, 1735754400000000, 0);
