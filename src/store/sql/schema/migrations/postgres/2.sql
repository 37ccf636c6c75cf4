-- Taskwheel's schema for PostgreSQL, from version 1 to version 2. It only adds, so version 1's release runs on it.

-- A lease records the schema version of its consumer's release. The default marks 0.1.0.
ALTER TABLE taskwheel_leases ADD COLUMN IF NOT EXISTS schema_version INTEGER DEFAULT 1;

-- A task whose write the database refused, and that could not be failed either.
CREATE TABLE IF NOT EXISTS taskwheel_set_aside (
    task_id  BIGINT PRIMARY KEY,
    reason   TEXT NOT NULL,
    tried_at TIMESTAMPTZ NOT NULL
);

ALTER TABLE taskwheel_tasks ADD COLUMN IF NOT EXISTS continue_on_failure BOOLEAN;

-- When many nudges wait, a consumer takes those that are due for its own kinds first.
ALTER TABLE taskwheel_nudges ADD COLUMN IF NOT EXISTS kind TEXT COLLATE "C", ADD COLUMN IF NOT EXISTS due_at TIMESTAMPTZ;

CREATE INDEX IF NOT EXISTS taskwheel_nudges_kind ON taskwheel_nudges (kind, due_at);

-- A task that plain SQL inserts with a serial key joins the end of its line. The nudge is only a hint,
-- so a role that may insert nothing but tasks leaves none.
CREATE OR REPLACE FUNCTION taskwheel_join_line() RETURNS TRIGGER LANGUAGE plpgsql
AS $$ DECLARE nudges TEXT := quote_ident(TG_TABLE_SCHEMA) || '.taskwheel_nudges'; BEGIN
    NEW.blocked := 1;
    IF has_table_privilege(nudges, 'INSERT') THEN
        EXECUTE 'INSERT INTO ' || nudges || ' (serial_key, kind, due_at) VALUES ($1, $2, $3)'
            USING NEW.serial_key, NEW.kind, NEW.run_at;
    END IF;
    RETURN NEW;
END $$;

DROP TRIGGER IF EXISTS taskwheel_join_line ON taskwheel_tasks;
CREATE TRIGGER taskwheel_join_line BEFORE INSERT ON taskwheel_tasks FOR EACH ROW
    WHEN (NEW.serial_key IS NOT NULL AND NEW.blocked = 0 AND NEW.status = 'pending')
    EXECUTE FUNCTION taskwheel_join_line();

-- What the code last declared of a schedule, as JSON. A field that differs from it is an operator's.
ALTER TABLE taskwheel_schedules ADD COLUMN IF NOT EXISTS declaration TEXT;

-- A schedule's calendar, and its number of shards. A time is text, so that one with no zone is in the schedule's.
ALTER TABLE taskwheel_schedules
    ADD COLUMN IF NOT EXISTS starts_at TEXT,
    ADD COLUMN IF NOT EXISTS ends_at TEXT,
    ADD COLUMN IF NOT EXISTS exclusions TEXT,
    ADD COLUMN IF NOT EXISTS jitter TEXT,
    ADD COLUMN IF NOT EXISTS shards INTEGER;

-- The limits that the code last declared, as JSON. A limit that differs from them is an operator's.
ALTER TABLE taskwheel_kinds ADD COLUMN IF NOT EXISTS declared_limits TEXT;

-- A cursor also keeps its previous terms, why its latest fire was refused, and the latest edit of its schedule's timing.
ALTER TABLE taskwheel_cursors
    ADD COLUMN IF NOT EXISTS earlier_terms TEXT,
    ADD COLUMN IF NOT EXISTS refusal TEXT,
    ADD COLUMN IF NOT EXISTS edit_timing TEXT,
    ADD COLUMN IF NOT EXISTS edit_at TIMESTAMPTZ,
    ADD COLUMN IF NOT EXISTS edit_not_before TIMESTAMPTZ;

-- A scheduler that is running, or the last to have read its source. The profile is JSON.
CREATE TABLE IF NOT EXISTS taskwheel_schedulers (
    id         BIGINT PRIMARY KEY,
    seen_at    TIMESTAMPTZ NOT NULL,
    expires_at TIMESTAMPTZ NOT NULL,
    profile    TEXT NOT NULL
);

