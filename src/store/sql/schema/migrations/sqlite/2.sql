-- Taskwheel's schema for SQLite, from version 1 to version 2. It only adds, so version 1's release runs on it.

-- A lease records the schema version of its consumer's release. The default marks 0.1.0.
-- Done if: SELECT 1 FROM pragma_table_info('taskwheel_leases') WHERE name = 'schema_version'
ALTER TABLE taskwheel_leases ADD COLUMN schema_version INTEGER DEFAULT 1;

-- A task whose write the database refused, and that could not be failed either.
CREATE TABLE IF NOT EXISTS taskwheel_set_aside (
    task_id  INTEGER PRIMARY KEY,
    reason   TEXT NOT NULL,
    tried_at INTEGER NOT NULL
) STRICT;

INSERT OR IGNORE INTO taskwheel_migrations (version, usable_from) VALUES (2, 1);
