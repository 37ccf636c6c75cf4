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

-- Taskwheel's schema for SQLite, from version 1 to version 2. It only adds, so version 1's release runs on it.

-- A lease records the schema version of its consumer's release. The default marks 0.1.0.
-- Done if: SELECT 1 FROM pragma_table_info('taskwheel_leases') WHERE name = 'schema_version'
ALTER TABLE taskwheel_leases ADD COLUMN schema_version INTEGER DEFAULT 1;

-- A task's new columns:
--   `policy…`   Its key policy's word and key, and a debounce's longest wait or a throttle's period.
--   `hook`      The task that its failure added. `hook_for` leads back from that one.
--   `workflow`  What it waits for, as JSON.
--   `queue_…`   Its place in its partition. While it is pending, its true time is in `queue_run_at`,
--               and its `run_at` is in the year 9999.
-- Done if: SELECT 1 FROM pragma_table_info('taskwheel_tasks') WHERE name = 'continue_on_failure'
ALTER TABLE taskwheel_tasks ADD COLUMN continue_on_failure INTEGER;

-- Done if: SELECT 1 FROM pragma_table_info('taskwheel_tasks') WHERE name = 'policy'
ALTER TABLE taskwheel_tasks ADD COLUMN policy TEXT;

-- Done if: SELECT 1 FROM pragma_table_info('taskwheel_tasks') WHERE name = 'policy_key'
ALTER TABLE taskwheel_tasks ADD COLUMN policy_key TEXT;

-- Done if: SELECT 1 FROM pragma_table_info('taskwheel_tasks') WHERE name = 'policy_micros'
ALTER TABLE taskwheel_tasks ADD COLUMN policy_micros INTEGER;

-- Done if: SELECT 1 FROM pragma_table_info('taskwheel_tasks') WHERE name = 'expires_at'
ALTER TABLE taskwheel_tasks ADD COLUMN expires_at INTEGER;

-- Done if: SELECT 1 FROM pragma_table_info('taskwheel_tasks') WHERE name = 'failure_cause'
ALTER TABLE taskwheel_tasks ADD COLUMN failure_cause TEXT;

-- Done if: SELECT 1 FROM pragma_table_info('taskwheel_tasks') WHERE name = 'hook'
ALTER TABLE taskwheel_tasks ADD COLUMN hook INTEGER;

-- Done if: SELECT 1 FROM pragma_table_info('taskwheel_tasks') WHERE name = 'hook_for'
ALTER TABLE taskwheel_tasks ADD COLUMN hook_for INTEGER;

-- Done if: SELECT 1 FROM pragma_table_info('taskwheel_tasks') WHERE name = 'workflow'
ALTER TABLE taskwheel_tasks ADD COLUMN workflow TEXT;

-- Done if: SELECT 1 FROM pragma_table_info('taskwheel_tasks') WHERE name = 'parent_id'
ALTER TABLE taskwheel_tasks ADD COLUMN parent_id INTEGER;

-- Done if: SELECT 1 FROM pragma_table_info('taskwheel_tasks') WHERE name = 'parked_at'
ALTER TABLE taskwheel_tasks ADD COLUMN parked_at INTEGER;

-- Done if: SELECT 1 FROM pragma_table_info('taskwheel_tasks') WHERE name = 'has_steps'
ALTER TABLE taskwheel_tasks ADD COLUMN has_steps INTEGER;

-- Done if: SELECT 1 FROM pragma_table_info('taskwheel_tasks') WHERE name = 'has_dependents'
ALTER TABLE taskwheel_tasks ADD COLUMN has_dependents INTEGER;

-- Done if: SELECT 1 FROM pragma_table_info('taskwheel_tasks') WHERE name = 'partition_key'
ALTER TABLE taskwheel_tasks ADD COLUMN partition_key TEXT;

-- Done if: SELECT 1 FROM pragma_table_info('taskwheel_tasks') WHERE name = 'queue_state'
ALTER TABLE taskwheel_tasks ADD COLUMN queue_state INTEGER;

-- Done if: SELECT 1 FROM pragma_table_info('taskwheel_tasks') WHERE name = 'queue_rank'
ALTER TABLE taskwheel_tasks ADD COLUMN queue_rank INTEGER;