-- A task's key policy: its word, its key, and a debounce's longest wait or a throttle's period.
ALTER TABLE taskwheel_tasks
    ADD COLUMN IF NOT EXISTS policy TEXT COLLATE "C",
    ADD COLUMN IF NOT EXISTS policy_key TEXT COLLATE "C",
    ADD COLUMN IF NOT EXISTS policy_micros BIGINT;

-- A row for each task with a key policy. That of a key's latest task has 0 in `former_id`, and is the key's lock.
CREATE TABLE IF NOT EXISTS taskwheel_keys (
    task_key    TEXT COLLATE "C" NOT NULL,
    kind        TEXT COLLATE "C" NOT NULL,
    former_id   BIGINT NOT NULL,
    task_id     BIGINT,
    previous_id BIGINT,
    PRIMARY KEY (task_key, kind, former_id)
);

CREATE INDEX IF NOT EXISTS taskwheel_keys_task ON taskwheel_keys (task_id) WHERE task_id IS NOT NULL;

-- `hook` is the task that this one's failure added, and `hook_for` leads back from it.
ALTER TABLE taskwheel_tasks
    ADD COLUMN IF NOT EXISTS expires_at TIMESTAMPTZ,
    ADD COLUMN IF NOT EXISTS failure_cause TEXT,
    ADD COLUMN IF NOT EXISTS hook BIGINT,
    ADD COLUMN IF NOT EXISTS hook_for BIGINT;

ALTER TABLE taskwheel_kinds ADD COLUMN IF NOT EXISTS failure_hook TEXT;

CREATE INDEX IF NOT EXISTS taskwheel_tasks_expiry ON taskwheel_tasks (expires_at) WHERE expires_at IS NOT NULL;

CREATE OR REPLACE FUNCTION taskwheel_first_expiry() RETURNS TIMESTAMPTZ
    LANGUAGE sql STABLE
    SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
AS $$ SELECT MIN(expires_at) FROM taskwheel_tasks $$;

-- The progress of each lease's running tasks. A row counts only while its token owns the task.
CREATE TABLE IF NOT EXISTS taskwheel_progress (
    lease   BIGINT NOT NULL,
    task_id BIGINT NOT NULL,
    token   BIGINT NOT NULL,
    done    BIGINT NOT NULL,
    total   BIGINT NOT NULL,
    PRIMARY KEY (lease, task_id)
);

-- The ids of one insert of tasks that had finished earlier, and when they had.
CREATE TABLE IF NOT EXISTS taskwheel_imports (
    last_id   BIGINT NOT NULL PRIMARY KEY,
    first_id  BIGINT NOT NULL,
    earliest  TIMESTAMPTZ NOT NULL,
    latest    TIMESTAMPTZ NOT NULL,
    stored_at TIMESTAMPTZ NOT NULL
);

-- The successes of a kind that finished before `done_before` have no payload, until there are more `imports`.
CREATE TABLE IF NOT EXISTS taskwheel_emptied (
    kind        TEXT COLLATE "C" NOT NULL,
    keyed       BIGINT NOT NULL,
    done_before TIMESTAMPTZ NOT NULL,
    imports     BIGINT NOT NULL,
    PRIMARY KEY (kind, keyed)
);

-- A task's place in a workflow. `workflow` is JSON, and holds what the task waits for.
ALTER TABLE taskwheel_tasks
    ADD COLUMN IF NOT EXISTS parent_id BIGINT,
    ADD COLUMN IF NOT EXISTS parked_at TIMESTAMPTZ,
    ADD COLUMN IF NOT EXISTS has_steps BOOLEAN,
    ADD COLUMN IF NOT EXISTS has_dependents BOOLEAN,
    ADD COLUMN IF NOT EXISTS workflow TEXT;

