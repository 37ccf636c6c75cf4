-- Taskwheel's schema for PostgreSQL, from version 1 to version 2. It only adds, so version 1's release runs on it.

-- A lease records the schema version of its consumer's release. The default marks 0.1.0.
ALTER TABLE taskwheel_leases ADD COLUMN IF NOT EXISTS schema_version INTEGER DEFAULT 1;

-- A task's new columns:
--   `policy…`   Its key policy's word and key, and a debounce's longest wait or a throttle's period.
--   `hook`      The task that its failure added. `hook_for` leads back from that one.
--   `workflow`  What it waits for, as JSON.
--   `queue_…`   Its place in its partition. While it is pending, its true time is in `queue_run_at`,
--               and its `run_at` is in the year 9999.
ALTER TABLE taskwheel_tasks
    ADD COLUMN IF NOT EXISTS continue_on_failure BOOLEAN,
    ADD COLUMN IF NOT EXISTS policy TEXT COLLATE "C",
    ADD COLUMN IF NOT EXISTS policy_key TEXT COLLATE "C",
    ADD COLUMN IF NOT EXISTS policy_micros BIGINT,
    ADD COLUMN IF NOT EXISTS expires_at TIMESTAMPTZ,
    ADD COLUMN IF NOT EXISTS failure_cause TEXT,
    ADD COLUMN IF NOT EXISTS hook BIGINT,
    ADD COLUMN IF NOT EXISTS hook_for BIGINT,
    ADD COLUMN IF NOT EXISTS parent_id BIGINT,
    ADD COLUMN IF NOT EXISTS parked_at TIMESTAMPTZ,
    ADD COLUMN IF NOT EXISTS has_steps BOOLEAN,
    ADD COLUMN IF NOT EXISTS has_dependents BOOLEAN,
    ADD COLUMN IF NOT EXISTS workflow TEXT,
    ADD COLUMN IF NOT EXISTS partition_key VARCHAR(128) COLLATE "C",
    ADD COLUMN IF NOT EXISTS queue_state SMALLINT,
    ADD COLUMN IF NOT EXISTS queue_rank INTEGER,
    ADD COLUMN IF NOT EXISTS queue_run_at TIMESTAMPTZ;

CREATE INDEX IF NOT EXISTS taskwheel_tasks_expiry ON taskwheel_tasks (expires_at) WHERE expires_at IS NOT NULL;

CREATE OR REPLACE FUNCTION taskwheel_first_expiry() RETURNS TIMESTAMPTZ
    LANGUAGE sql STABLE
    SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
AS $$ SELECT MIN(expires_at) FROM taskwheel_tasks $$;

CREATE INDEX IF NOT EXISTS taskwheel_tasks_queue
    ON taskwheel_tasks (queue_state, kind, partition_key, (blocked + 0), queue_rank, queue_run_at, id)
    WHERE queue_state IS NOT NULL;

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

-- `declared_limits` are those that the code last declared, as JSON. A limit that differs from them is an operator's.
ALTER TABLE taskwheel_kinds
    ADD COLUMN IF NOT EXISTS declared_limits TEXT,
    ADD COLUMN IF NOT EXISTS failure_hook TEXT,
    ADD COLUMN IF NOT EXISTS has_partitions BOOLEAN,
    ADD COLUMN IF NOT EXISTS partition_concurrency INTEGER,
    ADD COLUMN IF NOT EXISTS partition_rate_count INTEGER,
    ADD COLUMN IF NOT EXISTS partition_rate_period_micros BIGINT;

-- `declaration` is what the code last declared of a schedule, as JSON. A field that differs from it is an operator's.
-- The times of its calendar are text, so that one with no zone is in the schedule's.
ALTER TABLE taskwheel_schedules
    ADD COLUMN IF NOT EXISTS declaration TEXT,
    ADD COLUMN IF NOT EXISTS starts_at TEXT,
    ADD COLUMN IF NOT EXISTS ends_at TEXT,
    ADD COLUMN IF NOT EXISTS exclusions TEXT,
    ADD COLUMN IF NOT EXISTS jitter TEXT,
    ADD COLUMN IF NOT EXISTS shards INTEGER;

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