-- Done if: SELECT 1 FROM pragma_table_info('taskwheel_tasks') WHERE name = 'queue_run_at'
ALTER TABLE taskwheel_tasks ADD COLUMN queue_run_at INTEGER;

CREATE INDEX IF NOT EXISTS taskwheel_tasks_expiry ON taskwheel_tasks (expires_at) WHERE expires_at IS NOT NULL;

CREATE INDEX IF NOT EXISTS taskwheel_tasks_queue
    ON taskwheel_tasks (queue_state, kind, partition_key, (blocked + 0), queue_rank, queue_run_at)
    WHERE queue_state IS NOT NULL;

-- When many nudges wait, a consumer takes those that are due for its own kinds first.
-- Done if: SELECT 1 FROM pragma_table_info('taskwheel_nudges') WHERE name = 'kind'
ALTER TABLE taskwheel_nudges ADD COLUMN kind TEXT;

-- Done if: SELECT 1 FROM pragma_table_info('taskwheel_nudges') WHERE name = 'due_at'
ALTER TABLE taskwheel_nudges ADD COLUMN due_at INTEGER;

CREATE INDEX IF NOT EXISTS taskwheel_nudges_kind ON taskwheel_nudges (kind, due_at);

-- A task that plain SQL inserts with a serial key joins the end of its line.
CREATE TRIGGER IF NOT EXISTS taskwheel_join_line AFTER INSERT ON taskwheel_tasks
    WHEN NEW.serial_key IS NOT NULL AND NEW.blocked = 0 AND NEW.status = 'pending'
BEGIN
    UPDATE taskwheel_tasks SET blocked = 1 WHERE id = NEW.id;
    INSERT INTO taskwheel_nudges (serial_key, kind, due_at) VALUES (NEW.serial_key, NEW.kind, NEW.run_at);
END;

-- The trigger above acts only after the insert, which a unique index would refuse. With one writer,
-- no two transactions can pick different heads, so the index need not be unique.
-- Done if: SELECT 1 FROM pragma_index_list('taskwheel_tasks') WHERE name = 'taskwheel_tasks_head' AND NOT "unique"
DROP INDEX IF EXISTS taskwheel_tasks_head;
CREATE INDEX taskwheel_tasks_head ON taskwheel_tasks (serial_key)
    WHERE serial_key IS NOT NULL AND blocked = 0 AND finished_at IS NULL;

-- `declared_limits` are those that the code last declared, as JSON. A limit that differs from them is an operator's.
-- Done if: SELECT 1 FROM pragma_table_info('taskwheel_kinds') WHERE name = 'declared_limits'
ALTER TABLE taskwheel_kinds ADD COLUMN declared_limits TEXT;

-- Done if: SELECT 1 FROM pragma_table_info('taskwheel_kinds') WHERE name = 'failure_hook'
ALTER TABLE taskwheel_kinds ADD COLUMN failure_hook TEXT;

-- Done if: SELECT 1 FROM pragma_table_info('taskwheel_kinds') WHERE name = 'has_partitions'
ALTER TABLE taskwheel_kinds ADD COLUMN has_partitions INTEGER;

-- Done if: SELECT 1 FROM pragma_table_info('taskwheel_kinds') WHERE name = 'partition_concurrency'
ALTER TABLE taskwheel_kinds ADD COLUMN partition_concurrency INTEGER;

-- Done if: SELECT 1 FROM pragma_table_info('taskwheel_kinds') WHERE name = 'partition_rate_count'
ALTER TABLE taskwheel_kinds ADD COLUMN partition_rate_count INTEGER;

-- Done if: SELECT 1 FROM pragma_table_info('taskwheel_kinds') WHERE name = 'partition_rate_period_micros'
ALTER TABLE taskwheel_kinds ADD COLUMN partition_rate_period_micros INTEGER;

-- `declaration` is what the code last declared of a schedule, as JSON. A field that differs from it is an operator's.
-- The times of its calendar are text, so that one with no zone is in the schedule's.
-- Done if: SELECT 1 FROM pragma_table_info('taskwheel_schedules') WHERE name = 'declaration'
ALTER TABLE taskwheel_schedules ADD COLUMN declaration TEXT;