-- A step, a sleep, a signal or the children of a task. Its value is JSON.
CREATE TABLE IF NOT EXISTS taskwheel_steps (
    task_id     BIGINT NOT NULL,
    name        TEXT COLLATE "C" NOT NULL,
    step_kind   TEXT COLLATE "C" NOT NULL,
    started_at  TIMESTAMPTZ NOT NULL,
    finished_at TIMESTAMPTZ,
    step_value  TEXT,
    PRIMARY KEY (task_id, name, step_kind)
);

-- A task that runs after a target.
CREATE TABLE IF NOT EXISTS taskwheel_dependencies (
    task_id   BIGINT NOT NULL,
    target_id BIGINT NOT NULL,
    PRIMARY KEY (task_id, target_id)
);

CREATE INDEX IF NOT EXISTS taskwheel_dependencies_target ON taskwheel_dependencies (target_id);

-- A task, or its dependents, whose wait may be over.
CREATE TABLE IF NOT EXISTS taskwheel_reviews (
    id            BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    task_id       BIGINT NOT NULL,
    of_dependents BOOLEAN NOT NULL,
    postponed     INTEGER NOT NULL
);

-- A task that waits for other tasks. It is reviewed now and then, in case one of them has ended by plain SQL.
CREATE TABLE IF NOT EXISTS taskwheel_waiters (
    task_id BIGINT NOT NULL PRIMARY KEY
);

-- While a task with a partition is pending, its true time is in `queue_run_at`, and its `run_at` is in the year 9999.
ALTER TABLE taskwheel_tasks
    ADD COLUMN IF NOT EXISTS partition_key VARCHAR(128) COLLATE "C",
    ADD COLUMN IF NOT EXISTS queue_state SMALLINT,
    ADD COLUMN IF NOT EXISTS queue_rank INTEGER,
    ADD COLUMN IF NOT EXISTS queue_run_at TIMESTAMPTZ;

CREATE INDEX IF NOT EXISTS taskwheel_tasks_queue
    ON taskwheel_tasks (queue_state, kind, partition_key, (blocked + 0), queue_rank, queue_run_at, id)
    WHERE queue_state IS NOT NULL;

ALTER TABLE taskwheel_kinds
    ADD COLUMN IF NOT EXISTS has_partitions BOOLEAN,
    ADD COLUMN IF NOT EXISTS partition_concurrency INTEGER,
    ADD COLUMN IF NOT EXISTS partition_rate_count INTEGER,
    ADD COLUMN IF NOT EXISTS partition_rate_period_micros BIGINT;

-- A partition that has work, a pause or limits of its own. Each kind's are a queue, by `next_turn`.
CREATE TABLE IF NOT EXISTS taskwheel_partitions (
    kind               TEXT COLLATE "C" NOT NULL,
    partition_key      TEXT COLLATE "C" NOT NULL,
    paused             BOOLEAN NOT NULL DEFAULT FALSE,
    has_limits         BOOLEAN NOT NULL DEFAULT FALSE,
    concurrency        INTEGER,
    rate_count         INTEGER,
    rate_period_micros BIGINT,
    paced_until        TIMESTAMPTZ,
    next_turn          TIMESTAMPTZ,
    is_held            BOOLEAN NOT NULL DEFAULT FALSE,
    PRIMARY KEY (kind, partition_key)
);

CREATE INDEX IF NOT EXISTS taskwheel_partitions_turn ON taskwheel_partitions (kind, next_turn) WHERE next_turn IS NOT NULL;

CREATE INDEX IF NOT EXISTS taskwheel_partitions_held ON taskwheel_partitions (kind, is_held) WHERE is_held > FALSE;

-- A partition that has a task due at `due_at`, or else one task fewer running.
CREATE TABLE IF NOT EXISTS taskwheel_arrivals (
    id            BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    kind          TEXT COLLATE "C" NOT NULL,
    partition_key TEXT COLLATE "C" NOT NULL,
    due_at        TIMESTAMPTZ
);

CREATE INDEX IF NOT EXISTS taskwheel_arrivals_kind ON taskwheel_arrivals (kind, (id + 0));

INSERT INTO taskwheel_migrations (version, usable_from) VALUES (2, 1) ON CONFLICT DO NOTHING;
