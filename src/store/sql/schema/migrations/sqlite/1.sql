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