-- Done if: SELECT 1 FROM pragma_table_info('taskwheel_schedules') WHERE name = 'starts_at'
ALTER TABLE taskwheel_schedules ADD COLUMN starts_at TEXT;

-- Done if: SELECT 1 FROM pragma_table_info('taskwheel_schedules') WHERE name = 'ends_at'
ALTER TABLE taskwheel_schedules ADD COLUMN ends_at TEXT;

-- Done if: SELECT 1 FROM pragma_table_info('taskwheel_schedules') WHERE name = 'exclusions'
ALTER TABLE taskwheel_schedules ADD COLUMN exclusions TEXT;

-- Done if: SELECT 1 FROM pragma_table_info('taskwheel_schedules') WHERE name = 'jitter'
ALTER TABLE taskwheel_schedules ADD COLUMN jitter TEXT;

-- Done if: SELECT 1 FROM pragma_table_info('taskwheel_schedules') WHERE name = 'shards'
ALTER TABLE taskwheel_schedules ADD COLUMN shards INTEGER;

-- A cursor also keeps its previous terms, why its latest fire was refused, and the latest edit of its schedule's timing.
-- Done if: SELECT 1 FROM pragma_table_info('taskwheel_cursors') WHERE name = 'earlier_terms'
ALTER TABLE taskwheel_cursors ADD COLUMN earlier_terms TEXT;

-- Done if: SELECT 1 FROM pragma_table_info('taskwheel_cursors') WHERE name = 'refusal'
ALTER TABLE taskwheel_cursors ADD COLUMN refusal TEXT;

-- Done if: SELECT 1 FROM pragma_table_info('taskwheel_cursors') WHERE name = 'edit_timing'
ALTER TABLE taskwheel_cursors ADD COLUMN edit_timing TEXT;

-- Done if: SELECT 1 FROM pragma_table_info('taskwheel_cursors') WHERE name = 'edit_at'
ALTER TABLE taskwheel_cursors ADD COLUMN edit_at INTEGER;

-- Done if: SELECT 1 FROM pragma_table_info('taskwheel_cursors') WHERE name = 'edit_not_before'
ALTER TABLE taskwheel_cursors ADD COLUMN edit_not_before INTEGER;

-- A scheduler that is running, or the last to have read its source. The profile is JSON.
CREATE TABLE IF NOT EXISTS taskwheel_schedulers (
    id         INTEGER PRIMARY KEY,
    seen_at    INTEGER NOT NULL,
    expires_at INTEGER NOT NULL,
    profile    TEXT NOT NULL
) STRICT;

-- A task whose write the database refused, and that could not be failed either.
CREATE TABLE IF NOT EXISTS taskwheel_set_aside (
    task_id  INTEGER PRIMARY KEY,
    reason   TEXT NOT NULL,
    tried_at INTEGER NOT NULL
) STRICT;

-- A row for each task with a key policy. That of a key's latest task has 0 in `former_id`, and is the key's lock.
CREATE TABLE IF NOT EXISTS taskwheel_keys (
    task_key    TEXT NOT NULL,
    kind        TEXT NOT NULL,
    former_id   INTEGER NOT NULL,
    task_id     INTEGER,
    previous_id INTEGER,
    PRIMARY KEY (task_key, kind, former_id)
) STRICT, WITHOUT ROWID;

CREATE INDEX IF NOT EXISTS taskwheel_keys_task ON taskwheel_keys (task_id) WHERE task_id IS NOT NULL;

-- The progress of each lease's running tasks. A row counts only while its token owns the task.
CREATE TABLE IF NOT EXISTS taskwheel_progress (
    lease   INTEGER NOT NULL,
    task_id INTEGER NOT NULL,
    token   INTEGER NOT NULL,
    done    INTEGER NOT NULL,
    total   INTEGER NOT NULL,
    PRIMARY KEY (lease, task_id)
) STRICT;

-- The ids of one insert of tasks that had finished earlier, and when they had.
CREATE TABLE IF NOT EXISTS taskwheel_imports (
    last_id   INTEGER NOT NULL PRIMARY KEY,
    first_id  INTEGER NOT NULL,
    earliest  INTEGER NOT NULL,
    latest    INTEGER NOT NULL,
    stored_at INTEGER NOT NULL
) STRICT;