-- A task whose write the database refused, and that could not be failed either.
CREATE TABLE IF NOT EXISTS taskwheel_set_aside (
    task_id  BIGINT PRIMARY KEY,
    reason   TEXT NOT NULL,
    tried_at TIMESTAMPTZ NOT NULL
);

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
    -- With the kind first, the planner would look for a list of names among all the partitions of the kind.
    PRIMARY KEY (partition_key, kind)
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

-- Makes a whole claim of plain tasks, or else changes nothing and answers with no row. The answer has each task that
-- was taken, then a row with no id for the first task left at each priority, and at last a row of NULLs.
-- Every column has its table's name before it, so that one which a user has added can hide no variable.
CREATE OR REPLACE FUNCTION taskwheel_claim(
    kinds TEXT[], counts BIGINT[], room BIGINT, byte_room BIGINT, below_recoveries BIGINT, suspect_recoveries BIGINT,
    by_lease BIGINT, by_token BIGINT, by_consumer TEXT, not_after TIMESTAMPTZ, known_version BIGINT)
    RETURNS TABLE (
        lookup INTEGER, id BIGINT, priority SMALLINT, run_at TIMESTAMPTZ, created_at TIMESTAMPTZ, expires_at TIMESTAMPTZ,
        scheduled_for TIMESTAMPTZ, attempts INTEGER, max_attempts INTEGER, recoveries INTEGER, task_key TEXT,
        serial_key TEXT, partition_key TEXT, schedule_name TEXT, metadata TEXT, workflow TEXT, checkpoint TEXT, payload TEXT,
        is_awaited BOOLEAN)
    LANGUAGE plpgsql ROWS 10
    SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off SET jit = off
    SET plan_cache_mode = force_generic_plan SET lock_timeout = '1s'
AS $$ #variable_conflict use_variable
DECLARE
    started TIMESTAMPTZ := statement_timestamp();
    of_kind TEXT; wanted BIGINT; at_rank INTEGER; first_due TIMESTAMPTZ; locked RECORD;
    taken BIGINT[] := '{}'; places INTEGER[] := '{}'; ranks INTEGER[] := '{}'; firsts TIMESTAMPTZ[] := '{}';
