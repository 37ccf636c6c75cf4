-- Taskwheel's schema for PostgreSQL, from version 1 to version 2. It only adds, so version 1's release runs on it.

-- A lease records the schema version of its consumer's release. The default marks 0.1.0.
ALTER TABLE taskwheel_leases ADD COLUMN IF NOT EXISTS schema_version INTEGER DEFAULT 1;

-- A task whose write the database refused, and that could not be failed either.
CREATE TABLE IF NOT EXISTS taskwheel_set_aside (
    task_id  BIGINT PRIMARY KEY,
    reason   TEXT NOT NULL,
    tried_at TIMESTAMPTZ NOT NULL
);

INSERT INTO taskwheel_migrations (version, usable_from) VALUES (2, 1) ON CONFLICT DO NOTHING;