-- The successes of a kind that finished before `done_before` have no payload, until there are more `imports`.
CREATE TABLE IF NOT EXISTS taskwheel_emptied (
    kind        TEXT NOT NULL,
    keyed       INTEGER NOT NULL,
    done_before INTEGER NOT NULL,
    imports     INTEGER NOT NULL,
    PRIMARY KEY (kind, keyed)
) STRICT;

-- A step, a sleep, a signal or the children of a task. Its value is JSON.
CREATE TABLE IF NOT EXISTS taskwheel_steps (
    task_id     INTEGER NOT NULL,
    name        TEXT NOT NULL,
    step_kind   TEXT NOT NULL,
    started_at  INTEGER NOT NULL,
    finished_at INTEGER,
    step_value  TEXT,
    PRIMARY KEY (task_id, name, step_kind)
) STRICT;

-- A task that runs after a target.
CREATE TABLE IF NOT EXISTS taskwheel_dependencies (
    task_id   INTEGER NOT NULL,
    target_id INTEGER NOT NULL,
    PRIMARY KEY (task_id, target_id)
) STRICT, WITHOUT ROWID;

CREATE INDEX IF NOT EXISTS taskwheel_dependencies_target ON taskwheel_dependencies (target_id);

-- A task, or its dependents, whose wait may be over.
CREATE TABLE IF NOT EXISTS taskwheel_reviews (
    id            INTEGER PRIMARY KEY,
    task_id       INTEGER NOT NULL,
    of_dependents INTEGER NOT NULL,
    postponed     INTEGER NOT NULL
) STRICT;

-- A task that waits for other tasks. It is reviewed now and then, in case one of them has ended by plain SQL.
CREATE TABLE IF NOT EXISTS taskwheel_waiters (
    task_id INTEGER NOT NULL PRIMARY KEY
) STRICT;

-- A partition that has work, a pause or limits of its own. Each kind's are a queue, by `next_turn`.
CREATE TABLE IF NOT EXISTS taskwheel_partitions (
    kind               TEXT NOT NULL,
    partition_key      TEXT NOT NULL,
    paused             INTEGER NOT NULL DEFAULT 0,
    has_limits         INTEGER NOT NULL DEFAULT 0,
    concurrency        INTEGER,
    rate_count         INTEGER,
    rate_period_micros INTEGER,
    paced_until        INTEGER,
    next_turn          INTEGER,
    is_held            INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (kind, partition_key)
) STRICT;

CREATE INDEX IF NOT EXISTS taskwheel_partitions_turn ON taskwheel_partitions (kind, next_turn) WHERE next_turn IS NOT NULL;

CREATE INDEX IF NOT EXISTS taskwheel_partitions_held ON taskwheel_partitions (kind, is_held) WHERE is_held > FALSE;

-- A partition that has a task due at `due_at`, or else one task fewer running.
CREATE TABLE IF NOT EXISTS taskwheel_arrivals (
    id            INTEGER PRIMARY KEY,
    kind          TEXT NOT NULL,
    partition_key TEXT NOT NULL,
    due_at        INTEGER
) STRICT;

CREATE INDEX IF NOT EXISTS taskwheel_arrivals_kind ON taskwheel_arrivals (kind);

INSERT OR IGNORE INTO taskwheel_migrations (version, usable_from) VALUES (2, 1);
-- The rows.
INSERT INTO taskwheel_arrivals (id, kind, partition_key, due_at) VALUES
    (1, 'mail', 'acme', 1735754400000000);
INSERT INTO taskwheel_partitions (kind, partition_key, paused, has_limits, concurrency, rate_count, rate_period_micros, paced_until, next_turn, is_held) VALUES
    ('mail', '', 0, 0, NULL, NULL, NULL, NULL, NULL, 0),
    ('mail', 'acme', 1, 1, 2, NULL, NULL, NULL, NULL, 0);
INSERT INTO taskwheel_waiters (task_id) VALUES
    (1),
    (5);
INSERT INTO taskwheel_dependencies (task_id, target_id) VALUES
    (5, 1);
