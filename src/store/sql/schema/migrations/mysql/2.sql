-- Taskwheel's schema for MySQL and MariaDB, from version 1 to version 2. It only adds, so version 1's release runs on it.

-- A lease records the schema version of its consumer's release. The default marks 0.1.0.
-- Done if: SHOW COLUMNS FROM taskwheel_leases LIKE 'schema_version'
ALTER TABLE taskwheel_leases ADD COLUMN schema_version INTEGER DEFAULT 1;

-- A task's new columns:
--   `policy…`   Its key policy's word and key, and a debounce's longest wait or a throttle's period.
--   `hook`      The task that its failure added. `hook_for` leads back from that one.
--   `workflow`  What it waits for, as JSON.
--   `queue_…`   Its place in its partition. While it is pending, its true time is in `queue_run_at`,
--               and its `run_at` is in the year 9999.
-- `completing_session` is the connection that called `complete_in`, which recovery ends if it stalls.
-- Done if: SHOW COLUMNS FROM taskwheel_tasks LIKE 'continue_on_failure'
ALTER TABLE taskwheel_tasks
    ADD COLUMN continue_on_failure BOOLEAN,
    ADD COLUMN completing_session BIGINT,
    ADD COLUMN policy VARCHAR(16),
    ADD COLUMN policy_key VARCHAR(512),
    ADD COLUMN policy_micros BIGINT,
    ADD COLUMN expires_at DATETIME(6),
    ADD COLUMN failure_cause VARCHAR(32),
    ADD COLUMN hook BIGINT,
    ADD COLUMN hook_for BIGINT,
    ADD COLUMN parent_id BIGINT,
    ADD COLUMN parked_at DATETIME(6),
    ADD COLUMN has_steps BOOLEAN,
    ADD COLUMN has_dependents BOOLEAN,
    ADD COLUMN workflow MEDIUMTEXT,
    ADD COLUMN partition_key VARCHAR(128),
    ADD COLUMN queue_state TINYINT,
    ADD COLUMN queue_rank INTEGER,
    ADD COLUMN queue_run_at DATETIME(6);

-- A task that plain SQL inserts with a serial key joins the end of its line. The 2 says that it has no nudge yet.
ALTER TABLE taskwheel_tasks ALTER COLUMN blocked SET DEFAULT (IF(serial_key IS NULL OR finished_at IS NOT NULL, 0, 2));

-- Every task has an entry in every index, so expiries and the partitions' queues share two that were there already.
-- No task that a schedule fired has a partition.
-- Done if: SHOW INDEX FROM taskwheel_tasks WHERE Column_name = 'queue_state'
ALTER TABLE taskwheel_tasks
    DROP INDEX taskwheel_tasks_cancelled,
    ADD INDEX taskwheel_tasks_cancelled (cancel_requested, expires_at),
    DROP INDEX taskwheel_tasks_live,
    ADD INDEX taskwheel_tasks_live (live_schedule, queue_state, kind, partition_key, blocked, queue_rank, queue_run_at);

-- InnoDB writes more slowly to a table that has gained columns, until it is rebuilt. That is free while it is empty.
SET @taskwheel_sql = IF(EXISTS (SELECT 1 FROM taskwheel_tasks), 'DO 0', 'ALTER TABLE taskwheel_tasks FORCE');
PREPARE taskwheel_statement FROM @taskwheel_sql;
EXECUTE taskwheel_statement;
DEALLOCATE PREPARE taskwheel_statement;

-- When many nudges wait, a consumer takes those that are due for its own kinds first.
-- Done if: SHOW COLUMNS FROM taskwheel_nudges LIKE 'kind'
ALTER TABLE taskwheel_nudges ADD COLUMN kind VARCHAR(128), ADD COLUMN due_at DATETIME(6);

-- Done if: SHOW INDEX FROM taskwheel_nudges WHERE Key_name = 'taskwheel_nudges_kind'
CREATE INDEX taskwheel_nudges_kind ON taskwheel_nudges (kind, due_at);

