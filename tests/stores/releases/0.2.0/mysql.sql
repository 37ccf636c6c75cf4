-- Taskwheel's schema for MySQL and MariaDB, version 1. Times are in UTC. The two servers have
-- different names for the collation that compares text byte for byte, trailing spaces included.

CREATE TABLE IF NOT EXISTS taskwheel_tasks (
    id               BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
    kind             VARCHAR(128) NOT NULL,
    task_key         VARCHAR(512),
    status           ENUM('pending', 'processing', 'succeeded', 'failed', 'cancelled') NOT NULL DEFAULT 'pending',
    priority         SMALLINT NOT NULL DEFAULT 0,
    run_at           DATETIME(6) NOT NULL DEFAULT (UTC_TIMESTAMP(6)),
    created_at       DATETIME(6) NOT NULL DEFAULT (UTC_TIMESTAMP(6)),
    started_at       DATETIME(6),
    finished_at      DATETIME(6),
    attempts         INTEGER NOT NULL DEFAULT 0,
    max_attempts     INTEGER,
    recoveries       INTEGER NOT NULL DEFAULT 0,
    token            BIGINT,
    lease            BIGINT,
    consumer         VARCHAR(255),
    cancel_requested BOOLEAN NOT NULL DEFAULT FALSE,
    serial_key       VARCHAR(512),
    -- How many things it waits for. The only one so far is its turn in a serial key's line.
    blocked          SMALLINT NOT NULL DEFAULT 0,
    schedule_name    VARCHAR(128),
    scheduled_for    DATETIME(6),
    last_error       TEXT,
    -- These five are JSON, a type that differs between the two servers.
    failures         MEDIUMTEXT,
    metadata         MEDIUMTEXT,
    checkpoint       MEDIUMTEXT,
    output           MEDIUMTEXT,
    payload          LONGTEXT NOT NULL DEFAULT ('null'),
    -- Marks the rows of one INSERT, which cannot say itself which of them were new.
    batch            BIGINT,
    -- These stand in for partial indexes and indexes on expressions.
    bytes            INTEGER AS (LENGTH(payload) + COALESCE(LENGTH(checkpoint), 0)) STORED,
    claim_rank       INTEGER AS (0 - priority) STORED,
    keyed            BOOLEAN AS (task_key IS NOT NULL) STORED,
    final_status     VARCHAR(10) AS (IF(finished_at IS NULL, NULL, status)) STORED,
    live_schedule    VARCHAR(128) AS (IF(finished_at IS NULL, schedule_name, NULL)) STORED,
    line_key         VARCHAR(512) AS (IF(blocked > 0, serial_key, NULL)) STORED,
    head_key         VARCHAR(512) AS (IF(blocked = 0 AND finished_at IS NULL, serial_key, NULL)) STORED,
    -- The indexes and the serial keys go by either column, so an edit by hand must keep them in step.
    CONSTRAINT taskwheel_finished_at_matches_status
        CHECK ((finished_at IS NULL) = (status IN ('pending', 'processing'))),
    UNIQUE KEY taskwheel_tasks_key (kind, task_key),
    KEY taskwheel_tasks_status (status, kind, blocked, claim_rank, run_at, id),
    KEY taskwheel_tasks_cancelled (cancel_requested),
    KEY taskwheel_tasks_finished (kind, final_status, keyed, finished_at),
    KEY taskwheel_tasks_schedule (schedule_name, id),
    KEY taskwheel_tasks_live (live_schedule),
    KEY taskwheel_tasks_line (line_key, id),
    UNIQUE KEY taskwheel_tasks_head (head_key)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARACTER SET utf8mb4
  /*!80017 COLLATE utf8mb4_0900_bin */ /*M! COLLATE utf8mb4_nopad_bin */;

CREATE TABLE IF NOT EXISTS taskwheel_nudges (
    id         BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
    serial_key VARCHAR(512) NOT NULL
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARACTER SET utf8mb4
  /*!80017 COLLATE utf8mb4_0900_bin */ /*M! COLLATE utf8mb4_nopad_bin */;

CREATE TABLE IF NOT EXISTS taskwheel_leases (
    id         BIGINT NOT NULL PRIMARY KEY,
    host       VARCHAR(255) NOT NULL,
    consumer   VARCHAR(255) NOT NULL,
    kinds      MEDIUMTEXT,
    renewed_at DATETIME(6) NOT NULL,
    expires_at DATETIME(6) NOT NULL
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARACTER SET utf8mb4
  /*!80017 COLLATE utf8mb4_0900_bin */ /*M! COLLATE utf8mb4_nopad_bin */;

CREATE TABLE IF NOT EXISTS taskwheel_kinds (
    kind               VARCHAR(128) NOT NULL PRIMARY KEY,
    paused             BOOLEAN NOT NULL DEFAULT FALSE,
    -- Whether limits were ever set, after which declaring them from code changes nothing.
    limits_set         BOOLEAN NOT NULL DEFAULT FALSE,
    concurrency        INTEGER CHECK (concurrency > 0),
    rate_count         INTEGER CHECK (rate_count > 0),
    rate_period_micros BIGINT CHECK (rate_period_micros > 0),
    paced_until        DATETIME(6),
    CHECK ((rate_count IS NULL) = (rate_period_micros IS NULL))
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARACTER SET utf8mb4
  /*!80017 COLLATE utf8mb4_0900_bin */ /*M! COLLATE utf8mb4_nopad_bin */;

CREATE TABLE IF NOT EXISTS taskwheel_schedules (
    name         VARCHAR(128) NOT NULL PRIMARY KEY,
    cron         TEXT NOT NULL,
    dialect      TEXT,
    timezone     TEXT,
    enabled      BOOLEAN NOT NULL DEFAULT TRUE,
    kind         TEXT,
    payload      LONGTEXT,
    max_attempts INTEGER,
    group_name   TEXT,
    description  TEXT,
    overlap      TEXT,
    misfire      TEXT,
    -- Only ever compared with itself, so that a scheduler need not read every row at every poll.
    edited_at    DATETIME(6) NOT NULL DEFAULT CURRENT_TIMESTAMP(6) ON UPDATE CURRENT_TIMESTAMP(6)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARACTER SET utf8mb4
  /*!80017 COLLATE utf8mb4_0900_bin */ /*M! COLLATE utf8mb4_nopad_bin */;

CREATE TABLE IF NOT EXISTS taskwheel_cursors (
    name          VARCHAR(128) NOT NULL PRIMARY KEY,
    version       BIGINT NOT NULL,
    terms         TEXT NOT NULL,
    since         DATETIME(6) NOT NULL,
    fired_through DATETIME(6),
    skips         BIGINT NOT NULL
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARACTER SET utf8mb4
  /*!80017 COLLATE utf8mb4_0900_bin */ /*M! COLLATE utf8mb4_nopad_bin */;

CREATE TABLE IF NOT EXISTS taskwheel_migrations (
    version     INTEGER NOT NULL PRIMARY KEY,
    -- The oldest version whose release still works after this one; NULL for no older.
    usable_from INTEGER
) ENGINE = InnoDB;
INSERT INTO taskwheel_migrations (version) VALUES (1) ON DUPLICATE KEY UPDATE version = version;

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

-- The rest does nothing, unless the comments that name the tables' collation were stripped.
SET @taskwheel_collation = IF(VERSION() LIKE '%MariaDB%', 'utf8mb4_nopad_bin', 'utf8mb4_0900_bin');
SET @taskwheel_sql = IF(
    EXISTS (SELECT 1 FROM information_schema.columns WHERE table_schema = DATABASE() AND data_type = 'varchar' AND collation_name NOT IN ('utf8mb4_0900_bin', 'utf8mb4_nopad_bin') AND table_name = 'taskwheel_tasks'),
    CONCAT('ALTER TABLE taskwheel_tasks CONVERT TO CHARACTER SET utf8mb4 COLLATE ', @taskwheel_collation), 'DO 0');
PREPARE taskwheel_statement FROM @taskwheel_sql;
EXECUTE taskwheel_statement;
SET @taskwheel_sql = IF(
    EXISTS (SELECT 1 FROM information_schema.columns WHERE table_schema = DATABASE() AND data_type = 'varchar' AND collation_name NOT IN ('utf8mb4_0900_bin', 'utf8mb4_nopad_bin') AND table_name = 'taskwheel_nudges'),
    CONCAT('ALTER TABLE taskwheel_nudges CONVERT TO CHARACTER SET utf8mb4 COLLATE ', @taskwheel_collation), 'DO 0');
PREPARE taskwheel_statement FROM @taskwheel_sql;
EXECUTE taskwheel_statement;
SET @taskwheel_sql = IF(
    EXISTS (SELECT 1 FROM information_schema.columns WHERE table_schema = DATABASE() AND data_type = 'varchar' AND collation_name NOT IN ('utf8mb4_0900_bin', 'utf8mb4_nopad_bin') AND table_name = 'taskwheel_leases'),
    CONCAT('ALTER TABLE taskwheel_leases CONVERT TO CHARACTER SET utf8mb4 COLLATE ', @taskwheel_collation), 'DO 0');
PREPARE taskwheel_statement FROM @taskwheel_sql;
EXECUTE taskwheel_statement;
SET @taskwheel_sql = IF(
    EXISTS (SELECT 1 FROM information_schema.columns WHERE table_schema = DATABASE() AND data_type = 'varchar' AND collation_name NOT IN ('utf8mb4_0900_bin', 'utf8mb4_nopad_bin') AND table_name = 'taskwheel_kinds'),
    CONCAT('ALTER TABLE taskwheel_kinds CONVERT TO CHARACTER SET utf8mb4 COLLATE ', @taskwheel_collation), 'DO 0');
PREPARE taskwheel_statement FROM @taskwheel_sql;
EXECUTE taskwheel_statement;
SET @taskwheel_sql = IF(
    EXISTS (SELECT 1 FROM information_schema.columns WHERE table_schema = DATABASE() AND data_type = 'varchar' AND collation_name NOT IN ('utf8mb4_0900_bin', 'utf8mb4_nopad_bin') AND table_name = 'taskwheel_schedules'),
    CONCAT('ALTER TABLE taskwheel_schedules CONVERT TO CHARACTER SET utf8mb4 COLLATE ', @taskwheel_collation), 'DO 0');
PREPARE taskwheel_statement FROM @taskwheel_sql;
EXECUTE taskwheel_statement;
SET @taskwheel_sql = IF(
    EXISTS (SELECT 1 FROM information_schema.columns WHERE table_schema = DATABASE() AND data_type = 'varchar' AND collation_name NOT IN ('utf8mb4_0900_bin', 'utf8mb4_nopad_bin') AND table_name = 'taskwheel_cursors'),
    CONCAT('ALTER TABLE taskwheel_cursors CONVERT TO CHARACTER SET utf8mb4 COLLATE ', @taskwheel_collation), 'DO 0');
PREPARE taskwheel_statement FROM @taskwheel_sql;
EXECUTE taskwheel_statement;
SET @taskwheel_sql = IF(
    EXISTS (SELECT 1 FROM information_schema.columns WHERE table_schema = DATABASE() AND data_type = 'varchar' AND collation_name NOT IN ('utf8mb4_0900_bin', 'utf8mb4_nopad_bin') AND table_name = 'taskwheel_migrations'),
    CONCAT('ALTER TABLE taskwheel_migrations CONVERT TO CHARACTER SET utf8mb4 COLLATE ', @taskwheel_collation), 'DO 0');
PREPARE taskwheel_statement FROM @taskwheel_sql;
EXECUTE taskwheel_statement;
SET @taskwheel_sql = IF(
    EXISTS (SELECT 1 FROM information_schema.columns WHERE table_schema = DATABASE() AND data_type = 'varchar' AND collation_name NOT IN ('utf8mb4_0900_bin', 'utf8mb4_nopad_bin') AND table_name = 'taskwheel_schedulers'),
    CONCAT('ALTER TABLE taskwheel_schedulers CONVERT TO CHARACTER SET utf8mb4 COLLATE ', @taskwheel_collation), 'DO 0');
PREPARE taskwheel_statement FROM @taskwheel_sql;
EXECUTE taskwheel_statement;
SET @taskwheel_sql = IF(
    EXISTS (SELECT 1 FROM information_schema.columns WHERE table_schema = DATABASE() AND data_type = 'varchar' AND collation_name NOT IN ('utf8mb4_0900_bin', 'utf8mb4_nopad_bin') AND table_name = 'taskwheel_set_aside'),
    CONCAT('ALTER TABLE taskwheel_set_aside CONVERT TO CHARACTER SET utf8mb4 COLLATE ', @taskwheel_collation), 'DO 0');
PREPARE taskwheel_statement FROM @taskwheel_sql;
EXECUTE taskwheel_statement;
SET @taskwheel_sql = IF(
    EXISTS (SELECT 1 FROM information_schema.columns WHERE table_schema = DATABASE() AND data_type = 'varchar' AND collation_name NOT IN ('utf8mb4_0900_bin', 'utf8mb4_nopad_bin') AND table_name = 'taskwheel_keys'),
    CONCAT('ALTER TABLE taskwheel_keys CONVERT TO CHARACTER SET utf8mb4 COLLATE ', @taskwheel_collation), 'DO 0');
PREPARE taskwheel_statement FROM @taskwheel_sql;
EXECUTE taskwheel_statement;
SET @taskwheel_sql = IF(
    EXISTS (SELECT 1 FROM information_schema.columns WHERE table_schema = DATABASE() AND data_type = 'varchar' AND collation_name NOT IN ('utf8mb4_0900_bin', 'utf8mb4_nopad_bin') AND table_name = 'taskwheel_imports'),
    CONCAT('ALTER TABLE taskwheel_imports CONVERT TO CHARACTER SET utf8mb4 COLLATE ', @taskwheel_collation), 'DO 0');
PREPARE taskwheel_statement FROM @taskwheel_sql;
EXECUTE taskwheel_statement;
SET @taskwheel_sql = IF(
    EXISTS (SELECT 1 FROM information_schema.columns WHERE table_schema = DATABASE() AND data_type = 'varchar' AND collation_name NOT IN ('utf8mb4_0900_bin', 'utf8mb4_nopad_bin') AND table_name = 'taskwheel_emptied'),
    CONCAT('ALTER TABLE taskwheel_emptied CONVERT TO CHARACTER SET utf8mb4 COLLATE ', @taskwheel_collation), 'DO 0');
PREPARE taskwheel_statement FROM @taskwheel_sql;
EXECUTE taskwheel_statement;
SET @taskwheel_sql = IF(
    EXISTS (SELECT 1 FROM information_schema.columns WHERE table_schema = DATABASE() AND data_type = 'varchar' AND collation_name NOT IN ('utf8mb4_0900_bin', 'utf8mb4_nopad_bin') AND table_name = 'taskwheel_steps'),
    CONCAT('ALTER TABLE taskwheel_steps CONVERT TO CHARACTER SET utf8mb4 COLLATE ', @taskwheel_collation), 'DO 0');
PREPARE taskwheel_statement FROM @taskwheel_sql;
EXECUTE taskwheel_statement;
SET @taskwheel_sql = IF(
    EXISTS (SELECT 1 FROM information_schema.columns WHERE table_schema = DATABASE() AND data_type = 'varchar' AND collation_name NOT IN ('utf8mb4_0900_bin', 'utf8mb4_nopad_bin') AND table_name = 'taskwheel_dependencies'),
    CONCAT('ALTER TABLE taskwheel_dependencies CONVERT TO CHARACTER SET utf8mb4 COLLATE ', @taskwheel_collation), 'DO 0');
PREPARE taskwheel_statement FROM @taskwheel_sql;
EXECUTE taskwheel_statement;
SET @taskwheel_sql = IF(
    EXISTS (SELECT 1 FROM information_schema.columns WHERE table_schema = DATABASE() AND data_type = 'varchar' AND collation_name NOT IN ('utf8mb4_0900_bin', 'utf8mb4_nopad_bin') AND table_name = 'taskwheel_reviews'),
    CONCAT('ALTER TABLE taskwheel_reviews CONVERT TO CHARACTER SET utf8mb4 COLLATE ', @taskwheel_collation), 'DO 0');
PREPARE taskwheel_statement FROM @taskwheel_sql;
EXECUTE taskwheel_statement;
SET @taskwheel_sql = IF(
    EXISTS (SELECT 1 FROM information_schema.columns WHERE table_schema = DATABASE() AND data_type = 'varchar' AND collation_name NOT IN ('utf8mb4_0900_bin', 'utf8mb4_nopad_bin') AND table_name = 'taskwheel_waiters'),
    CONCAT('ALTER TABLE taskwheel_waiters CONVERT TO CHARACTER SET utf8mb4 COLLATE ', @taskwheel_collation), 'DO 0');
PREPARE taskwheel_statement FROM @taskwheel_sql;
EXECUTE taskwheel_statement;
SET @taskwheel_sql = IF(
    EXISTS (SELECT 1 FROM information_schema.columns WHERE table_schema = DATABASE() AND data_type = 'varchar' AND collation_name NOT IN ('utf8mb4_0900_bin', 'utf8mb4_nopad_bin') AND table_name = 'taskwheel_partitions'),
    CONCAT('ALTER TABLE taskwheel_partitions CONVERT TO CHARACTER SET utf8mb4 COLLATE ', @taskwheel_collation), 'DO 0');
PREPARE taskwheel_statement FROM @taskwheel_sql;
EXECUTE taskwheel_statement;
SET @taskwheel_sql = IF(
    EXISTS (SELECT 1 FROM information_schema.columns WHERE table_schema = DATABASE() AND data_type = 'varchar' AND collation_name NOT IN ('utf8mb4_0900_bin', 'utf8mb4_nopad_bin') AND table_name = 'taskwheel_arrivals'),
    CONCAT('ALTER TABLE taskwheel_arrivals CONVERT TO CHARACTER SET utf8mb4 COLLATE ', @taskwheel_collation), 'DO 0');
PREPARE taskwheel_statement FROM @taskwheel_sql;
EXECUTE taskwheel_statement;
SET @taskwheel_sql = IF(
    EXISTS (SELECT 1 FROM information_schema.columns WHERE table_schema = DATABASE() AND data_type = 'varchar' AND collation_name NOT IN ('utf8mb4_0900_bin', 'utf8mb4_nopad_bin') AND table_name = 'taskwheel_progress'),
    CONCAT('ALTER TABLE taskwheel_progress CONVERT TO CHARACTER SET utf8mb4 COLLATE ', @taskwheel_collation), 'DO 0');
PREPARE taskwheel_statement FROM @taskwheel_sql;
EXECUTE taskwheel_statement;
DEALLOCATE PREPARE taskwheel_statement;
-- The rows.
INSERT INTO taskwheel_arrivals (id, kind, partition_key, due_at) VALUES
    ('1', 'mail', 'acme', '2025-01-01 18:00:00.000000');
INSERT INTO taskwheel_partitions (kind, partition_key, paused, has_limits, concurrency, rate_count, rate_period_micros, paced_until, next_turn, is_held) VALUES
    ('mail', '', '0', '0', NULL, NULL, NULL, NULL, NULL, '0'),
    ('mail', 'acme', '1', '1', '2', NULL, NULL, NULL, NULL, '0');
INSERT INTO taskwheel_waiters (task_id) VALUES
    ('1'),
    ('5');
INSERT INTO taskwheel_dependencies (task_id, target_id) VALUES
    ('5', '1');
INSERT INTO taskwheel_steps (task_id, name, step_kind, started_at, finished_at, step_value) VALUES
    ('1', 'charge', 'step', '2026-12-31 15:21:31.509256', '2026-12-31 15:21:31.525790', '7'),
    ('1', 'delivered', 'signal', '2026-12-31 15:21:31.591840', '2026-12-31 15:21:31.591840', '"Ada"'),
    ('1', 'pack', 'children', '2026-12-31 15:21:31.537657', NULL, '{"ids":[[2,1,2]],"succeeded":0,"failed":0,"cancelled":0,"cascade":null}');
INSERT INTO taskwheel_imports (last_id, first_id, earliest, latest, stored_at) VALUES
    ('7', '7', '2025-01-01 18:00:00.000000', '2025-01-01 18:00:00.000000', '2026-12-31 15:21:31.621693');
INSERT INTO taskwheel_keys (task_key, kind, former_id, task_id, previous_id) VALUES
    ('order', 'remind', '0', '6', NULL);
INSERT INTO taskwheel_cursors (name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before) VALUES
    ('invoices', '0', '', '1970-01-01 00:00:00.000000', NULL, '0', NULL, NULL, 'ON - - 0 2 1 * * calendar:e91b90d96d080ef1', '2026-12-31 15:21:31.636094', '2026-12-31 15:21:31.636094'),
    ('nightly', '1', 'terms', '2025-01-01 18:00:00.000000', '2025-01-01 18:00:00.000000', '0', NULL, NULL, 'ON ASIA/SHANGHAI QUARTZ 0 0 2 * * ?', '2026-12-31 15:21:31.758491', '2026-12-31 15:21:31.758491');
INSERT INTO taskwheel_schedules (name, cron, dialect, timezone, enabled, kind, payload, max_attempts, group_name, description, overlap, misfire, edited_at, declaration, starts_at, ends_at, exclusions, jitter, shards) VALUES
    ('invoices', '0 2 1 * *', NULL, NULL, '1', NULL, NULL, NULL, NULL, NULL, NULL, NULL, '2026-12-31 15:21:31.635689', '{"cron":"0 2 1 * *","enabled":"true","ends_at":"9000-01-02T03:04:05.678901Z","except":"2030-01-01","jitter":"1m","shards":"16","starts_at":"2025-01-01T18:00:00Z"}', '2025-01-01T18:00:00Z', '9000-01-02T03:04:05.678901Z', '2030-01-01', '1m', '16'),
    ('nightly', '0 0 2 * * ?', 'quartz', 'Asia/Shanghai', '1', 'report', '["Ada\'s 账单 🎁","\\u0000\\"",18446744073709551615]', '3', 'finance', 'The day\'s bills', 'queue', 'skip', '2026-12-31 15:21:31.756608', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO taskwheel_kinds (kind, paused, limits_set, concurrency, rate_count, rate_period_micros, paced_until, declared_limits, failure_hook, has_partitions, partition_concurrency, partition_rate_count, partition_rate_period_micros) VALUES
    ('mail', '0', '0', NULL, NULL, NULL, NULL, NULL, 'alert', '1', NULL, NULL, NULL),
    ('report', '0', '1', '4', '9', '1000000', NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO taskwheel_leases (id, host, consumer, kinds, renewed_at, expires_at, schema_version) VALUES
    ('1634221248365639140', 'host', 'billing', '["bill"]', '2025-01-01 18:00:00.000000', '2025-01-01 18:00:00.000000', '2');
INSERT INTO taskwheel_nudges (id, serial_key, kind, due_at) VALUES
    ('3', 'line', 'bill', '2026-12-31 15:21:31.749009'),
    ('4', 'taskwheel:schedule:nightly', 'report', '1970-01-01 00:00:00.000000');
INSERT INTO taskwheel_tasks (id, kind, task_key, status, priority, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, token, lease, consumer, cancel_requested, serial_key, blocked, schedule_name, scheduled_for, last_error, failures, metadata, checkpoint, output, payload, batch, continue_on_failure, completing_session, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, has_steps, has_dependents, workflow, partition_key, queue_state, queue_rank, queue_run_at) VALUES
    ('1', 'order', 'order', 'pending', '0', '9999-12-31 23:59:59.000000', '2026-12-31 15:21:31.433656', '2026-12-31 15:21:31.484681', NULL, '0', NULL, '0', '5661469761488560046', NULL, 'vm:16484', '0', NULL, '0', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'null', '5096372451488507581', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '2026-12-31 15:21:31.553187', '1', '1', '{"waits":[{"kind":"children","name":"pack","since":"2026-12-31T15:21:31.553187Z","until":null}],"has_children":true}', NULL, NULL, NULL, NULL),
    ('10', 'bill', 'cancelled', 'cancelled', '0', '2025-01-01 18:00:00.000000', '2026-12-31 15:21:31.713260', '2026-12-31 15:21:31.719901', '2026-12-31 15:21:31.723128', '0', NULL, '0', '5975205123822463454', NULL, 'billing', '0', NULL, '0', NULL, NULL, NULL, NULL, NULL, NULL, NULL, '["Ada\'s 账单 🎁","\\u0000\\"",18446744073709551615]', '3938331986880839902', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
    ('11', 'bill', 'processing', 'processing', '0', '2025-01-01 18:00:00.000000', '2026-12-31 15:21:31.726696', '2026-12-31 15:21:31.741308', NULL, '0', NULL, '0', '1229146975425650097', '1634221248365639140', 'billing', '0', 'line', '0', NULL, NULL, NULL, NULL, NULL, '50', NULL, '["Ada\'s 账单 🎁","\\u0000\\"",18446744073709551615]', '1011431450176691776', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
    ('12', 'bill', 'blocked', 'pending', '0', '2025-01-01 18:00:00.000000', '2026-12-31 15:21:31.750062', NULL, NULL, '0', NULL, '0', NULL, NULL, NULL, '0', 'line', '1', NULL, NULL, NULL, NULL, NULL, NULL, NULL, '["Ada\'s 账单 🎁","\\u0000\\"",18446744073709551615]', '206984821896768845', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
    ('13', 'bill', 'pending', 'pending', '-7', '2025-01-01 18:00:00.000000', '2026-12-31 15:21:31.750062', NULL, NULL, '0', '3', '0', NULL, NULL, NULL, '0', NULL, '0', NULL, NULL, NULL, NULL, '{"trace":"abc"}', NULL, NULL, '["Ada\'s 账单 🎁","\\u0000\\"",18446744073709551615]', '206984821896768845', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
    ('14', 'bill', 'later', 'pending', '0', '9000-01-02 03:04:05.678901', '2026-12-31 15:21:31.750062', NULL, NULL, '0', NULL, '0', NULL, NULL, NULL, '0', NULL, '0', NULL, NULL, NULL, NULL, NULL, NULL, NULL, '["Ada\'s 账单 🎁","\\u0000\\"",18446744073709551615]', '206984821896768845', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
    ('15', 'report', NULL, 'pending', '0', '2025-01-01 18:00:00.000000', '2026-12-31 15:21:31.775451', NULL, NULL, '0', '3', '0', NULL, NULL, NULL, '0', 'taskwheel:schedule:nightly', '1', 'nightly', '2025-01-01 18:00:00.000000', NULL, NULL, NULL, NULL, NULL, '["Ada\'s 账单 🎁","\\u0000\\"",18446744073709551615]', '8849432329783772037', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
    ('2', 'pack', NULL, 'pending', '0', '2025-01-01 18:00:00.000000', '2026-12-31 15:21:31.539241', NULL, NULL, '0', NULL, '0', NULL, NULL, NULL, '0', NULL, '0', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'null', '2948725663744378250', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '1', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
    ('3', 'pack', NULL, 'pending', '0', '2025-01-01 18:00:00.000000', '2026-12-31 15:21:31.539241', NULL, NULL, '0', NULL, '0', NULL, NULL, NULL, '0', NULL, '0', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'null', '2948725663744378250', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '1', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
    ('4', 'mail', NULL, 'pending', '0', '9999-12-31 23:59:59.000000', '2026-12-31 15:21:31.621693', NULL, NULL, '0', NULL, '0', NULL, NULL, NULL, '0', NULL, '0', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'null', '4126907880343953048', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'acme', '0', '0', '2025-01-01 18:00:00.000000'),
    ('5', 'mail', NULL, 'pending', '0', '9999-12-31 23:59:59.000000', '2026-12-31 15:21:31.621693', NULL, NULL, '0', NULL, '0', NULL, NULL, NULL, '0', NULL, '0', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'null', '4126907880343953048', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '2026-12-31 15:21:31.621693', NULL, NULL, '{"dependencies":{"after":[1],"after_finished":[],"met":[],"due":"2025-01-01T18:00:00Z"}}', 'acme', '1', '0', '9999-12-31 23:59:59.000000'),
    ('6', 'remind', NULL, 'pending', '0', '9000-01-02 03:04:05.678901', '2026-12-31 15:21:31.621693', NULL, NULL, '0', NULL, '0', NULL, NULL, NULL, '0', 'taskwheel:key:04100a805eea319a9cd40ad9edc5e69d', '0', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'null', '4126907880343953048', NULL, NULL, 'replace', 'order', NULL, '9000-01-02 03:04:05.678901', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
    ('7', 'reward', 'paid', 'succeeded', '0', '2025-01-01 18:00:00.000000', '2025-01-01 18:00:00.000000', NULL, '2025-01-01 18:00:00.000000', '1', NULL, '0', NULL, NULL, NULL, '0', NULL, '0', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'null', '4126907880343953048', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
    ('8', 'bill', 'succeeded', 'succeeded', '0', '2025-01-01 18:00:00.000000', '2026-12-31 15:21:31.645724', '2026-12-31 15:21:31.688250', '2026-12-31 15:21:31.693445', '1', NULL, '0', '6419059700639911715', NULL, 'billing', '0', NULL, '0', NULL, NULL, NULL, NULL, NULL, NULL, '[1]', '["Ada\'s 账单 🎁","\\u0000\\"",18446744073709551615]', '1702541014634518591', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
    ('9', 'bill', 'failed', 'failed', '0', '2025-01-01 18:00:00.000000', '2026-12-31 15:21:31.698097', '2026-12-31 15:21:31.703695', '2026-12-31 15:21:31.708448', '1', NULL, '0', '6335568525861163730', NULL, 'billing', '0', NULL, '0', NULL, NULL, 'the card was refused', '[{"number":1,"started_at":"2026-12-31T15:21:31.703695Z","finished_at":"2026-12-31T15:21:31.708448Z","consumer":"billing","error":"the card was refused"}]', NULL, NULL, NULL, '["Ada\'s 账单 🎁","\\u0000\\"",18446744073709551615]', '2050537220239362208', NULL, NULL, NULL, NULL, NULL, NULL, 'error', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