INSERT INTO taskwheel_steps (task_id, name, step_kind, started_at, finished_at, step_value) VALUES
    (1, 'charge', 'step', 1798730492236013, 1798730492238064, '7'),
    (1, 'pack', 'children', 1798730492240707, NULL, '{"ids":[[2,1,2]],"succeeded":0,"failed":0,"cancelled":0,"cascade":null}'),
    (1, 'delivered', 'signal', 1798730492252338, 1798730492252339, '"Ada"');
INSERT INTO taskwheel_imports (last_id, first_id, earliest, latest, stored_at) VALUES
    (7, 7, 1735754400000000, 1735754400000000, 1798730492268399);
INSERT INTO taskwheel_keys (task_key, kind, former_id, task_id, previous_id) VALUES
    ('order', 'remind', 0, 6, NULL);
INSERT INTO taskwheel_cursors (name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before) VALUES
    ('invoices', 0, '', 0, NULL, 0, NULL, NULL, 'ON - - 0 2 1 * * calendar:e91b90d96d080ef1', 1798730492276539, 1798730492276539),
    ('nightly', 1, 'terms', 1735754400000000, 1735754400000000, 0, NULL, NULL, 'ON ASIA/SHANGHAI QUARTZ 0 0 2 * * ?', 1798730492331198, 1798730492331198);
