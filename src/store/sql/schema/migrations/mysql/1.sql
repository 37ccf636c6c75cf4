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
