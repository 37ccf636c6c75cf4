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
-- The rows.
INSERT INTO taskwheel_tasks (id, kind, task_key, status, priority, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, token, lease, consumer, cancel_requested, serial_key, blocked, schedule_name, scheduled_for, last_error, failures, metadata, checkpoint, output, payload, batch) VALUES
    ('1', 'bill', 'succeeded', 'succeeded', '0', '2025-01-01 18:00:00.000000', '2026-12-26 07:28:37.348111', '2026-12-26 07:28:37.361827', '2026-12-26 07:28:37.372402', '1', NULL, '0', '1712496164917505691', NULL, 'billing', '0', NULL, '0', NULL, NULL, NULL, NULL, NULL, NULL, '[1]', '["Ada\'s 账单 🎁","\\u0000\\"",18446744073709551615]', '4977414349124079287'),
    ('2', 'bill', 'failed', 'failed', '0', '2025-01-01 18:00:00.000000', '2026-12-26 07:28:37.379464', '2026-12-26 07:28:37.387373', '2026-12-26 07:28:37.391293', '1', NULL, '0', '8951140679079357478', NULL, 'billing', '0', NULL, '0', NULL, NULL, 'the card was refused', '[{"number":1,"started_at":"2026-12-26T07:28:37.387373Z","finished_at":"2026-12-26T07:28:37.391293Z","consumer":"billing","error":"the card was refused"}]', NULL, NULL, NULL, '["Ada\'s 账单 🎁","\\u0000\\"",18446744073709551615]', '294539921722985258'),
    ('3', 'bill', 'cancelled', 'cancelled', '0', '2025-01-01 18:00:00.000000', '2026-12-26 07:28:37.398980', '2026-12-26 07:28:37.409781', '2026-12-26 07:28:37.414531', '0', NULL, '0', '6784632813864623813', NULL, 'billing', '0', NULL, '0', NULL, NULL, NULL, NULL, NULL, NULL, NULL, '["Ada\'s 账单 🎁","\\u0000\\"",18446744073709551615]', '1118598418807789284'),
    ('4', 'bill', 'processing', 'processing', '0', '2025-01-01 18:00:00.000000', '2026-12-26 07:28:37.423817', '2026-12-26 07:28:37.448430', NULL, '0', NULL, '0', '9124200491700665442', '3506794010272499591', 'billing', '0', 'line', '0', NULL, NULL, NULL, NULL, NULL, '50', NULL, '["Ada\'s 账单 🎁","\\u0000\\"",18446744073709551615]', '2486868966254533489'),
    ('5', 'bill', 'blocked', 'pending', '0', '2025-01-01 18:00:00.000000', '2026-12-26 07:28:37.466232', NULL, NULL, '0', NULL, '0', NULL, NULL, NULL, '0', 'line', '1', NULL, NULL, NULL, NULL, NULL, NULL, NULL, '["Ada\'s 账单 🎁","\\u0000\\"",18446744073709551615]', '2067384707690194803'),
    ('6', 'bill', 'pending', 'pending', '-7', '2025-01-01 18:00:00.000000', '2026-12-26 07:28:37.466232', NULL, NULL, '0', '3', '0', NULL, NULL, NULL, '0', NULL, '0', NULL, NULL, NULL, NULL, '{"trace":"abc"}', NULL, NULL, '["Ada\'s 账单 🎁","\\u0000\\"",18446744073709551615]', '2067384707690194803'),
    ('7', 'bill', 'later', 'pending', '0', '9000-01-02 03:04:05.678901', '2026-12-26 07:28:37.466232', NULL, NULL, '0', NULL, '0', NULL, NULL, NULL, '0', NULL, '0', NULL, NULL, NULL, NULL, NULL, NULL, NULL, '["Ada\'s 账单 🎁","\\u0000\\"",18446744073709551615]', '2067384707690194803'),
    ('8', 'report', NULL, 'pending', '0', '2025-01-01 18:00:00.000000', '2026-12-26 07:28:37.499371', NULL, NULL, '0', '3', '0', NULL, NULL, NULL, '0', 'taskwheel:schedule:nightly', '1', 'nightly', '2025-01-01 18:00:00.000000', NULL, NULL, NULL, NULL, NULL, '["Ada\'s 账单 🎁","\\u0000\\"",18446744073709551615]', '9099847261326140625');
INSERT INTO taskwheel_nudges (id, serial_key) VALUES
    ('2', 'line'),
    ('3', 'taskwheel:schedule:nightly');
INSERT INTO taskwheel_leases (id, host, consumer, kinds, renewed_at, expires_at) VALUES
    ('3506794010272499591', 'host', 'billing', '["bill"]', '2025-01-01 18:00:00.000000', '2025-01-01 18:00:00.000000');
INSERT INTO taskwheel_kinds (kind, paused, limits_set, concurrency, rate_count, rate_period_micros, paced_until) VALUES
    ('report', '0', '1', '4', '9', '1000000', NULL);
INSERT INTO taskwheel_schedules (name, cron, dialect, timezone, enabled, kind, payload, max_attempts, group_name, description, overlap, misfire, edited_at) VALUES
    ('nightly', '0 0 2 * * ?', 'quartz', 'Asia/Shanghai', '1', 'report', '["Ada\'s 账单 🎁","\\u0000\\"",18446744073709551615]', '3', 'finance', 'The day\'s bills', 'queue', 'skip', '2026-12-26 07:28:37.484190');
INSERT INTO taskwheel_cursors (name, version, terms, since, fired_through, skips) VALUES
    ('nightly', '1', 'terms', '2025-01-01 18:00:00.000000', '2025-01-01 18:00:00.000000', '0');
