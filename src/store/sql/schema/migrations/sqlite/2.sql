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