-- `declared_limits` are those that the code last declared, as JSON. A limit that differs from them is an operator's.
-- Done if: SHOW COLUMNS FROM taskwheel_kinds LIKE 'declared_limits'
ALTER TABLE taskwheel_kinds
    ADD COLUMN declared_limits TEXT,
    ADD COLUMN failure_hook VARCHAR(128),
    ADD COLUMN has_partitions BOOLEAN,
    ADD COLUMN partition_concurrency INTEGER,
    ADD COLUMN partition_rate_count INTEGER,
    ADD COLUMN partition_rate_period_micros BIGINT;

-- `declaration` is what the code last declared of a schedule, as JSON. A field that differs from it is an operator's.
-- The times of its calendar are text, so that one with no zone is in the schedule's.
-- Done if: SHOW COLUMNS FROM taskwheel_schedules LIKE 'declaration'
ALTER TABLE taskwheel_schedules
    ADD COLUMN declaration LONGTEXT,
    ADD COLUMN starts_at TEXT,
    ADD COLUMN ends_at TEXT,
    ADD COLUMN exclusions TEXT,
    ADD COLUMN jitter TEXT,
    ADD COLUMN shards INTEGER;

-- A cursor also keeps its previous terms, why its latest fire was refused, and the latest edit of its schedule's timing.
-- Done if: SHOW COLUMNS FROM taskwheel_cursors LIKE 'earlier_terms'
ALTER TABLE taskwheel_cursors
    ADD COLUMN earlier_terms TEXT,
    ADD COLUMN refusal TEXT,
    ADD COLUMN edit_timing TEXT,
    ADD COLUMN edit_at DATETIME(6),
    ADD COLUMN edit_not_before DATETIME(6);

-- A scheduler that is running, or the last to have read its source. The profile is JSON.
CREATE TABLE IF NOT EXISTS taskwheel_schedulers (
    id         BIGINT NOT NULL PRIMARY KEY,
    seen_at    DATETIME(6) NOT NULL,
    expires_at DATETIME(6) NOT NULL,
    profile    LONGTEXT NOT NULL
) ENGINE = InnoDB CHARACTER SET utf8mb4;

-- A task whose write the database refused, and that could not be failed either.
CREATE TABLE IF NOT EXISTS taskwheel_set_aside (
    task_id  BIGINT NOT NULL PRIMARY KEY,
    reason   TEXT NOT NULL,
    tried_at DATETIME(6) NOT NULL
) ENGINE = InnoDB CHARACTER SET utf8mb4;