INSERT INTO taskwheel_schedules (name, cron, dialect, timezone, enabled, kind, payload, max_attempts, group_name, description, overlap, misfire, declaration, starts_at, ends_at, exclusions, jitter, shards) VALUES
    ('invoices', '0 2 1 * *', NULL, NULL, 1, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{"cron":"0 2 1 * *","enabled":"true","ends_at":"9000-01-02T03:04:05.678901Z","except":"2030-01-01","jitter":"1m","shards":"16","starts_at":"2025-01-01T18:00:00Z"}', '2025-01-01T18:00:00Z', '9000-01-02T03:04:05.678901Z', '2030-01-01', '1m', 16),
    ('nightly', '0 0 2 * * ?', 'quartz', 'Asia/Shanghai', 1, 'report', '["Ada''s 账单 🎁","\u0000\"",18446744073709551615]', 3, 'finance', 'The day''s bills', 'queue', 'skip', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO taskwheel_kinds (kind, paused, limits_set, concurrency, rate_count, rate_period_micros, paced_until, declared_limits, failure_hook, has_partitions, partition_concurrency, partition_rate_count, partition_rate_period_micros) VALUES
    ('mail', 0, 0, NULL, NULL, NULL, NULL, NULL, 'alert', 1, NULL, NULL, NULL),
    ('report', 0, 1, 4, 9, 1000000, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO taskwheel_leases (id, host, consumer, kinds, renewed_at, expires_at, schema_version) VALUES
    (1376359659565647375, 'host', 'billing', '["bill"]', 1735754400000000, 1735754400000000, 2);
INSERT INTO taskwheel_nudges (id, serial_key, kind, due_at) VALUES
    (1, 'line', 'bill', 1798730492327918),
    (2, 'taskwheel:schedule:nightly', 'report', 0);
INSERT INTO taskwheel_tasks (id, kind, task_key, status, priority, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, token, lease, consumer, cancel_requested, serial_key, blocked, schedule_name, scheduled_for, last_error, failures, metadata, checkpoint, output, payload, continue_on_failure, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, workflow, parent_id, parked_at, has_steps, has_dependents, partition_key, queue_state, queue_rank, queue_run_at) VALUES
    (1, 'order', 'order', 'pending', 0, 253402300799000000, 1798730492221972, 1798730492233331, NULL, 0, NULL, 0, 4345294973898082137, NULL, 'vm:16484', 0, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'null', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{"waits":[{"kind":"children","name":"pack","since":"2026-12-31T15:21:32.243927Z","until":null}],"has_children":true}', NULL, 1798730492243927, 1, 1, NULL, NULL, NULL, NULL),
    (10, 'bill', 'cancelled', 'cancelled', 0, 1735754400000000, 1798730492308731, 1798730492310101, 1798730492311243, 0, NULL, 0, 8325708782446376998, NULL, 'billing', 0, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '["Ada''s 账单 🎁","\u0000\"",18446744073709551615]', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
    (11, 'bill', 'processing', 'processing', 0, 1735754400000000, 1798730492317756, 1798730492325661, NULL, 0, NULL, 0, 2452900402006293847, 1376359659565647375, 'billing', 0, 'line', 0, NULL, NULL, NULL, NULL, NULL, '50', NULL, '["Ada''s 账单 🎁","\u0000\"",18446744073709551615]', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
    (12, 'bill', 'blocked', 'pending', 0, 1735754400000000, 1798730492328021, NULL, NULL, 0, NULL, 0, NULL, NULL, NULL, 0, 'line', 1, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '["Ada''s 账单 🎁","\u0000\"",18446744073709551615]', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
    (13, 'bill', 'pending', 'pending', -7, 1735754400000000, 1798730492328021, NULL, NULL, 0, 3, 0, NULL, NULL, NULL, 0, NULL, 0, NULL, NULL, NULL, NULL, '{"trace":"abc"}', NULL, NULL, '["Ada''s 账单 🎁","\u0000\"",18446744073709551615]', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
    (14, 'bill', 'later', 'pending', 0, 221845489445678901, 1798730492328021, NULL, NULL, 0, NULL, 0, NULL, NULL, NULL, 0, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '["Ada''s 账单 🎁","\u0000\"",18446744073709551615]', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
    (15, 'report', NULL, 'pending', 0, 1735754400000000, 1798730492336783, NULL, NULL, 0, 3, 0, NULL, NULL, NULL, 0, 'taskwheel:schedule:nightly', 1, 'nightly', 1735754400000000, NULL, NULL, NULL, NULL, NULL, '["Ada''s 账单 🎁","\u0000\"",18446744073709551615]', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
    (2, 'pack', NULL, 'pending', 0, 1735754400000000, 1798730492240880, NULL, NULL, 0, NULL, 0, NULL, NULL, NULL, 0, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'null', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
    (3, 'pack', NULL, 'pending', 0, 1735754400000000, 1798730492240880, NULL, NULL, 0, NULL, 0, NULL, NULL, NULL, 0, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'null', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
    (4, 'mail', NULL, 'pending', 0, 253402300799000000, 1798730492268399, NULL, NULL, 0, NULL, 0, NULL, NULL, NULL, 0, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'null', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'acme', 0, 0, 1735754400000000),
    (5, 'mail', NULL, 'pending', 0, 253402300799000000, 1798730492268399, NULL, NULL, 0, NULL, 0, NULL, NULL, NULL, 0, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'null', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{"dependencies":{"after":[1],"after_finished":[],"met":[],"due":"2025-01-01T18:00:00Z"}}', NULL, 1798730492268399, NULL, NULL, 'acme', 1, 0, 253402300799000000),
    (6, 'remind', NULL, 'pending', 0, 221845489445678901, 1798730492268399, NULL, NULL, 0, NULL, 0, NULL, NULL, NULL, 0, 'taskwheel:key:04100a805eea319a9cd40ad9edc5e69d', 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'null', NULL, 'replace', 'order', NULL, 221845489445678901, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
    (7, 'reward', 'paid', 'succeeded', 0, 1735754400000000, 1735754400000000, NULL, 1735754400000000, 1, NULL, 0, NULL, NULL, NULL, 0, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'null', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
    (8, 'bill', 'succeeded', 'succeeded', 0, 1735754400000000, 1798730492281424, 1798730492298338, 1798730492299958, 1, NULL, 0, 3635717479767075647, NULL, 'billing', 0, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, '[1]', '["Ada''s 账单 🎁","\u0000\"",18446744073709551615]', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
    (9, 'bill', 'failed', 'failed', 0, 1735754400000000, 1798730492302293, 1798730492303520, 1798730492306684, 1, NULL, 0, 9115139581227435214, NULL, 'billing', 0, NULL, 0, NULL, NULL, 'the card was refused', '[{"number":1,"started_at":"2026-12-31T15:21:32.303520Z","finished_at":"2026-12-31T15:21:32.306684Z","consumer":"billing","error":"the card was refused"}]', NULL, NULL, NULL, '["Ada''s 账单 🎁","\u0000\"",18446744073709551615]', NULL, NULL, NULL, NULL, NULL, 'error', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