BEGIN
    IF started > not_after OR current_setting('transaction_isolation') <> 'read committed'
        OR NOT EXISTS (SELECT FROM taskwheel_leases l WHERE l.id = by_lease AND l.expires_at > started)
        OR (SELECT MAX(COALESCE(m.usable_from, m.version)) FROM taskwheel_migrations m) > known_version
        OR COALESCE((SELECT MIN(n.id) FROM taskwheel_nudges n), (SELECT MIN(r.id) FROM taskwheel_reviews r),
            (SELECT MIN(s.task_id) FROM taskwheel_set_aside s)) IS NOT NULL
        OR EXISTS (SELECT FROM taskwheel_arrivals a WHERE a.kind = ANY (kinds))
        OR EXISTS (SELECT FROM taskwheel_kinds k WHERE k.kind = ANY (kinds)
            AND (k.paused OR k.has_partitions OR k.concurrency IS NOT NULL OR k.rate_count IS NOT NULL))
    THEN RETURN; END IF;
    FOR place IN 1 .. cardinality(kinds) LOOP
        of_kind := kinds[place]; wanted := LEAST(counts[place], room); at_rank := -32768;
        FOR looks IN 1 .. 17 LOOP
            SELECT 0 - t.priority, t.run_at INTO at_rank, first_due FROM taskwheel_tasks t
            WHERE t.status = 'pending' AND t.blocked = 0 AND t.kind = of_kind AND 0 - t.priority > at_rank
                AND t.recoveries < below_recoveries
            ORDER BY 0 - t.priority, t.run_at LIMIT 1;
            EXIT WHEN NOT FOUND;
            IF looks = 17 THEN RETURN; END IF;
            places := places || place; ranks := ranks || at_rank; firsts := firsts || first_due;
            CONTINUE WHEN first_due > started;
            -- Large claims that overlap spend their time on each other's rows, so the later one asks again.
            -- The lock is a new one each second, so that a frozen client cannot keep it.
            EXIT WHEN wanted = 0 OR (wanted > 16 AND NOT pg_try_advisory_xact_lock(
                hashtext('taskwheel_tasks'::REGCLASS::OID || ' ' || of_kind), hashtext(date_trunc('second', started AT TIME ZONE 'UTC')::TEXT)));
            SELECT array_agg(due.id) AS ids, COUNT(*) AS tasks, SUM(due.bytes) AS bytes, bool_or(due.is_special) AS has_special
            INTO locked FROM (
                SELECT t.id, octet_length(t.payload) + COALESCE(octet_length(t.checkpoint), 0) AS bytes,
                    t.recoveries >= suspect_recoveries OR t.partition_key <> '' AS is_special
                FROM taskwheel_tasks t
                WHERE t.status = 'pending' AND t.blocked = 0 AND t.kind = of_kind AND 0 - t.priority = at_rank
                    AND t.run_at BETWEEN first_due AND started AND t.recoveries < below_recoveries
                    AND (t.expires_at IS NULL OR t.expires_at > started)
                ORDER BY t.run_at, t.id LIMIT wanted FOR UPDATE SKIP LOCKED) due;
            IF locked.has_special OR locked.bytes > byte_room THEN RETURN; END IF;
            taken := taken || locked.ids; byte_room := byte_room - COALESCE(locked.bytes, 0);
            wanted := wanted - locked.tasks; room := room - locked.tasks;
        END LOOP;
    END LOOP;
    IF cardinality(taken) > 0 THEN
        PERFORM set_config('tcp_user_timeout', '10s', TRUE);
        RETURN QUERY UPDATE taskwheel_tasks t
        SET status = 'processing', token = by_token, lease = by_lease, consumer = by_consumer, started_at = started
        WHERE t.id = ANY (taken)
        RETURNING array_position(kinds, t.kind) - 1, t.id, t.priority, t.run_at, t.created_at, t.expires_at, t.scheduled_for,
            t.attempts, t.max_attempts, t.recoveries, t.task_key, t.serial_key, NULL::TEXT, t.schedule_name, t.metadata,
            t.workflow, t.checkpoint, t.payload, t.parent_id IS NOT NULL OR t.has_dependents IS TRUE;
        IF clock_timestamp() > not_after THEN RAISE 'the claim took so long that its consumer has given it up'; END IF;
    END IF;
    FOR lookup, run_at IN
        SELECT level.number - 1, head.run_at FROM unnest(places, ranks, firsts) level (number, rank, since), LATERAL (
            SELECT t.run_at FROM taskwheel_tasks t
            WHERE t.status = 'pending' AND t.blocked = 0 AND t.kind = kinds[level.number] AND 0 - t.priority = level.rank
                AND t.run_at >= level.since AND t.recoveries < below_recoveries
            ORDER BY t.run_at LIMIT 1) head
    LOOP RETURN NEXT; END LOOP;
    lookup := NULL; run_at := NULL;
    RETURN NEXT;
END $$;

-- Makes a success of each task that its token owns and that no other waits for, and answers with the other ids. The ids
-- come sorted. In a caller's transaction a lock on the token names the session, and the caller's lock timeout holds.
CREATE OR REPLACE FUNCTION taskwheel_succeed(ids BIGINT[], tokens BIGINT[], outputs TEXT[], is_callers BOOLEAN)
    RETURNS SETOF BIGINT LANGUAGE plpgsql ROWS 10
    SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off SET plan_cache_mode = force_generic_plan
AS $$ #variable_conflict use_variable
BEGIN
    IF NOT is_callers THEN
        IF current_setting('transaction_isolation') <> 'read committed' THEN RETURN QUERY SELECT unnest(ids); RETURN; END IF;
        PERFORM set_config('lock_timeout', '1s', TRUE);
    END IF;
    RETURN QUERY WITH done AS (
        UPDATE taskwheel_tasks
        SET status = 'succeeded', finished_at = statement_timestamp(), lease = NULL, cancel_requested = FALSE,
            expires_at = NULL, queue_state = NULL, attempts = LEAST(attempts, 2147483646) + 1,
            output = outputs[width_bucket(id, ids)]
        WHERE id = ANY (ids) AND token = tokens[width_bucket(id, ids)] AND status IS NOT DISTINCT FROM 'processing'
            AND serial_key IS NULL AND partition_key IS NULL AND parent_id IS NULL AND has_dependents IS NOT TRUE
        RETURNING id, CASE WHEN is_callers THEN pg_advisory_xact_lock_shared(token) END)
    SELECT unnest(ids) EXCEPT SELECT id FROM done;
END $$;

INSERT INTO taskwheel_migrations (version, usable_from) VALUES (2, 1) ON CONFLICT DO NOTHING;