-- A row for each task with a key policy. That of a key's latest task has 0 in `former_id`, and is the key's lock.
CREATE TABLE IF NOT EXISTS taskwheel_keys (
    task_key    VARCHAR(512) NOT NULL,
    kind        VARCHAR(128) NOT NULL,
    former_id   BIGINT NOT NULL,
    task_id     BIGINT,
    previous_id BIGINT,
    PRIMARY KEY (task_key, kind, former_id),
    KEY taskwheel_keys_task (task_id)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARACTER SET utf8mb4
  /*!80017 COLLATE utf8mb4_0900_bin */ /*M! COLLATE utf8mb4_nopad_bin */;

-- The ids of one insert of tasks that had finished earlier, and when they had.
CREATE TABLE IF NOT EXISTS taskwheel_imports (
    last_id   BIGINT NOT NULL PRIMARY KEY,
    first_id  BIGINT NOT NULL,
    earliest  DATETIME(6) NOT NULL,
    latest    DATETIME(6) NOT NULL,
    stored_at DATETIME(6) NOT NULL
) ENGINE = InnoDB;

-- The successes of a kind that finished before `done_before` have no payload, until there are more `imports`.
CREATE TABLE IF NOT EXISTS taskwheel_emptied (
    kind        VARCHAR(128) NOT NULL,
    keyed       BIGINT NOT NULL,
    done_before DATETIME(6) NOT NULL,
    imports     BIGINT NOT NULL,
    PRIMARY KEY (kind, keyed)
) ENGINE = InnoDB CHARACTER SET utf8mb4
  /*!80017 COLLATE utf8mb4_0900_bin */ /*M! COLLATE utf8mb4_nopad_bin */;

-- A step, a sleep, a signal or the children of a task. Its value is JSON.
CREATE TABLE IF NOT EXISTS taskwheel_steps (
    task_id     BIGINT NOT NULL,
    name        VARCHAR(128) NOT NULL,
    step_kind   VARCHAR(16) NOT NULL,
    started_at  DATETIME(6) NOT NULL,
    finished_at DATETIME(6),
    step_value  MEDIUMTEXT,
    PRIMARY KEY (task_id, name, step_kind)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARACTER SET utf8mb4
  /*!80017 COLLATE utf8mb4_0900_bin */ /*M! COLLATE utf8mb4_nopad_bin */;

-- A task that runs after a target.
CREATE TABLE IF NOT EXISTS taskwheel_dependencies (
    task_id   BIGINT NOT NULL,
    target_id BIGINT NOT NULL,
    PRIMARY KEY (task_id, target_id),
    KEY taskwheel_dependencies_target (target_id)
) ENGINE = InnoDB;

-- A task, or its dependents, whose wait may be over.
CREATE TABLE IF NOT EXISTS taskwheel_reviews (
    id            BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
    task_id       BIGINT NOT NULL,
    of_dependents BOOLEAN NOT NULL,
    postponed     INTEGER NOT NULL
) ENGINE = InnoDB;

-- A task that waits for other tasks. It is reviewed now and then, in case one of them has ended by plain SQL.
CREATE TABLE IF NOT EXISTS taskwheel_waiters (
    task_id BIGINT NOT NULL PRIMARY KEY
) ENGINE = InnoDB;

-- A partition that has work, a pause or limits of its own. Each kind's are a queue, by `next_turn`.
CREATE TABLE IF NOT EXISTS taskwheel_partitions (
    kind               VARCHAR(128) NOT NULL,
    partition_key      VARCHAR(128) NOT NULL,
    paused             BOOLEAN NOT NULL DEFAULT FALSE,
    has_limits         BOOLEAN NOT NULL DEFAULT FALSE,
    concurrency        INTEGER,
    rate_count         INTEGER,
    rate_period_micros BIGINT,
    paced_until        DATETIME(6),
    next_turn          DATETIME(6),
    is_held            BOOLEAN NOT NULL DEFAULT FALSE,
    PRIMARY KEY (kind, partition_key),
    KEY taskwheel_partitions_turn (kind, next_turn),
    KEY taskwheel_partitions_held (kind, is_held)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARACTER SET utf8mb4
  /*!80017 COLLATE utf8mb4_0900_bin */ /*M! COLLATE utf8mb4_nopad_bin */;

-- A partition that has a task due at `due_at`, or else one task fewer running.
CREATE TABLE IF NOT EXISTS taskwheel_arrivals (
    id            BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
    kind          VARCHAR(128) NOT NULL,
    partition_key VARCHAR(128) NOT NULL,
    due_at        DATETIME(6),
    KEY taskwheel_arrivals_kind (kind)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARACTER SET utf8mb4
  /*!80017 COLLATE utf8mb4_0900_bin */ /*M! COLLATE utf8mb4_nopad_bin */;

-- The progress of each lease's running tasks. A row counts only while its token owns the task.
CREATE TABLE IF NOT EXISTS taskwheel_progress (
    lease   BIGINT NOT NULL,
    task_id BIGINT NOT NULL,
    token   BIGINT NOT NULL,
    done    BIGINT NOT NULL,
    total   BIGINT NOT NULL,
    PRIMARY KEY (lease, task_id)
) ENGINE = InnoDB;

INSERT INTO taskwheel_migrations (version, usable_from) VALUES (2, 1) ON DUPLICATE KEY UPDATE version = version;
