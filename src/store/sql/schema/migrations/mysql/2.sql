-- Taskwheel's schema for MySQL and MariaDB, from version 1 to version 2. It only adds, so version 1's release runs on it.

-- A lease records the schema version of its consumer's release. The default marks 0.1.0.
-- Done if: SHOW COLUMNS FROM taskwheel_leases LIKE 'schema_version'
ALTER TABLE taskwheel_leases ADD COLUMN schema_version INTEGER DEFAULT 1;

-- A task whose write the database refused, and that could not be failed either.
CREATE TABLE IF NOT EXISTS taskwheel_set_aside (
    task_id  BIGINT NOT NULL PRIMARY KEY,
    reason   TEXT NOT NULL,
    tried_at DATETIME(6) NOT NULL
) ENGINE = InnoDB CHARACTER SET utf8mb4;

INSERT INTO taskwheel_migrations (version, usable_from) VALUES (2, 1) ON DUPLICATE KEY UPDATE version = version;
