-- What each operation sends, in order. The test `statements` writes and checks this file.
-- Only the line breaks differ from what is sent, and `…` stands for numbers that vary.

-- Migrate an empty database
PRAGMA foreign_keys = ON;
PRAGMA temp_store = MEMORY;
PRAGMA cache_size = -4096;
PRAGMA foreign_keys = ON;
PRAGMA temp_store = MEMORY;
PRAGMA cache_size = -4096;
SELECT sqlite_version() AS server;
SELECT COUNT(*) AS found FROM sqlite_schema WHERE name = 'taskwheel_migrations';
SELECT sqlite_version() AS server;
SELECT COUNT(*) AS found FROM sqlite_schema WHERE name = 'taskwheel_migrations';
PRAGMA foreign_keys = ON;
BEGIN IMMEDIATE;
/* A part of what `taskwheel migrate --print` shows. */
SELECT 1 FROM pragma_table_info('taskwheel_leases') WHERE name = 'schema_version';
/* A part of what `taskwheel migrate --print` shows. */
SELECT 1 FROM pragma_table_info('taskwheel_tasks') WHERE name = 'continue_on_failure';
/* A part of what `taskwheel migrate --print` shows. */
SELECT 1 FROM pragma_table_info('taskwheel_tasks') WHERE name = 'policy';
/* A part of what `taskwheel migrate --print` shows. */
SELECT 1 FROM pragma_table_info('taskwheel_tasks') WHERE name = 'policy_key';
/* A part of what `taskwheel migrate --print` shows. */
SELECT 1 FROM pragma_table_info('taskwheel_tasks') WHERE name = 'policy_micros';
/* A part of what `taskwheel migrate --print` shows. */
SELECT 1 FROM pragma_table_info('taskwheel_tasks') WHERE name = 'expires_at';
/* A part of what `taskwheel migrate --print` shows. */
SELECT 1 FROM pragma_table_info('taskwheel_tasks') WHERE name = 'failure_cause';
/* A part of what `taskwheel migrate --print` shows. */
SELECT 1 FROM pragma_table_info('taskwheel_tasks') WHERE name = 'hook';
/* A part of what `taskwheel migrate --print` shows. */
SELECT 1 FROM pragma_table_info('taskwheel_tasks') WHERE name = 'hook_for';
/* A part of what `taskwheel migrate --print` shows. */
SELECT 1 FROM pragma_table_info('taskwheel_tasks') WHERE name = 'workflow';
/* A part of what `taskwheel migrate --print` shows. */
SELECT 1 FROM pragma_table_info('taskwheel_tasks') WHERE name = 'parent_id';
/* A part of what `taskwheel migrate --print` shows. */
SELECT 1 FROM pragma_table_info('taskwheel_tasks') WHERE name = 'parked_at';
/* A part of what `taskwheel migrate --print` shows. */
SELECT 1 FROM pragma_table_info('taskwheel_tasks') WHERE name = 'has_steps';
/* A part of what `taskwheel migrate --print` shows. */
SELECT 1 FROM pragma_table_info('taskwheel_tasks') WHERE name = 'has_dependents';
/* A part of what `taskwheel migrate --print` shows. */
SELECT 1 FROM pragma_table_info('taskwheel_tasks') WHERE name = 'partition_key';
/* A part of what `taskwheel migrate --print` shows. */
SELECT 1 FROM pragma_table_info('taskwheel_tasks') WHERE name = 'queue_state';
/* A part of what `taskwheel migrate --print` shows. */
SELECT 1 FROM pragma_table_info('taskwheel_tasks') WHERE name = 'queue_rank';
/* A part of what `taskwheel migrate --print` shows. */
SELECT 1 FROM pragma_table_info('taskwheel_tasks') WHERE name = 'queue_run_at';
/* A part of what `taskwheel migrate --print` shows. */ -- 3 times
SELECT 1 FROM pragma_table_info('taskwheel_nudges') WHERE name = 'kind';
/* A part of what `taskwheel migrate --print` shows. */
SELECT 1 FROM pragma_table_info('taskwheel_nudges') WHERE name = 'due_at';
/* A part of what `taskwheel migrate --print` shows. */ -- 3 times
SELECT 1 FROM pragma_index_list('taskwheel_tasks') WHERE name = 'taskwheel_tasks_head' AND NOT "unique";
/* A part of what `taskwheel migrate --print` shows. */
SELECT 1 FROM pragma_table_info('taskwheel_kinds') WHERE name = 'declared_limits';
/* A part of what `taskwheel migrate --print` shows. */
SELECT 1 FROM pragma_table_info('taskwheel_kinds') WHERE name = 'failure_hook';
/* A part of what `taskwheel migrate --print` shows. */
SELECT 1 FROM pragma_table_info('taskwheel_kinds') WHERE name = 'has_partitions';
/* A part of what `taskwheel migrate --print` shows. */
SELECT 1 FROM pragma_table_info('taskwheel_kinds') WHERE name = 'partition_concurrency';
/* A part of what `taskwheel migrate --print` shows. */
SELECT 1 FROM pragma_table_info('taskwheel_kinds') WHERE name = 'partition_rate_count';
/* A part of what `taskwheel migrate --print` shows. */
SELECT 1 FROM pragma_table_info('taskwheel_kinds') WHERE name = 'partition_rate_period_micros';
/* A part of what `taskwheel migrate --print` shows. */
SELECT 1 FROM pragma_table_info('taskwheel_schedules') WHERE name = 'declaration';
/* A part of what `taskwheel migrate --print` shows. */
SELECT 1 FROM pragma_table_info('taskwheel_schedules') WHERE name = 'starts_at';
/* A part of what `taskwheel migrate --print` shows. */
SELECT 1 FROM pragma_table_info('taskwheel_schedules') WHERE name = 'ends_at';
/* A part of what `taskwheel migrate --print` shows. */
SELECT 1 FROM pragma_table_info('taskwheel_schedules') WHERE name = 'exclusions';
/* A part of what `taskwheel migrate --print` shows. */
SELECT 1 FROM pragma_table_info('taskwheel_schedules') WHERE name = 'jitter';
/* A part of what `taskwheel migrate --print` shows. */
SELECT 1 FROM pragma_table_info('taskwheel_schedules') WHERE name = 'shards';
/* A part of what `taskwheel migrate --print` shows. */
SELECT 1 FROM pragma_table_info('taskwheel_cursors') WHERE name = 'earlier_terms';
/* A part of what `taskwheel migrate --print` shows. */
SELECT 1 FROM pragma_table_info('taskwheel_cursors') WHERE name = 'refusal';
/* A part of what `taskwheel migrate --print` shows. */
SELECT 1 FROM pragma_table_info('taskwheel_cursors') WHERE name = 'edit_timing';
/* A part of what `taskwheel migrate --print` shows. */
SELECT 1 FROM pragma_table_info('taskwheel_cursors') WHERE name = 'edit_at';
/* A part of what `taskwheel migrate --print` shows. */
SELECT 1 FROM pragma_table_info('taskwheel_cursors') WHERE name = 'edit_not_before';
/* A part of what `taskwheel migrate --print` shows. */ -- 18 times
INSERT OR IGNORE INTO taskwheel_migrations (version, usable_from) VALUES (2, 1);
COMMIT;
SELECT name FROM sqlite_schema WHERE sql NOT LIKE 'CREATE UNIQUE INDEX taskwheel_tasks_head%'
    UNION ALL SELECT tables.name || '.' || columns.name
    FROM sqlite_schema tables, pragma_table_info(tables.name) columns
    WHERE tables.type = 'table' AND tables.name LIKE 'taskwheel%';
SELECT COUNT(*) AS found FROM sqlite_schema WHERE name = 'taskwheel_migrations';
SELECT MAX(version) AS version, MAX(COALESCE(usable_from, version)) AS usable_from FROM taskwheel_migrations;
SELECT sqlite_version() AS server;
SELECT COUNT(*) AS found FROM sqlite_schema WHERE name = 'taskwheel_migrations';
SELECT MAX(version) AS version, MAX(COALESCE(usable_from, version)) AS usable_from FROM taskwheel_migrations;
SELECT name FROM sqlite_schema WHERE sql NOT LIKE 'CREATE UNIQUE INDEX taskwheel_tasks_head%'
    UNION ALL SELECT tables.name || '.' || columns.name
    FROM sqlite_schema tables, pragma_table_info(tables.name) columns
    WHERE tables.type = 'table' AND tables.name LIKE 'taskwheel%';
PRAGMA journal_mode;
PRAGMA journal_mode = WAL;
PRAGMA foreign_keys = ON;
PRAGMA journal_mode;

-- Migrate a current database
SELECT sqlite_version() AS server;
SELECT COUNT(*) AS found FROM sqlite_schema WHERE name = 'taskwheel_migrations';
SELECT MAX(version) AS version, MAX(COALESCE(usable_from, version)) AS usable_from FROM taskwheel_migrations;
SELECT name FROM sqlite_schema WHERE sql NOT LIKE 'CREATE UNIQUE INDEX taskwheel_tasks_head%'
    UNION ALL SELECT tables.name || '.' || columns.name
    FROM sqlite_schema tables, pragma_table_info(tables.name) columns
    WHERE tables.type = 'table' AND tables.name LIKE 'taskwheel%';

-- Open a lease
INSERT INTO taskwheel_leases (id, host, consumer, kinds, schema_version, renewed_at, expires_at)
    VALUES (+?, +?, +?, +?, 2, +?, +? + +?) ON CONFLICT (id) DO UPDATE
    SET renewed_at = excluded.renewed_at, expires_at = excluded.expires_at;

-- Enqueue a task
INSERT INTO taskwheel_tasks (created_at, run_at, kind, payload) VALUES ( +?, +?, +?, +? );

-- Enqueue with a key
INSERT INTO taskwheel_tasks (created_at, run_at, kind, payload, task_key) VALUES ( +?, +?, +?, +?, +? )
    ON CONFLICT (kind, task_key) WHERE task_key IS NOT NULL DO NOTHING RETURNING id, kind, task_key;

-- Enqueue a duplicate
INSERT INTO taskwheel_tasks (created_at, run_at, kind, payload, task_key) VALUES ( +?, +?, +?, +?, +? )
    ON CONFLICT (kind, task_key) WHERE task_key IS NOT NULL DO NOTHING RETURNING id, kind, task_key;
SELECT id, status, task_key FROM taskwheel_tasks INDEXED BY taskwheel_tasks_key
    WHERE kind = +? AND task_key IN (SELECT value FROM json_each(?)) AND task_key IS NOT NULL;

-- Enqueue with every option
BEGIN IMMEDIATE;
SELECT +? AS now;
INSERT INTO taskwheel_tasks (created_at, kind, payload, task_key, run_at, priority, max_attempts, serial_key, blocked, metadata)
    VALUES ( +?, +?, +?, +?, +?, +?, +?, +?, +?, +? ) ON CONFLICT (kind, task_key)
    WHERE task_key IS NOT NULL DO NOTHING RETURNING id, kind, task_key;
INSERT INTO taskwheel_nudges (serial_key, kind, due_at) VALUES (+?,+?,+?);
COMMIT;

-- Enqueue a batch
BEGIN IMMEDIATE;
INSERT INTO taskwheel_tasks (created_at, run_at, kind, payload) SELECT +?, +?, +?, * FROM ( VALUES (+?),(+?) )
    WHERE TRUE;
COMMIT;

-- Enqueue a batch with keys
BEGIN IMMEDIATE;
INSERT INTO taskwheel_tasks (created_at, run_at, kind, payload, task_key) SELECT +?, +?, +?, * FROM (
    VALUES (+?,+?),(+?,+?),(+?,+?) ) WHERE TRUE ON CONFLICT (kind, task_key)
    WHERE task_key IS NOT NULL DO NOTHING RETURNING id, kind, task_key;
SELECT id, status, task_key FROM taskwheel_tasks INDEXED BY taskwheel_tasks_key
    WHERE kind = +? AND task_key IN (SELECT value FROM json_each(?)) AND task_key IS NOT NULL;
COMMIT;

-- Set a kind's limits
BEGIN IMMEDIATE;
INSERT INTO taskwheel_kinds (kind) VALUES (+?) ON CONFLICT (kind) DO UPDATE SET kind = excluded.kind;
SELECT kind, paused, concurrency, rate_count, rate_period_micros, paced_until, partition_concurrency, partition_rate_count, partition_rate_period_micros, limits_set, declared_limits, failure_hook
    FROM taskwheel_kinds WHERE kind = +?;
UPDATE taskwheel_kinds
    SET paused = +?, limits_set = +?, concurrency = +?, rate_count = +?, rate_period_micros = +?, partition_concurrency = +?, partition_rate_count = +?, partition_rate_period_micros = +?, declared_limits = +?
    WHERE kind = +?;
COMMIT;

-- Pause a kind
BEGIN IMMEDIATE;
INSERT INTO taskwheel_kinds (kind) VALUES (+?) ON CONFLICT (kind) DO UPDATE SET kind = excluded.kind;
SELECT kind, paused, concurrency, rate_count, rate_period_micros, paced_until, partition_concurrency, partition_rate_count, partition_rate_period_micros, limits_set, declared_limits, failure_hook
    FROM taskwheel_kinds WHERE kind = +?;
UPDATE taskwheel_kinds
    SET paused = +?, limits_set = +?, concurrency = +?, rate_count = +?, rate_period_micros = +?, partition_concurrency = +?, partition_rate_count = +?, partition_rate_period_micros = +?, declared_limits = +?
    WHERE kind = +?;
COMMIT;

-- Claim tasks with serial keys
SELECT * FROM (SELECT +? AS lookup, (0 - priority) AS number, run_at, NULL AS kind
    FROM taskwheel_tasks INDEXED BY taskwheel_tasks_ready
    WHERE status = 'pending' AND blocked = 0 AND kind = +? AND (0 - priority) >= +? AND recoveries < +?
    ORDER BY (0 - priority), run_at LIMIT +?) UNION ALL SELECT -1, (SELECT COUNT(*) FROM taskwheel_leases
    WHERE id = +? AND expires_at > +?), +?, NULL UNION ALL SELECT -2, (SELECT MIN(id)
    FROM taskwheel_nudges), NULL, NULL UNION ALL SELECT -7, (SELECT MIN(id) FROM taskwheel_reviews), NULL, NULL
    UNION ALL SELECT -4, (SELECT MIN(task_id) FROM taskwheel_set_aside), NULL, NULL
    UNION ALL SELECT -6, MAX(COALESCE(usable_from, version)), NULL, NULL FROM taskwheel_migrations
    UNION ALL SELECT -3, CASE WHEN paused THEN 1 ELSE 0 END + CASE WHEN has_partitions THEN 2 ELSE 0 END + CASE WHEN concurrency IS NOT NULL OR rate_count IS NOT NULL THEN 4 ELSE 0 END, NULL, kind
    FROM taskwheel_kinds WHERE paused OR has_partitions OR concurrency IS NOT NULL OR rate_count IS NOT NULL
    UNION ALL SELECT -8, (SELECT id FROM taskwheel_arrivals INDEXED BY taskwheel_arrivals_kind
    WHERE kind IN ( +? ) LIMIT 1), NULL, NULL;
BEGIN IMMEDIATE;
SELECT id, serial_key, kind, due_at FROM taskwheel_nudges ORDER BY id LIMIT +?;
DELETE FROM taskwheel_nudges WHERE id IN (SELECT value FROM json_each(?));
SELECT id, serial_key, status FROM taskwheel_tasks INDEXED BY taskwheel_tasks_head
    WHERE serial_key IN (SELECT value
    FROM json_each(?)) AND serial_key IS NOT NULL AND blocked = 0 AND finished_at IS NULL;
WITH lines (name) AS (SELECT value FROM json_each(?)) SELECT id, serial_key, status
    FROM taskwheel_tasks NOT INDEXED WHERE id IN ( SELECT (SELECT id
    FROM taskwheel_tasks INDEXED BY taskwheel_tasks_line WHERE blocked > 0 AND serial_key = name
    ORDER BY id LIMIT 1) FROM lines);
SELECT id, kind, status, partition_key FROM taskwheel_tasks NOT INDEXED WHERE id IN (SELECT value
    FROM json_each(?)) AND blocked + 0 > 0;
UPDATE taskwheel_tasks NOT INDEXED SET blocked = 0 WHERE id IN (SELECT value FROM json_each(?));
COMMIT;
SELECT * FROM (SELECT +? AS lookup, (0 - priority) AS number, run_at, NULL AS kind
    FROM taskwheel_tasks INDEXED BY taskwheel_tasks_ready
    WHERE status = 'pending' AND blocked = 0 AND kind = +? AND (0 - priority) >= +? AND recoveries < +?
    ORDER BY (0 - priority), run_at LIMIT +?) UNION ALL SELECT -1, (SELECT COUNT(*) FROM taskwheel_leases
    WHERE id = +? AND expires_at > +?), +?, NULL UNION ALL SELECT -2, (SELECT MIN(id)
    FROM taskwheel_nudges), NULL, NULL UNION ALL SELECT -7, (SELECT MIN(id) FROM taskwheel_reviews), NULL, NULL
    UNION ALL SELECT -4, (SELECT MIN(task_id) FROM taskwheel_set_aside), NULL, NULL
    UNION ALL SELECT -6, MAX(COALESCE(usable_from, version)), NULL, NULL FROM taskwheel_migrations
    UNION ALL SELECT -3, CASE WHEN paused THEN 1 ELSE 0 END + CASE WHEN has_partitions THEN 2 ELSE 0 END + CASE WHEN concurrency IS NOT NULL OR rate_count IS NOT NULL THEN 4 ELSE 0 END, NULL, kind
    FROM taskwheel_kinds WHERE paused OR has_partitions OR concurrency IS NOT NULL OR rate_count IS NOT NULL
    UNION ALL SELECT -8, (SELECT id FROM taskwheel_arrivals INDEXED BY taskwheel_arrivals_kind
    WHERE kind IN ( +? ) LIMIT 1), NULL, NULL;
BEGIN IMMEDIATE;
SELECT *
    FROM (SELECT +? AS lookup, id, run_at, partition_key, expires_at, (octet_length(payload) + COALESCE(octet_length(checkpoint), 0)) AS bytes, CASE WHEN (octet_length(payload) + COALESCE(octet_length(checkpoint), 0)) <= +? THEN payload END AS payload, CASE WHEN (octet_length(payload) + COALESCE(octet_length(checkpoint), 0)) <= +? THEN checkpoint END AS checkpoint, created_at, task_key, attempts, max_attempts, recoveries, serial_key, metadata, schedule_name, scheduled_for, workflow, parent_id IS NOT NULL OR has_dependents IS TRUE AS is_awaited
    FROM taskwheel_tasks INDEXED BY taskwheel_tasks_ready
    WHERE status = 'pending' AND blocked = 0 AND kind = +? AND (0 - priority) = +? AND run_at <= +? AND recoveries < +? AND (expires_at IS NULL OR expires_at > +?)
    ORDER BY run_at, id LIMIT +? );
UPDATE taskwheel_tasks NOT INDEXED
    SET status = 'processing', token = +?, lease = +?, consumer = +?, started_at = +? WHERE id IN (SELECT value
    FROM json_each(?));
COMMIT;

-- Claim no kind
SELECT +? AS now;

-- Claim when nothing is due
SELECT * FROM (SELECT +? AS lookup, (0 - priority) AS number, run_at, NULL AS kind
    FROM taskwheel_tasks INDEXED BY taskwheel_tasks_ready
    WHERE status = 'pending' AND blocked = 0 AND kind = +? AND (0 - priority) >= +? AND recoveries < +?
    ORDER BY (0 - priority), run_at LIMIT +?) UNION ALL SELECT -1, (SELECT COUNT(*) FROM taskwheel_leases
    WHERE id = +? AND expires_at > +?), +?, NULL UNION ALL SELECT -2, (SELECT MIN(id)
    FROM taskwheel_nudges), NULL, NULL UNION ALL SELECT -7, (SELECT MIN(id) FROM taskwheel_reviews), NULL, NULL
    UNION ALL SELECT -4, (SELECT MIN(task_id) FROM taskwheel_set_aside), NULL, NULL
    UNION ALL SELECT -6, MAX(COALESCE(usable_from, version)), NULL, NULL FROM taskwheel_migrations
    UNION ALL SELECT -3, CASE WHEN paused THEN 1 ELSE 0 END + CASE WHEN has_partitions THEN 2 ELSE 0 END + CASE WHEN concurrency IS NOT NULL OR rate_count IS NOT NULL THEN 4 ELSE 0 END, NULL, kind
    FROM taskwheel_kinds WHERE paused OR has_partitions OR concurrency IS NOT NULL OR rate_count IS NOT NULL
    UNION ALL SELECT -8, (SELECT id FROM taskwheel_arrivals INDEXED BY taskwheel_arrivals_kind
    WHERE kind IN ( +? ) LIMIT 1), NULL, NULL;

-- Claim tasks of two kinds
SELECT * FROM (SELECT +? AS lookup, (0 - priority) AS number, run_at, NULL AS kind
    FROM taskwheel_tasks INDEXED BY taskwheel_tasks_ready
    WHERE status = 'pending' AND blocked = 0 AND kind = +? AND (0 - priority) >= +? AND recoveries < +?
    ORDER BY (0 - priority), run_at LIMIT +?) UNION ALL SELECT *
    FROM (SELECT +? AS lookup, (0 - priority) AS number, run_at, NULL AS kind
    FROM taskwheel_tasks INDEXED BY taskwheel_tasks_ready
    WHERE status = 'pending' AND blocked = 0 AND kind = +? AND (0 - priority) >= +? AND recoveries < +?
    ORDER BY (0 - priority), run_at LIMIT +?) UNION ALL SELECT -1, (SELECT COUNT(*) FROM taskwheel_leases
    WHERE id = +? AND expires_at > +?), +?, NULL UNION ALL SELECT -2, (SELECT MIN(id)
    FROM taskwheel_nudges), NULL, NULL UNION ALL SELECT -7, (SELECT MIN(id) FROM taskwheel_reviews), NULL, NULL
    UNION ALL SELECT -4, (SELECT MIN(task_id) FROM taskwheel_set_aside), NULL, NULL
    UNION ALL SELECT -6, MAX(COALESCE(usable_from, version)), NULL, NULL FROM taskwheel_migrations
    UNION ALL SELECT -3, CASE WHEN paused THEN 1 ELSE 0 END + CASE WHEN has_partitions THEN 2 ELSE 0 END + CASE WHEN concurrency IS NOT NULL OR rate_count IS NOT NULL THEN 4 ELSE 0 END, NULL, kind
    FROM taskwheel_kinds WHERE paused OR has_partitions OR concurrency IS NOT NULL OR rate_count IS NOT NULL
    UNION ALL SELECT -8, (SELECT id FROM taskwheel_arrivals INDEXED BY taskwheel_arrivals_kind
    WHERE kind IN ( +?,+? ) LIMIT 1), NULL, NULL;
BEGIN IMMEDIATE;
SELECT *
    FROM (SELECT +? AS lookup, id, run_at, partition_key, expires_at, (octet_length(payload) + COALESCE(octet_length(checkpoint), 0)) AS bytes, CASE WHEN (octet_length(payload) + COALESCE(octet_length(checkpoint), 0)) <= +? THEN payload END AS payload, CASE WHEN (octet_length(payload) + COALESCE(octet_length(checkpoint), 0)) <= +? THEN checkpoint END AS checkpoint, created_at, task_key, attempts, max_attempts, recoveries, serial_key, metadata, schedule_name, scheduled_for, workflow, parent_id IS NOT NULL OR has_dependents IS TRUE AS is_awaited
    FROM taskwheel_tasks INDEXED BY taskwheel_tasks_ready
    WHERE status = 'pending' AND blocked = 0 AND kind = +? AND (0 - priority) = +? AND run_at <= +? AND recoveries < +? AND (expires_at IS NULL OR expires_at > +?)
    ORDER BY run_at, id LIMIT +? ) UNION ALL SELECT *
    FROM (SELECT +? AS lookup, id, run_at, partition_key, expires_at, (octet_length(payload) + COALESCE(octet_length(checkpoint), 0)) AS bytes, CASE WHEN (octet_length(payload) + COALESCE(octet_length(checkpoint), 0)) <= +? THEN payload END AS payload, CASE WHEN (octet_length(payload) + COALESCE(octet_length(checkpoint), 0)) <= +? THEN checkpoint END AS checkpoint, created_at, task_key, attempts, max_attempts, recoveries, serial_key, metadata, schedule_name, scheduled_for, workflow, parent_id IS NOT NULL OR has_dependents IS TRUE AS is_awaited
    FROM taskwheel_tasks INDEXED BY taskwheel_tasks_ready
    WHERE status = 'pending' AND blocked = 0 AND kind = +? AND (0 - priority) = +? AND run_at <= +? AND recoveries < +? AND (expires_at IS NULL OR expires_at > +?)
    ORDER BY run_at, id LIMIT +? );
UPDATE taskwheel_tasks NOT INDEXED
    SET status = 'processing', token = +?, lease = +?, consumer = +?, started_at = +? WHERE id IN (SELECT value
    FROM json_each(?));
COMMIT;

-- Claim more than the first look shows
SELECT * FROM (SELECT +? AS lookup, (0 - priority) AS number, run_at, NULL AS kind
    FROM taskwheel_tasks INDEXED BY taskwheel_tasks_ready
    WHERE status = 'pending' AND blocked = 0 AND kind = +? AND (0 - priority) >= +? AND recoveries < +?
    ORDER BY (0 - priority), run_at LIMIT +?) UNION ALL SELECT -1, (SELECT COUNT(*) FROM taskwheel_leases
    WHERE id = +? AND expires_at > +?), +?, NULL UNION ALL SELECT -2, (SELECT MIN(id)
    FROM taskwheel_nudges), NULL, NULL UNION ALL SELECT -7, (SELECT MIN(id) FROM taskwheel_reviews), NULL, NULL
    UNION ALL SELECT -4, (SELECT MIN(task_id) FROM taskwheel_set_aside), NULL, NULL
    UNION ALL SELECT -6, MAX(COALESCE(usable_from, version)), NULL, NULL FROM taskwheel_migrations
    UNION ALL SELECT -3, CASE WHEN paused THEN 1 ELSE 0 END + CASE WHEN has_partitions THEN 2 ELSE 0 END + CASE WHEN concurrency IS NOT NULL OR rate_count IS NOT NULL THEN 4 ELSE 0 END, NULL, kind
    FROM taskwheel_kinds WHERE paused OR has_partitions OR concurrency IS NOT NULL OR rate_count IS NOT NULL
    UNION ALL SELECT -8, (SELECT id FROM taskwheel_arrivals INDEXED BY taskwheel_arrivals_kind
    WHERE kind IN ( +? ) LIMIT 1), NULL, NULL; -- 2 times
BEGIN IMMEDIATE;
SELECT *
    FROM (SELECT +? AS lookup, id, run_at, partition_key, expires_at, (octet_length(payload) + COALESCE(octet_length(checkpoint), 0)) AS bytes, CASE WHEN (octet_length(payload) + COALESCE(octet_length(checkpoint), 0)) <= +? THEN payload END AS payload, CASE WHEN (octet_length(payload) + COALESCE(octet_length(checkpoint), 0)) <= +? THEN checkpoint END AS checkpoint, created_at, task_key, attempts, max_attempts, recoveries, serial_key, metadata, schedule_name, scheduled_for, workflow, parent_id IS NOT NULL OR has_dependents IS TRUE AS is_awaited
    FROM taskwheel_tasks INDEXED BY taskwheel_tasks_ready
    WHERE status = 'pending' AND blocked = 0 AND kind = +? AND (0 - priority) = +? AND run_at <= +? AND recoveries < +? AND (expires_at IS NULL OR expires_at > +?)
    ORDER BY run_at, id LIMIT +? );
UPDATE taskwheel_tasks NOT INDEXED
    SET status = 'processing', token = +?, lease = +?, consumer = +?, started_at = +? WHERE id IN (SELECT value
    FROM json_each(?));
COMMIT;
SELECT * FROM (SELECT +? AS lookup, (0 - priority) AS number, run_at, NULL AS kind
    FROM taskwheel_tasks INDEXED BY taskwheel_tasks_ready
    WHERE status = 'pending' AND blocked = 0 AND kind = +? AND (0 - priority) >= +? AND recoveries < +?
    ORDER BY (0 - priority), run_at LIMIT +?) UNION ALL SELECT *
    FROM (SELECT +? AS lookup, (0 - priority) AS number, run_at, NULL AS kind
    FROM taskwheel_tasks INDEXED BY taskwheel_tasks_ready
    WHERE status = 'pending' AND blocked = 0 AND kind = +? AND (0 - priority) >= +? AND recoveries < +?
    ORDER BY (0 - priority), run_at LIMIT +?) UNION ALL SELECT -1, (SELECT COUNT(*) FROM taskwheel_leases
    WHERE id = +? AND expires_at > +?), +?, NULL UNION ALL SELECT -2, (SELECT MIN(id)
    FROM taskwheel_nudges), NULL, NULL UNION ALL SELECT -7, (SELECT MIN(id) FROM taskwheel_reviews), NULL, NULL
    UNION ALL SELECT -4, (SELECT MIN(task_id) FROM taskwheel_set_aside), NULL, NULL
    UNION ALL SELECT -6, MAX(COALESCE(usable_from, version)), NULL, NULL FROM taskwheel_migrations
    UNION ALL SELECT -3, CASE WHEN paused THEN 1 ELSE 0 END + CASE WHEN has_partitions THEN 2 ELSE 0 END + CASE WHEN concurrency IS NOT NULL OR rate_count IS NOT NULL THEN 4 ELSE 0 END, NULL, kind
    FROM taskwheel_kinds WHERE paused OR has_partitions OR concurrency IS NOT NULL OR rate_count IS NOT NULL
    UNION ALL SELECT -8, (SELECT id FROM taskwheel_arrivals INDEXED BY taskwheel_arrivals_kind
    WHERE kind IN ( +? ) LIMIT 1), NULL, NULL;

-- Claim tasks of a kind with limits
SELECT * FROM (SELECT +? AS lookup, (0 - priority) AS number, run_at, NULL AS kind
    FROM taskwheel_tasks INDEXED BY taskwheel_tasks_ready
    WHERE status = 'pending' AND blocked = 0 AND kind = +? AND (0 - priority) >= +? AND recoveries < +?
    ORDER BY (0 - priority), run_at LIMIT +?) UNION ALL SELECT -1, (SELECT COUNT(*) FROM taskwheel_leases
    WHERE id = +? AND expires_at > +?), +?, NULL UNION ALL SELECT -2, (SELECT MIN(id)
    FROM taskwheel_nudges), NULL, NULL UNION ALL SELECT -7, (SELECT MIN(id) FROM taskwheel_reviews), NULL, NULL
    UNION ALL SELECT -4, (SELECT MIN(task_id) FROM taskwheel_set_aside), NULL, NULL
    UNION ALL SELECT -6, MAX(COALESCE(usable_from, version)), NULL, NULL FROM taskwheel_migrations
    UNION ALL SELECT -3, CASE WHEN paused THEN 1 ELSE 0 END + CASE WHEN has_partitions THEN 2 ELSE 0 END + CASE WHEN concurrency IS NOT NULL OR rate_count IS NOT NULL THEN 4 ELSE 0 END, NULL, kind
    FROM taskwheel_kinds WHERE paused OR has_partitions OR concurrency IS NOT NULL OR rate_count IS NOT NULL
    UNION ALL SELECT -8, (SELECT id FROM taskwheel_arrivals INDEXED BY taskwheel_arrivals_kind
    WHERE kind IN ( +? ) LIMIT 1), NULL, NULL;
BEGIN IMMEDIATE;
SELECT kind, paused, concurrency, rate_count, rate_period_micros, paced_until, partition_concurrency, partition_rate_count, partition_rate_period_micros
    FROM taskwheel_kinds WHERE kind IN (SELECT value FROM json_each(?)) ORDER BY kind;
SELECT kind, COUNT(*) AS running, +? AS now FROM taskwheel_tasks INDEXED BY taskwheel_tasks_running
    WHERE status = 'processing' AND kind IN (SELECT value FROM json_each(?)) GROUP BY kind
    UNION ALL SELECT NULL, 0, +?;
SELECT *
    FROM (SELECT +? AS lookup, id, run_at, partition_key, expires_at, (octet_length(payload) + COALESCE(octet_length(checkpoint), 0)) AS bytes, CASE WHEN (octet_length(payload) + COALESCE(octet_length(checkpoint), 0)) <= +? THEN payload END AS payload, CASE WHEN (octet_length(payload) + COALESCE(octet_length(checkpoint), 0)) <= +? THEN checkpoint END AS checkpoint, created_at, task_key, attempts, max_attempts, recoveries, serial_key, metadata, schedule_name, scheduled_for, workflow, parent_id IS NOT NULL OR has_dependents IS TRUE AS is_awaited
    FROM taskwheel_tasks INDEXED BY taskwheel_tasks_ready
    WHERE status = 'pending' AND blocked = 0 AND kind = +? AND (0 - priority) = +? AND run_at <= +? AND recoveries < +? AND (expires_at IS NULL OR expires_at > +?)
    ORDER BY run_at, id LIMIT +? );
UPDATE taskwheel_tasks NOT INDEXED
    SET status = 'processing', token = +?, lease = +?, consumer = +?, started_at = +? WHERE id IN (SELECT value
    FROM json_each(?));
UPDATE taskwheel_kinds SET paced_until = +? WHERE kind = +?;
COMMIT;

-- Claim a large task
SELECT * FROM (SELECT +? AS lookup, (0 - priority) AS number, run_at, NULL AS kind
    FROM taskwheel_tasks INDEXED BY taskwheel_tasks_ready
    WHERE status = 'pending' AND blocked = 0 AND kind = +? AND (0 - priority) >= +? AND recoveries < +?
    ORDER BY (0 - priority), run_at LIMIT +?) UNION ALL SELECT -1, (SELECT COUNT(*) FROM taskwheel_leases
    WHERE id = +? AND expires_at > +?), +?, NULL UNION ALL SELECT -2, (SELECT MIN(id)
    FROM taskwheel_nudges), NULL, NULL UNION ALL SELECT -7, (SELECT MIN(id) FROM taskwheel_reviews), NULL, NULL
    UNION ALL SELECT -4, (SELECT MIN(task_id) FROM taskwheel_set_aside), NULL, NULL
    UNION ALL SELECT -6, MAX(COALESCE(usable_from, version)), NULL, NULL FROM taskwheel_migrations
    UNION ALL SELECT -3, CASE WHEN paused THEN 1 ELSE 0 END + CASE WHEN has_partitions THEN 2 ELSE 0 END + CASE WHEN concurrency IS NOT NULL OR rate_count IS NOT NULL THEN 4 ELSE 0 END, NULL, kind
    FROM taskwheel_kinds WHERE paused OR has_partitions OR concurrency IS NOT NULL OR rate_count IS NOT NULL
    UNION ALL SELECT -8, (SELECT id FROM taskwheel_arrivals INDEXED BY taskwheel_arrivals_kind
    WHERE kind IN ( +? ) LIMIT 1), NULL, NULL;
BEGIN IMMEDIATE;
SELECT *
    FROM (SELECT +? AS lookup, id, run_at, partition_key, expires_at, (octet_length(payload) + COALESCE(octet_length(checkpoint), 0)) AS bytes, CASE WHEN (octet_length(payload) + COALESCE(octet_length(checkpoint), 0)) <= +? THEN payload END AS payload, CASE WHEN (octet_length(payload) + COALESCE(octet_length(checkpoint), 0)) <= +? THEN checkpoint END AS checkpoint, created_at, task_key, attempts, max_attempts, recoveries, serial_key, metadata, schedule_name, scheduled_for, workflow, parent_id IS NOT NULL OR has_dependents IS TRUE AS is_awaited
    FROM taskwheel_tasks INDEXED BY taskwheel_tasks_ready
    WHERE status = 'pending' AND blocked = 0 AND kind = +? AND (0 - priority) = +? AND run_at <= +? AND recoveries < +? AND (expires_at IS NULL OR expires_at > +?)
    ORDER BY run_at, id LIMIT +? );
UPDATE taskwheel_tasks NOT INDEXED
    SET status = 'processing', token = +?, lease = +?, consumer = +?, started_at = +? WHERE id IN (SELECT value
    FROM json_each(?));
SELECT id, payload, checkpoint FROM taskwheel_tasks NOT INDEXED WHERE id IN (SELECT value FROM json_each(?));
COMMIT;

-- Find a task by key
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, payload, checkpoint, output
    FROM taskwheel_tasks INDEXED BY taskwheel_tasks_key WHERE kind = +? AND task_key = +?;
SELECT task_id AS id, token, done, total FROM taskwheel_progress WHERE task_id IN (SELECT value
    FROM json_each(?));

-- Find a task by id
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, payload, checkpoint, output
    FROM taskwheel_tasks NOT INDEXED WHERE id IN (SELECT value FROM json_each(?));
SELECT task_id AS id, token, done, total FROM taskwheel_progress WHERE task_id IN (SELECT value
    FROM json_each(?));

-- Find a line's head
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, SUBSTR(payload, 1, 204) AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks INDEXED BY taskwheel_tasks_head
    WHERE serial_key = +? AND serial_key IS NOT NULL AND blocked = 0 AND finished_at IS NULL;
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, SUBSTR(payload, 1, 204) AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks INDEXED BY taskwheel_tasks_line WHERE serial_key = +? AND blocked > 0 ORDER BY id LIMIT 1;

-- List the consumers
SELECT MAX(version) AS version, MAX(COALESCE(usable_from, version)) AS usable_from FROM taskwheel_migrations;
SELECT id, consumer, host, kinds, schema_version, renewed_at, expires_at FROM taskwheel_leases
    WHERE expires_at > +?;

-- List the kinds
SELECT kind, paused, concurrency, rate_count, rate_period_micros, paced_until, partition_concurrency, partition_rate_count, partition_rate_period_micros, limits_set, declared_limits, failure_hook
    FROM taskwheel_kinds ORDER BY kind;

-- Count the tasks
SELECT +? AS now;
SELECT 0 AS part, kind, COUNT(*) AS tasks, COUNT(CASE WHEN run_at <= +? THEN 1 END) AS due, MIN(run_at) AS oldest
    FROM taskwheel_tasks INDEXED BY taskwheel_tasks_ready WHERE status = 'pending' AND blocked = 0 GROUP BY kind
    UNION ALL SELECT 1, kind, COUNT(*), 0, MIN(run_at) FROM taskwheel_tasks INDEXED BY taskwheel_tasks_line
    WHERE status = 'pending' AND blocked > 0 GROUP BY kind UNION ALL SELECT 2, kind, COUNT(*), 0, NULL
    FROM taskwheel_tasks INDEXED BY taskwheel_tasks_running WHERE status = 'processing' GROUP BY kind
    UNION ALL SELECT 3, kind, COUNT(*), 0, MIN(queue_run_at) FROM taskwheel_tasks INDEXED BY taskwheel_tasks_queue
    WHERE queue_state IS NOT NULL AND queue_state IN (0, 1) AND status = 'pending' AND (blocked + 0) = 0 AND queue_run_at <= +?
    GROUP BY kind UNION ALL SELECT 4, kind, COUNT(*), 0, MIN(queue_run_at)
    FROM taskwheel_tasks INDEXED BY taskwheel_tasks_queue
    WHERE queue_state IS NOT NULL AND queue_state IN (0, 1) AND status = 'pending' AND (blocked + 0) > 0 AND queue_run_at <= +?
    GROUP BY kind;
SELECT *
    FROM (SELECT +? AS lookup, COUNT(parked_at) AS parked, COUNT(CASE WHEN attempts > 0 AND parked_at IS NULL THEN 1 END) AS retrying
    FROM ( SELECT attempts, parked_at FROM taskwheel_tasks INDEXED BY taskwheel_tasks_ready
    WHERE status = 'pending' AND blocked = 0 AND kind = +? AND run_at > +? AND COALESCE(queue_run_at, run_at) > +?
    ORDER BY (0 - priority), run_at LIMIT 20000 ) not_due);
SELECT kind FROM taskwheel_tasks INDEXED BY taskwheel_tasks_finished WHERE finished_at IS NOT NULL
    ORDER BY kind LIMIT 1;
SELECT kind FROM taskwheel_tasks INDEXED BY taskwheel_tasks_finished
    WHERE finished_at IS NOT NULL AND kind > +? ORDER BY kind LIMIT 1;
SELECT * FROM (SELECT +? AS lookup, COUNT(*) AS tasks, MAX(finished_at) AS last_finished_at
    FROM (SELECT finished_at FROM taskwheel_tasks INDEXED BY taskwheel_tasks_finished
    WHERE kind = +? AND status = 'succeeded' AND (task_key IS NOT NULL) = +? AND finished_at >= +?
    ORDER BY finished_at DESC LIMIT 50000) latest) UNION ALL SELECT *
    FROM (SELECT +? AS lookup, COUNT(*) AS tasks, MAX(finished_at) AS last_finished_at FROM (SELECT finished_at
    FROM taskwheel_tasks INDEXED BY taskwheel_tasks_finished
    WHERE kind = +? AND status = 'succeeded' AND (task_key IS NOT NULL) = +? AND finished_at >= +?
    ORDER BY finished_at DESC LIMIT 50000) latest);
SELECT * FROM (SELECT +? AS lookup, MAX(id) AS id FROM (SELECT id, recoveries
    FROM taskwheel_tasks INDEXED BY taskwheel_tasks_finished
    WHERE kind = +? AND status = 'succeeded' AND (task_key IS NOT NULL) = +? AND finished_at >= +?
    ORDER BY finished_at DESC LIMIT 1000) latest WHERE recoveries > 0);
SELECT * FROM (SELECT +? AS lookup, COUNT(*) AS tasks, MAX(finished_at) AS last_finished_at
    FROM (SELECT finished_at FROM taskwheel_tasks INDEXED BY taskwheel_tasks_finished
    WHERE kind = +? AND status = 'failed' AND (task_key IS NOT NULL) = +? AND finished_at >= +?
    ORDER BY finished_at DESC LIMIT 50000) latest) UNION ALL SELECT *
    FROM (SELECT +? AS lookup, COUNT(*) AS tasks, MAX(finished_at) AS last_finished_at FROM (SELECT finished_at
    FROM taskwheel_tasks INDEXED BY taskwheel_tasks_finished
    WHERE kind = +? AND status = 'failed' AND (task_key IS NOT NULL) = +? AND finished_at >= +?
    ORDER BY finished_at DESC LIMIT 50000) latest);
SELECT * FROM (SELECT +? AS lookup, COUNT(*) AS tasks, MAX(finished_at) AS last_finished_at
    FROM (SELECT finished_at FROM taskwheel_tasks INDEXED BY taskwheel_tasks_finished
    WHERE kind = +? AND status = 'cancelled' AND (task_key IS NOT NULL) = +? AND finished_at >= +?
    ORDER BY finished_at DESC LIMIT 50000) latest) UNION ALL SELECT *
    FROM (SELECT +? AS lookup, COUNT(*) AS tasks, MAX(finished_at) AS last_finished_at FROM (SELECT finished_at
    FROM taskwheel_tasks INDEXED BY taskwheel_tasks_finished
    WHERE kind = +? AND status = 'cancelled' AND (task_key IS NOT NULL) = +? AND finished_at >= +?
    ORDER BY finished_at DESC LIMIT 50000) latest);

-- Chart the tasks
SELECT +? AS now;
SELECT kind FROM taskwheel_tasks INDEXED BY taskwheel_tasks_finished WHERE finished_at IS NOT NULL
    ORDER BY kind LIMIT 1;
SELECT kind FROM taskwheel_tasks INDEXED BY taskwheel_tasks_finished
    WHERE finished_at IS NOT NULL AND kind > +? ORDER BY kind LIMIT 1;
SELECT 1 FROM taskwheel_tasks INDEXED BY taskwheel_tasks_ready
    WHERE status = 'pending' AND blocked = 0 LIMIT 1 OFFSET +?;
SELECT status, ( CASE WHEN COALESCE(queue_run_at, run_at) > +? OR created_at > +? THEN NULL WHEN COALESCE(queue_run_at, run_at) < +? AND created_at < +? THEN +? WHEN COALESCE(queue_run_at, run_at) > created_at THEN COALESCE(queue_run_at, run_at) ELSE created_at END ) / 1000000 / 3600 AS due_step, ( finished_at ) / 1000000 / 3600 AS finished_step, COUNT(*) AS tasks
    FROM taskwheel_tasks INDEXED BY taskwheel_tasks_ready WHERE status = 'pending' AND blocked = 0
    GROUP BY 1, 2, 3;
SELECT 1 FROM taskwheel_tasks INDEXED BY taskwheel_tasks_line
    WHERE status = 'pending' AND blocked > 0 LIMIT 1 OFFSET +?;
SELECT status, ( CASE WHEN COALESCE(queue_run_at, run_at) > +? OR created_at > +? THEN NULL WHEN COALESCE(queue_run_at, run_at) < +? AND created_at < +? THEN +? WHEN COALESCE(queue_run_at, run_at) > created_at THEN COALESCE(queue_run_at, run_at) ELSE created_at END ) / 1000000 / 3600 AS due_step, ( finished_at ) / 1000000 / 3600 AS finished_step, COUNT(*) AS tasks
    FROM taskwheel_tasks INDEXED BY taskwheel_tasks_line WHERE status = 'pending' AND blocked > 0 GROUP BY 1, 2, 3;
SELECT 1 FROM taskwheel_tasks INDEXED BY taskwheel_tasks_running WHERE status = 'processing' LIMIT 1 OFFSET +?;
SELECT status, ( CASE WHEN COALESCE(queue_run_at, run_at) > +? OR created_at > +? THEN NULL WHEN COALESCE(queue_run_at, run_at) < +? AND created_at < +? THEN +? WHEN COALESCE(queue_run_at, run_at) > created_at THEN COALESCE(queue_run_at, run_at) ELSE created_at END ) / 1000000 / 3600 AS due_step, ( finished_at ) / 1000000 / 3600 AS finished_step, COUNT(*) AS tasks
    FROM taskwheel_tasks INDEXED BY taskwheel_tasks_running WHERE status = 'processing' GROUP BY 1, 2, 3;
SELECT 1 FROM taskwheel_tasks INDEXED BY taskwheel_tasks_finished WHERE kind IN (SELECT value
    FROM json_each(?)) AND status IN (SELECT value
    FROM json_each(?)) AND (task_key IS NOT NULL) IN (0, 1) AND finished_at >= +? AND finished_at <= +? LIMIT 1 OFFSET +?;
SELECT status, ( CASE WHEN COALESCE(queue_run_at, run_at) > +? OR created_at > +? THEN NULL WHEN COALESCE(queue_run_at, run_at) < +? AND created_at < +? THEN +? WHEN COALESCE(queue_run_at, run_at) > created_at THEN COALESCE(queue_run_at, run_at) ELSE created_at END ) / 1000000 / 3600 AS due_step, ( finished_at ) / 1000000 / 3600 AS finished_step, COUNT(*) AS tasks
    FROM taskwheel_tasks INDEXED BY taskwheel_tasks_finished WHERE kind IN (SELECT value
    FROM json_each(?)) AND status IN (SELECT value
    FROM json_each(?)) AND (task_key IS NOT NULL) IN (0, 1) AND finished_at >= +? AND finished_at <= +?
    GROUP BY 1, 2, 3;

-- List tasks
SELECT (SELECT id FROM taskwheel_tasks NOT INDEXED WHERE id BETWEEN +? AND +?
    ORDER BY id ASC LIMIT 1) AS low , (SELECT id FROM taskwheel_tasks NOT INDEXED WHERE id BETWEEN +? AND +?
    ORDER BY id DESC LIMIT 1) AS high;
SELECT id FROM taskwheel_tasks NOT INDEXED WHERE id BETWEEN +? AND +? ORDER BY id DESC LIMIT +?;
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, SUBSTR(payload, 1, 204) AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks NOT INDEXED WHERE id IN (SELECT value FROM json_each(?));
SELECT task_id AS id, token, done, total FROM taskwheel_progress WHERE task_id IN (SELECT value
    FROM json_each(?));

-- List tasks by id
SELECT id FROM taskwheel_tasks NOT INDEXED WHERE id IN (SELECT value
    FROM json_each(?)) AND CASE WHEN id BETWEEN +? AND +? THEN 1 ELSE 0 END = 1 ORDER BY id + 0 DESC LIMIT +?;
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, SUBSTR(payload, 1, 204) AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks NOT INDEXED WHERE id IN (SELECT value FROM json_each(?));
SELECT task_id AS id, token, done, total FROM taskwheel_progress WHERE task_id IN (SELECT value
    FROM json_each(?));

-- List tasks by key
SELECT kind FROM taskwheel_tasks INDEXED BY taskwheel_tasks_key WHERE task_key IS NOT NULL
    ORDER BY kind LIMIT 1;
SELECT kind FROM taskwheel_tasks INDEXED BY taskwheel_tasks_key WHERE task_key IS NOT NULL AND kind > +?
    ORDER BY kind LIMIT 1;
SELECT id FROM taskwheel_tasks INDEXED BY taskwheel_tasks_key WHERE kind IN (SELECT value
    FROM json_each(?)) AND task_key = +? AND CASE WHEN id BETWEEN +? AND +? THEN 1 ELSE 0 END = 1 AND CASE WHEN COALESCE(task_key, policy_key) = +? THEN 1 ELSE 0 END = 1
    ORDER BY id + 0 DESC LIMIT +?;
SELECT id FROM taskwheel_tasks NOT INDEXED WHERE id IN (SELECT task_id FROM taskwheel_keys
    WHERE task_key = +? ) AND CASE WHEN id BETWEEN +? AND +? THEN 1 ELSE 0 END = 1 AND CASE WHEN COALESCE(task_key, policy_key) = +? THEN 1 ELSE 0 END = 1
    ORDER BY id + 0 DESC LIMIT +?;
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, SUBSTR(payload, 1, 204) AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks NOT INDEXED WHERE id IN (SELECT value FROM json_each(?));
SELECT task_id AS id, token, done, total FROM taskwheel_progress WHERE task_id IN (SELECT value
    FROM json_each(?));

-- Save a checkpoint
BEGIN IMMEDIATE;
UPDATE taskwheel_tasks NOT INDEXED
    SET recoveries = CASE WHEN checkpoint = +? THEN recoveries ELSE 0 END, checkpoint = +?
    WHERE id = +? AND token = +? AND status = 'processing';
COMMIT;

-- Settle successes
BEGIN IMMEDIATE;
UPDATE taskwheel_tasks NOT INDEXED
    SET lease = NULL, status = 'succeeded', finished_at = +?, cancel_requested = FALSE, expires_at = NULL, queue_state = NULL, attempts = CASE WHEN attempts < 2147483647 THEN attempts + 1 ELSE attempts END, output = +?
    WHERE id IN (SELECT value
    FROM json_each(?)) AND token = +? AND status = 'processing' AND serial_key IS NULL AND partition_key IS NULL AND parent_id IS NULL AND has_dependents IS NOT TRUE;
COMMIT;

-- Settle successes again
BEGIN IMMEDIATE;
UPDATE taskwheel_tasks NOT INDEXED
    SET lease = NULL, status = 'succeeded', finished_at = +?, cancel_requested = FALSE, expires_at = NULL, queue_state = NULL, attempts = CASE WHEN attempts < 2147483647 THEN attempts + 1 ELSE attempts END, output = +?
    WHERE id IN (SELECT value
    FROM json_each(?)) AND token = +? AND status = 'processing' AND serial_key IS NULL AND partition_key IS NULL AND parent_id IS NULL AND has_dependents IS NOT TRUE;
UPDATE taskwheel_tasks NOT INDEXED
    SET lease = NULL, status = 'succeeded', finished_at = +?, cancel_requested = FALSE, expires_at = NULL, queue_state = NULL, attempts = CASE WHEN attempts < 2147483647 THEN attempts + 1 ELSE attempts END, output = +?
    WHERE id IN (SELECT value FROM json_each(?)) AND token = +? AND status = 'processing';
ROLLBACK;
BEGIN IMMEDIATE;
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks NOT INDEXED WHERE id IN (SELECT value FROM json_each(?)) AND status = 'processing';
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks NOT INDEXED WHERE id IN (SELECT value FROM json_each(?));
SELECT +? AS now;
COMMIT;

-- Settle a success with a serial key
BEGIN IMMEDIATE;
UPDATE taskwheel_tasks NOT INDEXED
    SET lease = NULL, status = 'succeeded', finished_at = +?, cancel_requested = FALSE, expires_at = NULL, queue_state = NULL, attempts = CASE WHEN attempts < 2147483647 THEN attempts + 1 ELSE attempts END, output = +?
    WHERE id = +? AND token = +? AND status = 'processing' AND serial_key IS NULL AND partition_key IS NULL AND parent_id IS NULL AND has_dependents IS NOT TRUE;
UPDATE taskwheel_tasks NOT INDEXED
    SET lease = NULL, status = 'succeeded', finished_at = +?, cancel_requested = FALSE, expires_at = NULL, queue_state = NULL, attempts = CASE WHEN attempts < 2147483647 THEN attempts + 1 ELSE attempts END, output = +?
    WHERE id = +? AND token = +? AND status = 'processing';
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks NOT INDEXED WHERE id IN (SELECT value
    FROM json_each(?)) AND NOT (serial_key IS NULL AND partition_key IS NULL AND parent_id IS NULL AND has_dependents IS NOT TRUE);
INSERT INTO taskwheel_nudges (serial_key, kind, due_at) VALUES (+?,+?,+?);
COMMIT;

-- Settle one of each other outcome
BEGIN IMMEDIATE;
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks NOT INDEXED WHERE id IN (SELECT value FROM json_each(?)) AND status = 'processing';
SELECT +? AS now;
SELECT kind, failure_hook FROM taskwheel_kinds WHERE kind IN (SELECT value
    FROM json_each(?)) AND failure_hook IS NOT NULL;
UPDATE taskwheel_tasks NOT INDEXED
    SET run_at = CASE WHEN id IN (…) THEN +? ELSE +? END, status = CASE WHEN id IN (…) THEN +? WHEN id IN (…) THEN +? WHEN id IN (…) THEN +? ELSE +? END, finished_at = CASE WHEN id IN (…) THEN +? ELSE +? END, attempts = CASE WHEN id IN (…) THEN +? ELSE +? END, last_error = CASE WHEN id IN (…) THEN +? ELSE +? END, failures = CASE WHEN id IN (…) THEN +? ELSE +? END, lease = +?, output = CASE WHEN id IN (…) THEN +? ELSE +? END, failure_cause = CASE WHEN id IN (…) THEN +? ELSE +? END
    WHERE id IN (SELECT value FROM json_each(?));
COMMIT;

-- Settle successes, one stale
BEGIN IMMEDIATE;
UPDATE taskwheel_tasks NOT INDEXED
    SET lease = NULL, status = 'succeeded', finished_at = +?, cancel_requested = FALSE, expires_at = NULL, queue_state = NULL, attempts = CASE WHEN attempts < 2147483647 THEN attempts + 1 ELSE attempts END, output = +?
    WHERE id IN (SELECT value
    FROM json_each(?)) AND token = CASE WHEN id IN (…) THEN +? ELSE +? END AND status = 'processing' AND serial_key IS NULL AND partition_key IS NULL AND parent_id IS NULL AND has_dependents IS NOT TRUE;
UPDATE taskwheel_tasks NOT INDEXED
    SET lease = NULL, status = 'succeeded', finished_at = +?, cancel_requested = FALSE, expires_at = NULL, queue_state = NULL, attempts = CASE WHEN attempts < 2147483647 THEN attempts + 1 ELSE attempts END, output = +?
    WHERE id IN (SELECT value
    FROM json_each(?)) AND token = CASE WHEN id IN (…) THEN +? ELSE +? END AND status = 'processing';
ROLLBACK;
BEGIN IMMEDIATE;
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks NOT INDEXED WHERE id IN (SELECT value FROM json_each(?)) AND status = 'processing';
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks NOT INDEXED WHERE id IN (SELECT value FROM json_each(?));
SELECT +? AS now;
UPDATE taskwheel_tasks NOT INDEXED SET status = +?, finished_at = +?, attempts = +?, lease = +?
    WHERE id IN (SELECT value FROM json_each(?));
COMMIT;

-- Abandon a claim
SELECT id FROM taskwheel_tasks INDEXED BY taskwheel_tasks_running
    WHERE status = 'processing' AND token IN (SELECT value FROM json_each(?));
BEGIN IMMEDIATE;
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks NOT INDEXED WHERE id IN (SELECT value FROM json_each(?)) ORDER BY id;
SELECT +? AS now;
UPDATE taskwheel_tasks NOT INDEXED SET status = +?, lease = +?, token = +? WHERE id IN (SELECT value
    FROM json_each(?));
COMMIT;

-- Save progress
SELECT DISTINCT lease FROM taskwheel_progress WHERE lease NOT IN (SELECT id FROM taskwheel_leases);
BEGIN IMMEDIATE;
DELETE FROM taskwheel_progress WHERE lease IN (SELECT value FROM json_each(?));
INSERT INTO taskwheel_progress (lease, task_id, token, done, total) VALUES (+?,+?,+?,+?,+?),(+?,+?,+?,+?,+?);
COMMIT;

-- Find a running task
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, payload, checkpoint, output
    FROM taskwheel_tasks NOT INDEXED WHERE id IN (SELECT value FROM json_each(?));
SELECT task_id AS id, token, done, total FROM taskwheel_progress WHERE task_id IN (SELECT value
    FROM json_each(?));

-- Enqueue in the caller's transaction
INSERT INTO taskwheel_tasks (created_at, run_at, kind, payload) VALUES ( +?, +?, +?, +? );

-- Complete in the caller's transaction
UPDATE taskwheel_tasks NOT INDEXED
    SET lease = NULL, status = 'succeeded', finished_at = +?, cancel_requested = FALSE, expires_at = NULL, queue_state = NULL, attempts = CASE WHEN attempts < 2147483647 THEN attempts + 1 ELSE attempts END, output = +?
    WHERE id = +? AND token = +? AND status = 'processing' AND serial_key IS NULL AND partition_key IS NULL AND parent_id IS NULL AND has_dependents IS NOT TRUE;

-- Complete in the caller's transaction, with a serial key
UPDATE taskwheel_tasks NOT INDEXED
    SET lease = NULL, status = 'succeeded', finished_at = +?, cancel_requested = FALSE, expires_at = NULL, queue_state = NULL, attempts = CASE WHEN attempts < 2147483647 THEN attempts + 1 ELSE attempts END, output = +?
    WHERE id = +? AND token = +? AND status = 'processing' AND serial_key IS NULL AND partition_key IS NULL AND parent_id IS NULL AND has_dependents IS NOT TRUE;
UPDATE taskwheel_tasks NOT INDEXED
    SET lease = NULL, status = 'succeeded', finished_at = +?, cancel_requested = FALSE, expires_at = NULL, queue_state = NULL, attempts = CASE WHEN attempts < 2147483647 THEN attempts + 1 ELSE attempts END, output = +?
    WHERE id = +? AND token = +? AND status = 'processing';
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks NOT INDEXED WHERE id IN (SELECT value
    FROM json_each(?)) AND NOT (serial_key IS NULL AND partition_key IS NULL AND parent_id IS NULL AND has_dependents IS NOT TRUE);
INSERT INTO taskwheel_nudges (serial_key, kind, due_at) VALUES (+?,+?,+?);

-- Complete a batch in the caller's transaction
SAVEPOINT taskwheel_batch;
UPDATE taskwheel_tasks NOT INDEXED
    SET lease = NULL, status = 'succeeded', finished_at = +?, cancel_requested = FALSE, expires_at = NULL, queue_state = NULL, attempts = CASE WHEN attempts < 2147483647 THEN attempts + 1 ELSE attempts END, output = +?
    WHERE id IN (SELECT value
    FROM json_each(?)) AND token = +? AND status = 'processing' AND serial_key IS NULL AND partition_key IS NULL AND parent_id IS NULL AND has_dependents IS NOT TRUE;

-- Recover when every lease lives
SELECT MAX(version) AS version, MAX(COALESCE(usable_from, version)) AS usable_from FROM taskwheel_migrations;
SELECT 0 AS finding, lease AS id FROM (SELECT DISTINCT COALESCE(lease, 0) AS lease
    FROM taskwheel_tasks INDEXED BY taskwheel_tasks_running WHERE status = 'processing') in_use
    WHERE lease NOT IN (SELECT id FROM taskwheel_leases) UNION ALL SELECT 1, id FROM taskwheel_leases
    WHERE expires_at <= +? UNION ALL SELECT 3, CASE WHEN (SELECT MIN(expires_at) FROM taskwheel_tasks
    WHERE expires_at IS NOT NULL) <= +? THEN 1 END UNION ALL SELECT 4, MIN(task_id) FROM taskwheel_waiters
    UNION ALL SELECT 5, MIN(id) FROM taskwheel_reviews UNION ALL SELECT 6, MIN(id) FROM taskwheel_arrivals
    UNION ALL SELECT 7, NULLIF(COUNT(*), 0) FROM taskwheel_kinds WHERE has_partitions
    UNION ALL SELECT 2, MIN(task_id) FROM taskwheel_set_aside WHERE tried_at <= +? - +?;
SELECT serial_key FROM taskwheel_tasks INDEXED BY taskwheel_tasks_line WHERE blocked > 0 AND serial_key > +?
    ORDER BY serial_key LIMIT 500;
BEGIN IMMEDIATE;
SELECT id, serial_key, status FROM taskwheel_tasks INDEXED BY taskwheel_tasks_head
    WHERE serial_key IN (SELECT value
    FROM json_each(?)) AND serial_key IS NOT NULL AND blocked = 0 AND finished_at IS NULL;
COMMIT;

-- Recover two tasks
SELECT MAX(version) AS version, MAX(COALESCE(usable_from, version)) AS usable_from FROM taskwheel_migrations;
SELECT 0 AS finding, lease AS id FROM (SELECT DISTINCT COALESCE(lease, 0) AS lease
    FROM taskwheel_tasks INDEXED BY taskwheel_tasks_running WHERE status = 'processing') in_use
    WHERE lease NOT IN (SELECT id FROM taskwheel_leases) UNION ALL SELECT 1, id FROM taskwheel_leases
    WHERE expires_at <= +? UNION ALL SELECT 3, CASE WHEN (SELECT MIN(expires_at) FROM taskwheel_tasks
    WHERE expires_at IS NOT NULL) <= +? THEN 1 END UNION ALL SELECT 4, MIN(task_id) FROM taskwheel_waiters
    UNION ALL SELECT 5, MIN(id) FROM taskwheel_reviews UNION ALL SELECT 6, MIN(id) FROM taskwheel_arrivals
    UNION ALL SELECT 7, NULLIF(COUNT(*), 0) FROM taskwheel_kinds WHERE has_partitions
    UNION ALL SELECT 2, MIN(task_id) FROM taskwheel_set_aside WHERE tried_at <= +? - +?;
SELECT id FROM taskwheel_tasks INDEXED BY taskwheel_tasks_running
    WHERE status = 'processing' AND COALESCE(lease, 0) IN (SELECT value
    FROM json_each(?)) AND COALESCE(lease, 0) NOT IN (SELECT id
    FROM taskwheel_leases) AND id NOT IN (SELECT task_id FROM taskwheel_set_aside);
BEGIN IMMEDIATE;
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks NOT INDEXED WHERE id IN (SELECT value
    FROM json_each(?)) AND status = 'processing' AND COALESCE(lease, 0) IN (SELECT value
    FROM json_each(?)) AND COALESCE(lease, 0) NOT IN (SELECT id FROM taskwheel_leases) ORDER BY id LIMIT +?;
SELECT +? AS now;
UPDATE taskwheel_tasks NOT INDEXED
    SET status = +?, recoveries = +?, last_error = +?, failures = +?, lease = +?, token = +?
    WHERE id IN (SELECT value FROM json_each(?));
COMMIT;
SELECT serial_key FROM taskwheel_tasks INDEXED BY taskwheel_tasks_line WHERE blocked > 0 AND serial_key > +?
    ORDER BY serial_key LIMIT 500;
BEGIN IMMEDIATE;
SELECT id, serial_key, status FROM taskwheel_tasks INDEXED BY taskwheel_tasks_head
    WHERE serial_key IN (SELECT value
    FROM json_each(?)) AND serial_key IS NOT NULL AND blocked = 0 AND finished_at IS NULL;
COMMIT;

-- Prune
SELECT MAX(version) AS version, MAX(COALESCE(usable_from, version)) AS usable_from FROM taskwheel_migrations;
SELECT name FROM taskwheel_cursors WHERE terms LIKE +? OR earlier_terms LIKE +?;
SELECT id FROM taskwheel_tasks INDEXED BY taskwheel_tasks_finished WHERE kind IN (SELECT value
    FROM json_each(?)) AND (task_key IS NOT NULL) = +? AND status IN ('succeeded', 'cancelled') AND finished_at <= +? - +? AND CASE WHEN (COALESCE(policy, '') <> 'throttle' OR finished_at <= +? - policy_micros) AND (hook IS NULL OR NOT EXISTS ( SELECT 1
    FROM taskwheel_tasks called
    WHERE called.id = taskwheel_tasks.hook AND called.finished_at IS NULL)) AND (parent_id IS NULL OR NOT EXISTS ( SELECT 1
    FROM taskwheel_tasks waiter
    WHERE waiter.id = taskwheel_tasks.parent_id AND waiter.status NOT IN ('succeeded', 'cancelled'))) AND NOT EXISTS ( SELECT 1
    FROM taskwheel_dependencies link
    WHERE link.target_id = taskwheel_tasks.id AND ( SELECT waiter.status NOT IN ('succeeded', 'cancelled')
    FROM taskwheel_tasks waiter
    WHERE waiter.id = link.task_id)) THEN 1 ELSE 0 END = 1 AND id NOT IN (SELECT task_id
    FROM taskwheel_set_aside) LIMIT +?;
BEGIN IMMEDIATE;
SELECT id, policy, SUBSTR(workflow, 1, 1) AS workflow FROM taskwheel_tasks NOT INDEXED
    WHERE id IN (SELECT value
    FROM json_each(?)) AND CASE WHEN status IN ('succeeded', 'cancelled') AND finished_at <= +? - +? AND CASE WHEN (COALESCE(policy, '') <> 'throttle' OR finished_at <= +? - policy_micros) AND (hook IS NULL OR NOT EXISTS ( SELECT 1
    FROM taskwheel_tasks called
    WHERE called.id = taskwheel_tasks.hook AND called.finished_at IS NULL)) AND (parent_id IS NULL OR NOT EXISTS ( SELECT 1
    FROM taskwheel_tasks waiter
    WHERE waiter.id = taskwheel_tasks.parent_id AND waiter.status NOT IN ('succeeded', 'cancelled'))) AND NOT EXISTS ( SELECT 1
    FROM taskwheel_dependencies link
    WHERE link.target_id = taskwheel_tasks.id AND ( SELECT waiter.status NOT IN ('succeeded', 'cancelled')
    FROM taskwheel_tasks waiter WHERE waiter.id = link.task_id)) THEN 1 ELSE 0 END = 1 THEN 1 ELSE 0 END = 1;
DELETE FROM taskwheel_tasks WHERE id IN (SELECT value FROM json_each(?));
DELETE FROM taskwheel_steps WHERE task_id IN (SELECT value FROM json_each(?));
COMMIT;
SELECT id FROM taskwheel_tasks INDEXED BY taskwheel_tasks_finished WHERE kind IN (SELECT value
    FROM json_each(?)) AND (task_key IS NOT NULL) = +? AND status IN ('failed') AND blocked + 0 = 0 AND finished_at <= +? - +? AND CASE WHEN (COALESCE(policy, '') <> 'throttle' OR finished_at <= +? - policy_micros) AND (hook IS NULL OR NOT EXISTS ( SELECT 1
    FROM taskwheel_tasks called
    WHERE called.id = taskwheel_tasks.hook AND called.finished_at IS NULL)) AND (parent_id IS NULL OR NOT EXISTS ( SELECT 1
    FROM taskwheel_tasks waiter
    WHERE waiter.id = taskwheel_tasks.parent_id AND waiter.status NOT IN ('succeeded', 'cancelled'))) AND NOT EXISTS ( SELECT 1
    FROM taskwheel_dependencies link
    WHERE link.target_id = taskwheel_tasks.id AND ( SELECT waiter.status NOT IN ('succeeded', 'cancelled')
    FROM taskwheel_tasks waiter
    WHERE waiter.id = link.task_id)) THEN 1 ELSE 0 END = 1 AND id NOT IN (SELECT task_id
    FROM taskwheel_set_aside) LIMIT +?;
SELECT id FROM taskwheel_tasks INDEXED BY taskwheel_tasks_finished WHERE kind IN (SELECT value
    FROM json_each(?)) AND (task_key IS NOT NULL) = +? AND status IN ('succeeded', 'cancelled') AND finished_at <= +? - +? AND CASE WHEN (COALESCE(policy, '') <> 'throttle' OR finished_at <= +? - policy_micros) AND (hook IS NULL OR NOT EXISTS ( SELECT 1
    FROM taskwheel_tasks called
    WHERE called.id = taskwheel_tasks.hook AND called.finished_at IS NULL)) AND (parent_id IS NULL OR NOT EXISTS ( SELECT 1
    FROM taskwheel_tasks waiter
    WHERE waiter.id = taskwheel_tasks.parent_id AND waiter.status NOT IN ('succeeded', 'cancelled'))) AND NOT EXISTS ( SELECT 1
    FROM taskwheel_dependencies link
    WHERE link.target_id = taskwheel_tasks.id AND ( SELECT waiter.status NOT IN ('succeeded', 'cancelled')
    FROM taskwheel_tasks waiter
    WHERE waiter.id = link.task_id)) THEN 1 ELSE 0 END = 1 AND id NOT IN (SELECT task_id
    FROM taskwheel_set_aside) LIMIT +?;
SELECT id FROM taskwheel_tasks INDEXED BY taskwheel_tasks_finished WHERE kind IN (SELECT value
    FROM json_each(?)) AND (task_key IS NOT NULL) = +? AND status IN ('failed') AND blocked + 0 = 0 AND finished_at <= +? - +? AND CASE WHEN (COALESCE(policy, '') <> 'throttle' OR finished_at <= +? - policy_micros) AND (hook IS NULL OR NOT EXISTS ( SELECT 1
    FROM taskwheel_tasks called
    WHERE called.id = taskwheel_tasks.hook AND called.finished_at IS NULL)) AND (parent_id IS NULL OR NOT EXISTS ( SELECT 1
    FROM taskwheel_tasks waiter
    WHERE waiter.id = taskwheel_tasks.parent_id AND waiter.status NOT IN ('succeeded', 'cancelled'))) AND NOT EXISTS ( SELECT 1
    FROM taskwheel_dependencies link
    WHERE link.target_id = taskwheel_tasks.id AND ( SELECT waiter.status NOT IN ('succeeded', 'cancelled')
    FROM taskwheel_tasks waiter
    WHERE waiter.id = link.task_id)) THEN 1 ELSE 0 END = 1 AND id NOT IN (SELECT task_id
    FROM taskwheel_set_aside) LIMIT +?;

-- Declare a schedule
SELECT name, cron, dialect, timezone, enabled, kind, payload, max_attempts, group_name, description, overlap, misfire, starts_at, ends_at, exclusions, jitter, shards, declaration
    FROM taskwheel_schedules WHERE name IN (SELECT value FROM json_each(?));
BEGIN IMMEDIATE;
SELECT name, cron, dialect, timezone, enabled, kind, payload, max_attempts, group_name, description, overlap, misfire, starts_at, ends_at, exclusions, jitter, shards, declaration
    FROM taskwheel_schedules WHERE name = +?;
INSERT INTO taskwheel_schedules (name, cron, dialect, timezone, enabled, kind, payload, max_attempts, group_name, description, overlap, misfire, starts_at, ends_at, exclusions, jitter, shards, declaration)
    VALUES (+?,+?,+?,+?,+?,+?,+?,+?,+?,+?,+?,+?,+?,+?,+?,+?,+?,+?);
SELECT +? AS now;
INSERT INTO taskwheel_cursors (name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before)
    VALUES (+?,+?,+?,+?,+?,+?,+?,+?,+?,+?,+?) ON CONFLICT (name) DO UPDATE SET name = excluded.name;
SELECT name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before
    FROM taskwheel_cursors WHERE name IN (SELECT value FROM json_each(?));
INSERT INTO taskwheel_cursors (name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before)
    VALUES (+?,+?,+?,+?,+?,+?,+?,+?,+?,+?,+?) ON CONFLICT (name) DO UPDATE
    SET version = excluded.version, terms = excluded.terms, since = excluded.since, fired_through = excluded.fired_through, skips = excluded.skips, earlier_terms = excluded.earlier_terms, refusal = excluded.refusal, edit_timing = excluded.edit_timing, edit_at = excluded.edit_at, edit_not_before = excluded.edit_not_before;
COMMIT;

-- Edit a schedule
SELECT name, cron, dialect, timezone, enabled, kind, payload, max_attempts, group_name, description, overlap, misfire, starts_at, ends_at, exclusions, jitter, shards, declaration
    FROM taskwheel_schedules WHERE name IN (SELECT value FROM json_each(?));
BEGIN IMMEDIATE;
SELECT name, cron, dialect, timezone, enabled, kind, payload, max_attempts, group_name, description, overlap, misfire, starts_at, ends_at, exclusions, jitter, shards, declaration
    FROM taskwheel_schedules WHERE name = +?;
UPDATE taskwheel_schedules
    SET name = +?, cron = +?, dialect = +?, timezone = +?, enabled = +?, kind = +?, payload = +?, max_attempts = +?, group_name = +?, description = +?, overlap = +?, misfire = +?, starts_at = +?, ends_at = +?, exclusions = +?, jitter = +?, shards = +?, declaration = +?
    WHERE name = +?;
SELECT +? AS now;
INSERT INTO taskwheel_cursors (name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before)
    VALUES (+?,+?,+?,+?,+?,+?,+?,+?,+?,+?,+?) ON CONFLICT (name) DO UPDATE SET name = excluded.name;
SELECT name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before
    FROM taskwheel_cursors WHERE name IN (SELECT value FROM json_each(?));
INSERT INTO taskwheel_cursors (name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before)
    VALUES (+?,+?,+?,+?,+?,+?,+?,+?,+?,+?,+?) ON CONFLICT (name) DO UPDATE
    SET version = excluded.version, terms = excluded.terms, since = excluded.since, fired_through = excluded.fired_through, skips = excluded.skips, earlier_terms = excluded.earlier_terms, refusal = excluded.refusal, edit_timing = excluded.edit_timing, edit_at = excluded.edit_at, edit_not_before = excluded.edit_not_before;
COMMIT;

-- Read the schedules
SELECT name, cron, dialect, timezone, enabled, kind, payload, max_attempts, group_name, description, overlap, misfire, starts_at, ends_at, exclusions, jitter, shards, declaration
    FROM taskwheel_schedules ORDER BY name;

-- Look for edits to schedules
SELECT MAX(edits) AS revision FROM taskwheel_schedule_edits;

-- Delete a schedule
SELECT name, cron, dialect, timezone, enabled, kind, payload, max_attempts, group_name, description, overlap, misfire, starts_at, ends_at, exclusions, jitter, shards, declaration
    FROM taskwheel_schedules WHERE name IN (SELECT value FROM json_each(?));
BEGIN IMMEDIATE;
SELECT name, cron, dialect, timezone, enabled, kind, payload, max_attempts, group_name, description, overlap, misfire, starts_at, ends_at, exclusions, jitter, shards, declaration
    FROM taskwheel_schedules WHERE name = +?;
DELETE FROM taskwheel_schedules WHERE name = +?;
SELECT +? AS now;
INSERT INTO taskwheel_cursors (name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before)
    VALUES (+?,+?,+?,+?,+?,+?,+?,+?,+?,+?,+?) ON CONFLICT (name) DO UPDATE SET name = excluded.name;
SELECT name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before
    FROM taskwheel_cursors WHERE name IN (SELECT value FROM json_each(?));
INSERT INTO taskwheel_cursors (name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before)
    VALUES (+?,+?,+?,+?,+?,+?,+?,+?,+?,+?,+?) ON CONFLICT (name) DO UPDATE
    SET version = excluded.version, terms = excluded.terms, since = excluded.since, fired_through = excluded.fired_through, skips = excluded.skips, earlier_terms = excluded.earlier_terms, refusal = excluded.refusal, edit_timing = excluded.edit_timing, edit_at = excluded.edit_at, edit_not_before = excluded.edit_not_before;
COMMIT;

-- Edit a schedule in a user's table
SELECT CAST(`name` AS TEXT) COLLATE BINARY AS name, CAST(`cron` AS TEXT) COLLATE BINARY AS `cron`, CAST(`status` AS TEXT) COLLATE BINARY AS `enabled`
    FROM `jobs` WHERE 1 = 1;
SELECT name, lower(type) AS type, NULL AS max_chars, NOT `notnull` AS nullable, dflt_value IS NOT NULL OR (pk = 1 AND lower(type) = 'integer') AS has_default
    FROM pragma_table_info(+?, +?);
BEGIN IMMEDIATE;
INSERT INTO taskwheel_cursors (name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before)
    VALUES (+?,+?,+?,+?,+?,+?,+?,+?,+?,+?,+?) ON CONFLICT (name) DO UPDATE SET name = excluded.name;
SELECT name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before
    FROM taskwheel_cursors WHERE name IN (SELECT value FROM json_each(?));
SELECT CAST(`name` AS TEXT) COLLATE BINARY AS name, CAST(`cron` AS TEXT) COLLATE BINARY AS `cron`, CAST(`status` AS TEXT) COLLATE BINARY AS `enabled`
    FROM `jobs` WHERE 1 = 1;
UPDATE `jobs` SET `status` = +? WHERE COALESCE(CAST(`name` AS TEXT) COLLATE BINARY, '') = +?;
SELECT CAST(`name` AS TEXT) COLLATE BINARY AS name, CAST(`cron` AS TEXT) COLLATE BINARY AS `cron`, CAST(`status` AS TEXT) COLLATE BINARY AS `enabled`
    FROM `jobs` WHERE 1 = 1;
SELECT +? AS now;
INSERT INTO taskwheel_cursors (name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before)
    VALUES (+?,+?,+?,+?,+?,+?,+?,+?,+?,+?,+?) ON CONFLICT (name) DO UPDATE SET name = excluded.name;
SELECT name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before
    FROM taskwheel_cursors WHERE name IN (SELECT value FROM json_each(?));
INSERT INTO taskwheel_cursors (name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before)
    VALUES (+?,+?,+?,+?,+?,+?,+?,+?,+?,+?,+?) ON CONFLICT (name) DO UPDATE
    SET version = excluded.version, terms = excluded.terms, since = excluded.since, fired_through = excluded.fired_through, skips = excluded.skips, earlier_terms = excluded.earlier_terms, refusal = excluded.refusal, edit_timing = excluded.edit_timing, edit_at = excluded.edit_at, edit_not_before = excluded.edit_not_before;
COMMIT;

-- Record a scheduler
BEGIN IMMEDIATE;
INSERT INTO taskwheel_schedulers (id, seen_at, expires_at, profile) VALUES (+?, +?, +?, +?)
    ON CONFLICT (id) DO UPDATE
    SET seen_at = excluded.seen_at, expires_at = excluded.expires_at, profile = excluded.profile;
COMMIT;

-- Read the schedulers
SELECT id, seen_at, expires_at, profile FROM taskwheel_schedulers;

-- Forget a scheduler
BEGIN IMMEDIATE;
DELETE FROM taskwheel_schedulers WHERE id IN (SELECT value FROM json_each(?));
COMMIT;

-- Remove deleted schedules' cursors
SELECT name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before
    FROM taskwheel_cursors WHERE (terms = +? OR edit_timing = +?) AND name NOT IN (SELECT name
    FROM taskwheel_schedules);
BEGIN IMMEDIATE;
INSERT INTO taskwheel_cursors (name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before)
    VALUES (+?,+?,+?,+?,+?,+?,+?,+?,+?,+?,+?) ON CONFLICT (name) DO UPDATE SET name = excluded.name;
SELECT name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before
    FROM taskwheel_cursors WHERE name IN (SELECT value FROM json_each(?));
DELETE FROM taskwheel_cursors WHERE name IN (SELECT value FROM json_each(?));
COMMIT;

-- Fire two schedules
SELECT MAX(version) AS version, MAX(COALESCE(usable_from, version)) AS usable_from FROM taskwheel_migrations;
BEGIN IMMEDIATE;
INSERT INTO taskwheel_cursors (name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before)
    VALUES (+?,+?,+?,+?,+?,+?,+?,+?,+?,+?,+?),(+?,+?,+?,+?,+?,+?,+?,+?,+?,+?,+?) ON CONFLICT (name) DO UPDATE
    SET name = excluded.name;
SELECT name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before
    FROM taskwheel_cursors WHERE name IN (SELECT value FROM json_each(?));
SELECT +? AS now;
INSERT INTO taskwheel_cursors (name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before)
    VALUES (+?,+?,+?,+?,+?,+?,+?,+?,+?,+?,+?),(+?,+?,+?,+?,+?,+?,+?,+?,+?,+?,+?) ON CONFLICT (name) DO UPDATE
    SET version = excluded.version, terms = excluded.terms, since = excluded.since, fired_through = excluded.fired_through, skips = excluded.skips, earlier_terms = excluded.earlier_terms, refusal = excluded.refusal, edit_timing = excluded.edit_timing, edit_at = excluded.edit_at, edit_not_before = excluded.edit_not_before;
INSERT INTO taskwheel_tasks (created_at, run_at, kind, payload, schedule_name, scheduled_for) SELECT +?, +?, *
    FROM ( VALUES (+?,+?,+?,+?),(+?,+?,+?,+?) ) WHERE TRUE;
COMMIT;

-- Fire, and skip for an earlier run
SELECT MAX(version) AS version, MAX(COALESCE(usable_from, version)) AS usable_from FROM taskwheel_migrations;
BEGIN IMMEDIATE;
INSERT INTO taskwheel_cursors (name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before)
    VALUES (+?,+?,+?,+?,+?,+?,+?,+?,+?,+?,+?) ON CONFLICT (name) DO UPDATE SET name = excluded.name;
SELECT name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before
    FROM taskwheel_cursors WHERE name IN (SELECT value FROM json_each(?));
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks INDEXED BY taskwheel_tasks_live WHERE schedule_name IN (SELECT value
    FROM json_each(?)) AND schedule_name IS NOT NULL AND finished_at IS NULL AND CASE WHEN COALESCE(serial_key, '') NOT LIKE 'taskwheel:backfill:%' THEN 1 ELSE 0 END = 1;
SELECT +? AS now;
INSERT INTO taskwheel_cursors (name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before)
    VALUES (+?,+?,+?,+?,+?,+?,+?,+?,+?,+?,+?) ON CONFLICT (name) DO UPDATE
    SET version = excluded.version, terms = excluded.terms, since = excluded.since, fired_through = excluded.fired_through, skips = excluded.skips, earlier_terms = excluded.earlier_terms, refusal = excluded.refusal, edit_timing = excluded.edit_timing, edit_at = excluded.edit_at, edit_not_before = excluded.edit_not_before;
COMMIT;

-- Fire, and replace an earlier run
SELECT MAX(version) AS version, MAX(COALESCE(usable_from, version)) AS usable_from FROM taskwheel_migrations;
BEGIN IMMEDIATE;
INSERT INTO taskwheel_cursors (name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before)
    VALUES (+?,+?,+?,+?,+?,+?,+?,+?,+?,+?,+?) ON CONFLICT (name) DO UPDATE SET name = excluded.name;
SELECT name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before
    FROM taskwheel_cursors WHERE name IN (SELECT value FROM json_each(?));
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks INDEXED BY taskwheel_tasks_live WHERE schedule_name IN (SELECT value
    FROM json_each(?)) AND schedule_name IS NOT NULL AND finished_at IS NULL AND CASE WHEN COALESCE(serial_key, '') NOT LIKE 'taskwheel:backfill:%' THEN 1 ELSE 0 END = 1;
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks NOT INDEXED WHERE id IN (SELECT value FROM json_each(?));
SELECT +? AS now;
INSERT INTO taskwheel_cursors (name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before)
    VALUES (+?,+?,+?,+?,+?,+?,+?,+?,+?,+?,+?) ON CONFLICT (name) DO UPDATE
    SET version = excluded.version, terms = excluded.terms, since = excluded.since, fired_through = excluded.fired_through, skips = excluded.skips, earlier_terms = excluded.earlier_terms, refusal = excluded.refusal, edit_timing = excluded.edit_timing, edit_at = excluded.edit_at, edit_not_before = excluded.edit_not_before;
UPDATE taskwheel_tasks NOT INDEXED SET status = +?, finished_at = +? WHERE id IN (SELECT value
    FROM json_each(?));
INSERT INTO taskwheel_tasks (created_at, run_at, kind, payload, schedule_name, scheduled_for)
    VALUES ( +?, +?, +?, +?, +?, +? );
COMMIT;

-- Run now, and replace an earlier run
SELECT MAX(version) AS version, MAX(COALESCE(usable_from, version)) AS usable_from FROM taskwheel_migrations;
BEGIN IMMEDIATE;
INSERT INTO taskwheel_cursors (name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before)
    VALUES (+?,+?,+?,+?,+?,+?,+?,+?,+?,+?,+?) ON CONFLICT (name) DO UPDATE SET name = excluded.name;
SELECT name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before
    FROM taskwheel_cursors WHERE name IN (SELECT value FROM json_each(?));
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks INDEXED BY taskwheel_tasks_live WHERE schedule_name IN (SELECT value
    FROM json_each(?)) AND schedule_name IS NOT NULL AND finished_at IS NULL AND CASE WHEN COALESCE(serial_key, '') NOT LIKE 'taskwheel:backfill:%' THEN 1 ELSE 0 END = 1;
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks NOT INDEXED WHERE id IN (SELECT value FROM json_each(?));
SELECT +? AS now;
UPDATE taskwheel_tasks NOT INDEXED SET status = +?, finished_at = +? WHERE id IN (SELECT value
    FROM json_each(?));
INSERT INTO taskwheel_tasks (created_at, run_at, kind, payload, schedule_name, scheduled_for)
    VALUES ( +?, +?, +?, +?, +?, +? );
COMMIT;

-- Fire three schedules, and supersede a run of each
SELECT MAX(version) AS version, MAX(COALESCE(usable_from, version)) AS usable_from FROM taskwheel_migrations;
BEGIN IMMEDIATE;
INSERT INTO taskwheel_cursors (name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before)
    VALUES (+?,+?,+?,+?,+?,+?,+?,+?,+?,+?,+?),(+?,+?,+?,+?,+?,+?,+?,+?,+?,+?,+?),(+?,+?,+?,+?,+?,+?,+?,+?,+?,+?,+?)
    ON CONFLICT (name) DO UPDATE SET name = excluded.name;
SELECT name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before
    FROM taskwheel_cursors WHERE name IN (SELECT value FROM json_each(?));
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks INDEXED BY taskwheel_tasks_live WHERE schedule_name IN (SELECT value
    FROM json_each(?)) AND schedule_name IS NOT NULL AND finished_at IS NULL AND CASE WHEN COALESCE(serial_key, '') NOT LIKE 'taskwheel:backfill:%' THEN 1 ELSE 0 END = 1;
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks NOT INDEXED WHERE id IN (SELECT value FROM json_each(?));
SELECT +? AS now;
INSERT INTO taskwheel_cursors (name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before)
    VALUES (+?,+?,+?,+?,+?,+?,+?,+?,+?,+?,+?),(+?,+?,+?,+?,+?,+?,+?,+?,+?,+?,+?),(+?,+?,+?,+?,+?,+?,+?,+?,+?,+?,+?)
    ON CONFLICT (name) DO UPDATE
    SET version = excluded.version, terms = excluded.terms, since = excluded.since, fired_through = excluded.fired_through, skips = excluded.skips, earlier_terms = excluded.earlier_terms, refusal = excluded.refusal, edit_timing = excluded.edit_timing, edit_at = excluded.edit_at, edit_not_before = excluded.edit_not_before;
SELECT kind, failure_hook FROM taskwheel_kinds WHERE kind IN (SELECT value
    FROM json_each(?)) AND failure_hook IS NOT NULL;
UPDATE taskwheel_tasks NOT INDEXED SET status = +?, finished_at = +?, last_error = +?, failure_cause = +?
    WHERE id IN (SELECT value FROM json_each(?));
INSERT INTO taskwheel_tasks (created_at, run_at, kind, payload, schedule_name, scheduled_for) SELECT +?, +?, *
    FROM ( VALUES (+?,+?,+?,+?),(+?,+?,+?,+?),(+?,+?,+?,+?) ) WHERE TRUE;
COMMIT;

-- Read cursors
SELECT MAX(version) AS version, MAX(COALESCE(usable_from, version)) AS usable_from FROM taskwheel_migrations;
SELECT name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before
    FROM taskwheel_cursors WHERE name IN (SELECT value FROM json_each(?));
SELECT +? AS now;

-- Read the cursor of a fixed delay
SELECT MAX(version) AS version, MAX(COALESCE(usable_from, version)) AS usable_from FROM taskwheel_migrations;
SELECT name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before
    FROM taskwheel_cursors WHERE name IN (SELECT value FROM json_each(?));
SELECT * FROM (SELECT id, schedule_name, finished_at FROM taskwheel_tasks INDEXED BY taskwheel_tasks_schedule
    WHERE schedule_name BETWEEN +? AND +? ORDER BY schedule_name DESC, id DESC LIMIT 1);
SELECT +? AS now;

-- Read schedules' latest tasks
SELECT * FROM (SELECT id, schedule_name, finished_at FROM taskwheel_tasks INDEXED BY taskwheel_tasks_schedule
    WHERE schedule_name BETWEEN +? AND +? ORDER BY schedule_name DESC, id DESC LIMIT 4) UNION ALL SELECT *
    FROM (SELECT id, schedule_name, finished_at FROM taskwheel_tasks INDEXED BY taskwheel_tasks_schedule
    WHERE schedule_name BETWEEN +? AND +? ORDER BY schedule_name DESC, id DESC LIMIT 4);
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, SUBSTR(payload, 1, 204) AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks NOT INDEXED WHERE id IN (SELECT value FROM json_each(?));

-- Cancel a task
BEGIN IMMEDIATE;
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks NOT INDEXED WHERE id IN (SELECT value FROM json_each(?));
SELECT +? AS now;
DELETE FROM taskwheel_set_aside WHERE task_id IN (SELECT value FROM json_each(?));
UPDATE taskwheel_tasks NOT INDEXED SET status = +?, finished_at = +?, blocked = +? WHERE id IN (SELECT value
    FROM json_each(?));
INSERT INTO taskwheel_nudges (serial_key, kind, due_at) VALUES (+?,+?,+?);
COMMIT;

-- Retry a task
BEGIN IMMEDIATE;
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks NOT INDEXED WHERE id IN (SELECT value FROM json_each(?));
SELECT +? AS now;
DELETE FROM taskwheel_set_aside WHERE task_id IN (SELECT value FROM json_each(?));
UPDATE taskwheel_tasks NOT INDEXED SET run_at = +?, status = +?, finished_at = +?, blocked = +?
    WHERE id IN (SELECT value FROM json_each(?));
INSERT INTO taskwheel_nudges (serial_key, kind, due_at) VALUES (+?,+?,+?);
COMMIT;

-- Delete tasks, one of them missing
BEGIN IMMEDIATE;
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks NOT INDEXED WHERE id IN (SELECT value FROM json_each(?)); -- 2 times
SELECT +? AS now;
DELETE FROM taskwheel_set_aside WHERE task_id IN (SELECT value FROM json_each(?));
DELETE FROM taskwheel_tasks WHERE id IN (SELECT value FROM json_each(?));
DELETE FROM taskwheel_steps WHERE task_id IN (SELECT value FROM json_each(?));
INSERT INTO taskwheel_nudges (serial_key, kind, due_at) VALUES (+?,+?,+?);
COMMIT;

-- Enqueue with the first key policy, and raise the fence
BEGIN IMMEDIATE;
INSERT INTO taskwheel_keys (task_key, kind, former_id) VALUES (+?,+?,+?)
    ON CONFLICT (task_key, kind, former_id) DO UPDATE
    SET former_id = excluded.former_id RETURNING task_key, kind, task_id, previous_id, +? AS now;
INSERT INTO taskwheel_tasks (created_at, kind, payload, policy, policy_key, policy_micros, run_at, serial_key, blocked)
    VALUES ( +?, +?, +?, +?, +?, +?, +?, +?, +? );
INSERT INTO taskwheel_nudges (serial_key, kind, due_at) VALUES (+?,+?,+?);
INSERT INTO taskwheel_keys (task_key, kind, former_id, task_id, previous_id) VALUES (+?,+?,+?,+?,+?)
    ON CONFLICT (task_key, kind, former_id) DO UPDATE
    SET task_id = excluded.task_id, previous_id = excluded.previous_id;
COMMIT;

-- Replace a waiting task
BEGIN IMMEDIATE;
INSERT INTO taskwheel_keys (task_key, kind, former_id) VALUES (+?,+?,+?)
    ON CONFLICT (task_key, kind, former_id) DO UPDATE
    SET former_id = excluded.former_id RETURNING task_key, kind, task_id, previous_id, +? AS now;
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, SUBSTR(checkpoint, 1, 1) AS checkpoint, NULL AS output
    FROM taskwheel_tasks NOT INDEXED WHERE id IN (SELECT value
    FROM json_each(?)) AND status = 'pending' AND has_steps IS NOT TRUE;
UPDATE taskwheel_tasks NOT INDEXED SET run_at = +?, payload = +?, priority = +? WHERE id IN (SELECT value
    FROM json_each(?));
COMMIT;

-- Enqueue a successor
BEGIN IMMEDIATE;
INSERT INTO taskwheel_keys (task_key, kind, former_id) VALUES (+?,+?,+?)
    ON CONFLICT (task_key, kind, former_id) DO UPDATE
    SET former_id = excluded.former_id RETURNING task_key, kind, task_id, previous_id, +? AS now;
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, SUBSTR(checkpoint, 1, 1) AS checkpoint, NULL AS output
    FROM taskwheel_tasks NOT INDEXED WHERE id IN (SELECT value
    FROM json_each(?)) AND status = 'pending' AND has_steps IS NOT TRUE;
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks NOT INDEXED WHERE id IN (SELECT value FROM json_each(?));
INSERT INTO taskwheel_tasks (created_at, kind, payload, policy, policy_key, policy_micros, run_at, serial_key, blocked)
    VALUES ( +?, +?, +?, +?, +?, +?, +?, +?, +? );
INSERT INTO taskwheel_nudges (serial_key, kind, due_at) VALUES (+?,+?,+?);
INSERT INTO taskwheel_keys (task_key, kind, former_id, task_id, previous_id)
    VALUES (+?,+?,+?,+?,+?),(+?,+?,+?,+?,+?) ON CONFLICT (task_key, kind, former_id) DO UPDATE
    SET task_id = excluded.task_id, previous_id = excluded.previous_id;
COMMIT;

-- Claim, and let a task give way to its successor
SELECT * FROM (SELECT +? AS lookup, (0 - priority) AS number, run_at, NULL AS kind
    FROM taskwheel_tasks INDEXED BY taskwheel_tasks_ready
    WHERE status = 'pending' AND blocked = 0 AND kind = +? AND (0 - priority) >= +? AND recoveries < +?
    ORDER BY (0 - priority), run_at LIMIT +?) UNION ALL SELECT -1, (SELECT COUNT(*) FROM taskwheel_leases
    WHERE id = +? AND expires_at > +?), +?, NULL UNION ALL SELECT -2, (SELECT MIN(id)
    FROM taskwheel_nudges), NULL, NULL UNION ALL SELECT -7, (SELECT MIN(id) FROM taskwheel_reviews), NULL, NULL
    UNION ALL SELECT -4, (SELECT MIN(task_id) FROM taskwheel_set_aside), NULL, NULL
    UNION ALL SELECT -6, MAX(COALESCE(usable_from, version)), NULL, NULL FROM taskwheel_migrations
    UNION ALL SELECT -3, CASE WHEN paused THEN 1 ELSE 0 END + CASE WHEN has_partitions THEN 2 ELSE 0 END + CASE WHEN concurrency IS NOT NULL OR rate_count IS NOT NULL THEN 4 ELSE 0 END, NULL, kind
    FROM taskwheel_kinds WHERE paused OR has_partitions OR concurrency IS NOT NULL OR rate_count IS NOT NULL
    UNION ALL SELECT -8, (SELECT id FROM taskwheel_arrivals INDEXED BY taskwheel_arrivals_kind
    WHERE kind IN ( +? ) LIMIT 1), NULL, NULL;
BEGIN IMMEDIATE;
SELECT id, serial_key, kind, due_at FROM taskwheel_nudges ORDER BY id LIMIT +?;
DELETE FROM taskwheel_nudges WHERE id IN (SELECT value FROM json_each(?));
SELECT id, serial_key, status FROM taskwheel_tasks INDEXED BY taskwheel_tasks_head
    WHERE serial_key IN (SELECT value
    FROM json_each(?)) AND serial_key IS NOT NULL AND blocked = 0 AND finished_at IS NULL;
WITH lines (name) AS (SELECT value FROM json_each(?)) SELECT id, serial_key, status
    FROM taskwheel_tasks NOT INDEXED WHERE id IN ( SELECT (SELECT id
    FROM taskwheel_tasks INDEXED BY taskwheel_tasks_line WHERE blocked > 0 AND serial_key = name
    ORDER BY id LIMIT 1) FROM lines);
SELECT id, kind, status, partition_key FROM taskwheel_tasks NOT INDEXED WHERE id IN (SELECT value
    FROM json_each(?)) AND blocked + 0 > 0;
UPDATE taskwheel_tasks NOT INDEXED SET blocked = 0 WHERE id IN (SELECT value FROM json_each(?));
COMMIT;
SELECT * FROM (SELECT +? AS lookup, (0 - priority) AS number, run_at, NULL AS kind
    FROM taskwheel_tasks INDEXED BY taskwheel_tasks_ready
    WHERE status = 'pending' AND blocked = 0 AND kind = +? AND (0 - priority) >= +? AND recoveries < +?
    ORDER BY (0 - priority), run_at LIMIT +?) UNION ALL SELECT -1, (SELECT COUNT(*) FROM taskwheel_leases
    WHERE id = +? AND expires_at > +?), +?, NULL UNION ALL SELECT -2, (SELECT MIN(id)
    FROM taskwheel_nudges), NULL, NULL UNION ALL SELECT -7, (SELECT MIN(id) FROM taskwheel_reviews), NULL, NULL
    UNION ALL SELECT -4, (SELECT MIN(task_id) FROM taskwheel_set_aside), NULL, NULL
    UNION ALL SELECT -6, MAX(COALESCE(usable_from, version)), NULL, NULL FROM taskwheel_migrations
    UNION ALL SELECT -3, CASE WHEN paused THEN 1 ELSE 0 END + CASE WHEN has_partitions THEN 2 ELSE 0 END + CASE WHEN concurrency IS NOT NULL OR rate_count IS NOT NULL THEN 4 ELSE 0 END, NULL, kind
    FROM taskwheel_kinds WHERE paused OR has_partitions OR concurrency IS NOT NULL OR rate_count IS NOT NULL
    UNION ALL SELECT -8, (SELECT id FROM taskwheel_arrivals INDEXED BY taskwheel_arrivals_kind
    WHERE kind IN ( +? ) LIMIT 1), NULL, NULL;

-- Find the latest task of a key
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, payload, checkpoint, output
    FROM taskwheel_tasks INDEXED BY taskwheel_tasks_key WHERE kind = +? AND task_key = +?;
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, payload, checkpoint, output
    FROM taskwheel_tasks NOT INDEXED WHERE id = (SELECT MAX(task_id + 0) FROM taskwheel_keys
    WHERE task_key = +? AND kind = +? );

-- Cancel by key
BEGIN IMMEDIATE;
INSERT INTO taskwheel_keys (task_key, kind, former_id) VALUES (+?,+?,+?)
    ON CONFLICT (task_key, kind, former_id) DO UPDATE
    SET former_id = excluded.former_id RETURNING task_key, kind, task_id, previous_id, +? AS now;
SELECT id FROM taskwheel_tasks INDEXED BY taskwheel_tasks_key WHERE kind = +? AND task_key = +?;
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks NOT INDEXED WHERE id IN (SELECT value FROM json_each(?)) AND finished_at IS NULL
    ORDER BY id;
UPDATE taskwheel_tasks NOT INDEXED SET status = +?, finished_at = +? WHERE id IN (SELECT value
    FROM json_each(?));
INSERT INTO taskwheel_nudges (serial_key, kind, due_at) VALUES (+?,+?,+?);
COMMIT;

-- Cancel by a free key
BEGIN IMMEDIATE;
INSERT INTO taskwheel_keys (task_key, kind, former_id) VALUES (+?,+?,+?)
    ON CONFLICT (task_key, kind, former_id) DO UPDATE
    SET former_id = excluded.former_id RETURNING task_key, kind, task_id, previous_id, +? AS now;
DELETE FROM taskwheel_keys WHERE task_key = +? AND kind = +? AND former_id = 0;
SELECT id FROM taskwheel_tasks INDEXED BY taskwheel_tasks_key WHERE kind = +? AND task_key = +?;
COMMIT;

-- Delete a task with a key policy
BEGIN IMMEDIATE;
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks NOT INDEXED WHERE id IN (SELECT value FROM json_each(?));
SELECT +? AS now;
SELECT task_id AS id, former_id, previous_id FROM taskwheel_keys WHERE task_id IN (SELECT value
    FROM json_each(?)); -- 2 times
DELETE FROM taskwheel_set_aside WHERE task_id IN (SELECT value FROM json_each(?));
SELECT previous_id AS id FROM taskwheel_keys WHERE task_id IN (SELECT value
    FROM json_each(?)) AND previous_id IS NOT NULL AND (SELECT started_at FROM taskwheel_tasks
    WHERE id = task_id) IS NULL;
DELETE FROM taskwheel_keys WHERE task_id IN (SELECT value FROM json_each(?));
UPDATE taskwheel_keys SET former_id = 0 WHERE task_id IN (SELECT value FROM json_each(?));
DELETE FROM taskwheel_tasks WHERE id IN (SELECT value FROM json_each(?));
DELETE FROM taskwheel_steps WHERE task_id IN (SELECT value FROM json_each(?));
INSERT INTO taskwheel_nudges (serial_key, kind, due_at) VALUES (+?,+?,+?);
COMMIT;

-- Set a failure hook
INSERT INTO taskwheel_kinds (kind, failure_hook) VALUES (+?, +?) ON CONFLICT (kind) DO UPDATE
    SET failure_hook = excluded.failure_hook;

-- Enqueue with an expiry
SELECT +? AS now;
INSERT INTO taskwheel_tasks (created_at, kind, payload, run_at, expires_at) VALUES ( +?, +?, +?, +?, +? );

-- Fail an expired task, and add its hook
SELECT MAX(version) AS version, MAX(COALESCE(usable_from, version)) AS usable_from FROM taskwheel_migrations;
SELECT 0 AS finding, lease AS id FROM (SELECT DISTINCT COALESCE(lease, 0) AS lease
    FROM taskwheel_tasks INDEXED BY taskwheel_tasks_running WHERE status = 'processing') in_use
    WHERE lease NOT IN (SELECT id FROM taskwheel_leases) UNION ALL SELECT 1, id FROM taskwheel_leases
    WHERE expires_at <= +? UNION ALL SELECT 3, CASE WHEN (SELECT MIN(expires_at) FROM taskwheel_tasks
    WHERE expires_at IS NOT NULL) <= +? THEN 1 END UNION ALL SELECT 4, MIN(task_id) FROM taskwheel_waiters
    UNION ALL SELECT 5, MIN(id) FROM taskwheel_reviews UNION ALL SELECT 6, MIN(id) FROM taskwheel_arrivals
    UNION ALL SELECT 7, NULLIF(COUNT(*), 0) FROM taskwheel_kinds WHERE has_partitions
    UNION ALL SELECT 2, MIN(task_id) FROM taskwheel_set_aside WHERE tried_at <= +? - +?;
SELECT id FROM taskwheel_tasks INDEXED BY taskwheel_tasks_expiry
    WHERE expires_at IS NOT NULL AND expires_at <= +? AND status <> 'processing' AND id NOT IN (SELECT task_id
    FROM taskwheel_set_aside) ORDER BY expires_at LIMIT +?;
BEGIN IMMEDIATE;
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks NOT INDEXED WHERE id IN (SELECT value FROM json_each(?));
SELECT +? AS now;
SELECT kind, failure_hook FROM taskwheel_kinds WHERE kind IN (SELECT value
    FROM json_each(?)) AND failure_hook IS NOT NULL;
INSERT INTO taskwheel_tasks (created_at, run_at, kind, payload, hook_for) VALUES ( +?, +?, +?, +?, +? );
UPDATE taskwheel_tasks NOT INDEXED
    SET status = +?, finished_at = +?, last_error = +?, expires_at = +?, failure_cause = +?, hook = +?
    WHERE id IN (SELECT value FROM json_each(?));
COMMIT;
SELECT serial_key FROM taskwheel_tasks INDEXED BY taskwheel_tasks_line WHERE blocked > 0 AND serial_key > +?
    ORDER BY serial_key LIMIT 500;
BEGIN IMMEDIATE;
SELECT id, serial_key, status FROM taskwheel_tasks INDEXED BY taskwheel_tasks_head
    WHERE serial_key IN (SELECT value
    FROM json_each(?)) AND serial_key IS NOT NULL AND blocked = 0 AND finished_at IS NULL;
COMMIT;

-- Enqueue a dependent
BEGIN IMMEDIATE;
SELECT id, kind FROM taskwheel_tasks NOT INDEXED WHERE id IN (SELECT value FROM json_each(?));
SELECT +? AS now;
INSERT INTO taskwheel_tasks (created_at, kind, payload, run_at, parked_at, workflow)
    VALUES ( +?, +?, +?, +?, +?, +? );
INSERT INTO taskwheel_dependencies (task_id, target_id) VALUES (+?,+?);
INSERT INTO taskwheel_reviews (task_id, of_dependents, postponed) VALUES (+?,+?,+?);
COMMIT;

-- Read a task's steps
SELECT task_id, name, step_kind, started_at, finished_at, step_value FROM taskwheel_steps WHERE task_id = +?;

-- Save a step
BEGIN IMMEDIATE;
UPDATE taskwheel_tasks NOT INDEXED SET has_steps = TRUE, attempts = 0, recoveries = 0
    WHERE id = +? AND token = +? AND status = 'processing';
INSERT INTO taskwheel_steps (task_id, name, step_kind, started_at, finished_at, step_value)
    VALUES (+?, +?, +?, +? - +?, +?, +?) ON CONFLICT DO NOTHING;
COMMIT;

-- Spawn children
BEGIN IMMEDIATE;
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks NOT INDEXED WHERE id IN (SELECT value FROM json_each(?));
SELECT task_id, name, step_kind, started_at, finished_at, step_value FROM taskwheel_steps
    WHERE task_id = +? AND name = +?;
SELECT +? AS now;
INSERT INTO taskwheel_tasks (created_at, kind, payload, run_at, parent_id) VALUES ( +?, +?, +?, +?, +? );
INSERT INTO taskwheel_steps (task_id, name, step_kind, started_at, finished_at, step_value)
    VALUES (+?,+?,+?,+?,+?,+?) ON CONFLICT (task_id, name, step_kind) DO UPDATE
    SET finished_at = excluded.finished_at, step_value = excluded.step_value;
UPDATE taskwheel_tasks NOT INDEXED SET workflow = +? WHERE id IN (SELECT value FROM json_each(?));
COMMIT;

-- Count children
SELECT * FROM (SELECT +? AS lookup, kind, status, COUNT(*) AS tasks FROM taskwheel_tasks NOT INDEXED
    WHERE id BETWEEN +? AND +? + +? AND CASE WHEN parent_id = +? THEN 1 ELSE 0 END = 1 GROUP BY kind, status);

-- List children
SELECT task_id, name, step_kind, started_at, finished_at, CASE WHEN step_kind = 'children' THEN step_value END AS step_value
    FROM taskwheel_steps WHERE task_id IN (SELECT value FROM json_each(?)) AND step_kind IN ('signal', 'children');
SELECT id FROM taskwheel_tasks NOT INDEXED
    WHERE id BETWEEN +? AND +? AND CASE WHEN id BETWEEN +? AND +? THEN 1 ELSE 0 END = 1 AND CASE WHEN parent_id = +? THEN 1 ELSE 0 END = 1
    ORDER BY id + 0 DESC LIMIT +?;
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, SUBSTR(payload, 1, 204) AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks NOT INDEXED WHERE id IN (SELECT value FROM json_each(?));

-- List dependents
SELECT id FROM taskwheel_tasks NOT INDEXED WHERE id IN (SELECT task_id FROM taskwheel_dependencies
    WHERE target_id = +?) AND CASE WHEN id BETWEEN +? AND +? THEN 1 ELSE 0 END = 1 AND CASE WHEN id IN (SELECT task_id
    FROM taskwheel_dependencies WHERE target_id = +?) THEN 1 ELSE 0 END = 1 ORDER BY id + 0 DESC LIMIT +?;
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, SUBSTR(payload, 1, 204) AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks NOT INDEXED WHERE id IN (SELECT value FROM json_each(?));

-- Send a signal
BEGIN IMMEDIATE;
SELECT id, kind, status, (SELECT COUNT(*) FROM taskwheel_steps WHERE task_id = +?) AS steps
    FROM taskwheel_tasks NOT INDEXED WHERE id IN (SELECT value FROM json_each(?));
INSERT INTO taskwheel_steps (task_id, name, step_kind, started_at, finished_at, step_value)
    VALUES (+?, +?, +?, +? - +?, +?, +?) ON CONFLICT DO NOTHING;
INSERT INTO taskwheel_reviews (task_id, of_dependents, postponed) VALUES (+?,+?,+?);
COMMIT;

-- Park a task
BEGIN IMMEDIATE;
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks NOT INDEXED WHERE id IN (SELECT value FROM json_each(?)) AND status = 'processing';
SELECT +? AS now;
UPDATE taskwheel_tasks NOT INDEXED SET run_at = +?, status = +?, lease = +?, parked_at = +?, workflow = +?
    WHERE id IN (SELECT value FROM json_each(?));
INSERT INTO taskwheel_reviews (task_id, of_dependents, postponed) VALUES (+?,+?,+?);
COMMIT;

-- Claim, and review a parent and a dependent
SELECT * FROM (SELECT +? AS lookup, (0 - priority) AS number, run_at, NULL AS kind
    FROM taskwheel_tasks INDEXED BY taskwheel_tasks_ready
    WHERE status = 'pending' AND blocked = 0 AND kind = +? AND (0 - priority) >= +? AND recoveries < +?
    ORDER BY (0 - priority), run_at LIMIT +?) UNION ALL SELECT -1, (SELECT COUNT(*) FROM taskwheel_leases
    WHERE id = +? AND expires_at > +?), +?, NULL UNION ALL SELECT -2, (SELECT MIN(id)
    FROM taskwheel_nudges), NULL, NULL UNION ALL SELECT -7, (SELECT MIN(id) FROM taskwheel_reviews), NULL, NULL
    UNION ALL SELECT -4, (SELECT MIN(task_id) FROM taskwheel_set_aside), NULL, NULL
    UNION ALL SELECT -6, MAX(COALESCE(usable_from, version)), NULL, NULL FROM taskwheel_migrations
    UNION ALL SELECT -3, CASE WHEN paused THEN 1 ELSE 0 END + CASE WHEN has_partitions THEN 2 ELSE 0 END + CASE WHEN concurrency IS NOT NULL OR rate_count IS NOT NULL THEN 4 ELSE 0 END, NULL, kind
    FROM taskwheel_kinds WHERE paused OR has_partitions OR concurrency IS NOT NULL OR rate_count IS NOT NULL
    UNION ALL SELECT -8, (SELECT id FROM taskwheel_arrivals INDEXED BY taskwheel_arrivals_kind
    WHERE kind IN ( +? ) LIMIT 1), NULL, NULL;
BEGIN IMMEDIATE;
SELECT id, task_id, of_dependents, postponed FROM taskwheel_reviews ORDER BY id LIMIT +?;
DELETE FROM taskwheel_reviews WHERE id IN (SELECT value FROM json_each(?));
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks NOT INDEXED WHERE id IN (SELECT value FROM json_each(?));
SELECT +? AS now;
SELECT task_id, name, step_kind, started_at, finished_at, CASE WHEN step_kind = 'children' THEN step_value END AS step_value
    FROM taskwheel_steps WHERE task_id IN (SELECT value FROM json_each(?)) AND step_kind IN ('signal', 'children');
SELECT id, status, finished_at, has_dependents FROM taskwheel_tasks NOT INDEXED WHERE id IN (SELECT value
    FROM json_each(?));
INSERT INTO taskwheel_waiters (task_id) VALUES (+?),(+?) ON CONFLICT DO NOTHING;
UPDATE taskwheel_tasks NOT INDEXED SET has_dependents = +? WHERE id IN (SELECT value FROM json_each(?));
COMMIT;
SELECT * FROM (SELECT +? AS lookup, (0 - priority) AS number, run_at, NULL AS kind
    FROM taskwheel_tasks INDEXED BY taskwheel_tasks_ready
    WHERE status = 'pending' AND blocked = 0 AND kind = +? AND (0 - priority) >= +? AND recoveries < +?
    ORDER BY (0 - priority), run_at LIMIT +?) UNION ALL SELECT -1, (SELECT COUNT(*) FROM taskwheel_leases
    WHERE id = +? AND expires_at > +?), +?, NULL UNION ALL SELECT -2, (SELECT MIN(id)
    FROM taskwheel_nudges), NULL, NULL UNION ALL SELECT -7, (SELECT MIN(id) FROM taskwheel_reviews), NULL, NULL
    UNION ALL SELECT -4, (SELECT MIN(task_id) FROM taskwheel_set_aside), NULL, NULL
    UNION ALL SELECT -6, MAX(COALESCE(usable_from, version)), NULL, NULL FROM taskwheel_migrations
    UNION ALL SELECT -3, CASE WHEN paused THEN 1 ELSE 0 END + CASE WHEN has_partitions THEN 2 ELSE 0 END + CASE WHEN concurrency IS NOT NULL OR rate_count IS NOT NULL THEN 4 ELSE 0 END, NULL, kind
    FROM taskwheel_kinds WHERE paused OR has_partitions OR concurrency IS NOT NULL OR rate_count IS NOT NULL
    UNION ALL SELECT -8, (SELECT id FROM taskwheel_arrivals INDEXED BY taskwheel_arrivals_kind
    WHERE kind IN ( +? ) LIMIT 1), NULL, NULL;

-- Recover, and review the waiters
SELECT MAX(version) AS version, MAX(COALESCE(usable_from, version)) AS usable_from FROM taskwheel_migrations;
SELECT 0 AS finding, lease AS id FROM (SELECT DISTINCT COALESCE(lease, 0) AS lease
    FROM taskwheel_tasks INDEXED BY taskwheel_tasks_running WHERE status = 'processing') in_use
    WHERE lease NOT IN (SELECT id FROM taskwheel_leases) UNION ALL SELECT 1, id FROM taskwheel_leases
    WHERE expires_at <= +? UNION ALL SELECT 3, CASE WHEN (SELECT MIN(expires_at) FROM taskwheel_tasks
    WHERE expires_at IS NOT NULL) <= +? THEN 1 END UNION ALL SELECT 4, MIN(task_id) FROM taskwheel_waiters
    UNION ALL SELECT 5, MIN(id) FROM taskwheel_reviews UNION ALL SELECT 6, MIN(id) FROM taskwheel_arrivals
    UNION ALL SELECT 7, NULLIF(COUNT(*), 0) FROM taskwheel_kinds WHERE has_partitions
    UNION ALL SELECT 2, MIN(task_id) FROM taskwheel_set_aside WHERE tried_at <= +? - +?;
SELECT task_id AS id FROM taskwheel_waiters WHERE task_id > +? ORDER BY task_id LIMIT 100;
BEGIN IMMEDIATE;
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks NOT INDEXED WHERE id IN (SELECT value FROM json_each(?));
SELECT +? AS now;
SELECT task_id, name, step_kind, started_at, finished_at, CASE WHEN step_kind = 'children' THEN step_value END AS step_value
    FROM taskwheel_steps WHERE task_id IN (SELECT value FROM json_each(?)) AND step_kind IN ('signal', 'children');
SELECT id, status, finished_at, has_dependents FROM taskwheel_tasks NOT INDEXED WHERE id IN (SELECT value
    FROM json_each(?));
INSERT INTO taskwheel_waiters (task_id) VALUES (+?),(+?) ON CONFLICT DO NOTHING;
COMMIT;
SELECT serial_key FROM taskwheel_tasks INDEXED BY taskwheel_tasks_line WHERE blocked > 0 AND serial_key > +?
    ORDER BY serial_key LIMIT 500;
BEGIN IMMEDIATE;
SELECT id, serial_key, status FROM taskwheel_tasks INDEXED BY taskwheel_tasks_head
    WHERE serial_key IN (SELECT value
    FROM json_each(?)) AND serial_key IS NOT NULL AND blocked = 0 AND finished_at IS NULL;
COMMIT;

-- Claim, and cancel a child and a dependent
SELECT * FROM (SELECT +? AS lookup, (0 - priority) AS number, run_at, NULL AS kind
    FROM taskwheel_tasks INDEXED BY taskwheel_tasks_ready
    WHERE status = 'pending' AND blocked = 0 AND kind = +? AND (0 - priority) >= +? AND recoveries < +?
    ORDER BY (0 - priority), run_at LIMIT +?) UNION ALL SELECT -1, (SELECT COUNT(*) FROM taskwheel_leases
    WHERE id = +? AND expires_at > +?), +?, NULL UNION ALL SELECT -2, (SELECT MIN(id)
    FROM taskwheel_nudges), NULL, NULL UNION ALL SELECT -7, (SELECT MIN(id) FROM taskwheel_reviews), NULL, NULL
    UNION ALL SELECT -4, (SELECT MIN(task_id) FROM taskwheel_set_aside), NULL, NULL
    UNION ALL SELECT -6, MAX(COALESCE(usable_from, version)), NULL, NULL FROM taskwheel_migrations
    UNION ALL SELECT -3, CASE WHEN paused THEN 1 ELSE 0 END + CASE WHEN has_partitions THEN 2 ELSE 0 END + CASE WHEN concurrency IS NOT NULL OR rate_count IS NOT NULL THEN 4 ELSE 0 END, NULL, kind
    FROM taskwheel_kinds WHERE paused OR has_partitions OR concurrency IS NOT NULL OR rate_count IS NOT NULL
    UNION ALL SELECT -8, (SELECT id FROM taskwheel_arrivals INDEXED BY taskwheel_arrivals_kind
    WHERE kind IN ( +? ) LIMIT 1), NULL, NULL;
BEGIN IMMEDIATE;
SELECT id, task_id, of_dependents, postponed FROM taskwheel_reviews ORDER BY id LIMIT +?;
DELETE FROM taskwheel_reviews WHERE id IN (SELECT value FROM json_each(?));
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks NOT INDEXED WHERE id IN (SELECT value FROM json_each(?));
SELECT +? AS now;
SELECT task_id, name, step_kind, started_at, finished_at, CASE WHEN step_kind = 'children' THEN step_value END AS step_value
    FROM taskwheel_steps WHERE task_id IN (SELECT value FROM json_each(?)) AND step_kind IN ('signal', 'children');
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks NOT INDEXED WHERE id IN (SELECT value FROM json_each(?));
INSERT INTO taskwheel_steps (task_id, name, step_kind, started_at, finished_at, step_value)
    VALUES (+?,+?,+?,+?,+?,+?) ON CONFLICT (task_id, name, step_kind) DO UPDATE
    SET finished_at = excluded.finished_at, step_value = excluded.step_value;
DELETE FROM taskwheel_waiters WHERE task_id IN (SELECT value FROM json_each(?));
UPDATE taskwheel_tasks NOT INDEXED
    SET run_at = CASE WHEN id IN (…) THEN +? ELSE +? END, status = +?, finished_at = +?, cancel_requested = +?, parked_at = +?
    WHERE id IN (SELECT value FROM json_each(?));
INSERT INTO taskwheel_reviews (task_id, of_dependents, postponed) VALUES (+?,+?,+?),(+?,+?,+?);
COMMIT;
BEGIN IMMEDIATE;
SELECT id, task_id, of_dependents, postponed FROM taskwheel_reviews ORDER BY id LIMIT +?;
DELETE FROM taskwheel_reviews WHERE id IN (SELECT value FROM json_each(?));
INSERT INTO taskwheel_reviews (task_id, of_dependents, postponed) SELECT task_id, FALSE, 0
    FROM taskwheel_dependencies WHERE target_id IN (SELECT value FROM json_each(?));
SELECT id, task_id, of_dependents, postponed FROM taskwheel_reviews ORDER BY id LIMIT +?;
DELETE FROM taskwheel_reviews WHERE id IN (SELECT value FROM json_each(?));
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks NOT INDEXED WHERE id IN (SELECT value FROM json_each(?));
SELECT +? AS now;
SELECT task_id, name, step_kind, started_at, finished_at, CASE WHEN step_kind = 'children' THEN step_value END AS step_value
    FROM taskwheel_steps WHERE task_id IN (SELECT value FROM json_each(?)) AND step_kind IN ('signal', 'children');
DELETE FROM taskwheel_waiters WHERE task_id IN (SELECT value FROM json_each(?));
UPDATE taskwheel_tasks NOT INDEXED
    SET run_at = +?, status = +?, finished_at = +?, last_error = +?, parked_at = +? WHERE id IN (SELECT value
    FROM json_each(?));
COMMIT;
SELECT * FROM (SELECT +? AS lookup, (0 - priority) AS number, run_at, NULL AS kind
    FROM taskwheel_tasks INDEXED BY taskwheel_tasks_ready
    WHERE status = 'pending' AND blocked = 0 AND kind = +? AND (0 - priority) >= +? AND recoveries < +?
    ORDER BY (0 - priority), run_at LIMIT +?) UNION ALL SELECT -1, (SELECT COUNT(*) FROM taskwheel_leases
    WHERE id = +? AND expires_at > +?), +?, NULL UNION ALL SELECT -2, (SELECT MIN(id)
    FROM taskwheel_nudges), NULL, NULL UNION ALL SELECT -7, (SELECT MIN(id) FROM taskwheel_reviews), NULL, NULL
    UNION ALL SELECT -4, (SELECT MIN(task_id) FROM taskwheel_set_aside), NULL, NULL
    UNION ALL SELECT -6, MAX(COALESCE(usable_from, version)), NULL, NULL FROM taskwheel_migrations
    UNION ALL SELECT -3, CASE WHEN paused THEN 1 ELSE 0 END + CASE WHEN has_partitions THEN 2 ELSE 0 END + CASE WHEN concurrency IS NOT NULL OR rate_count IS NOT NULL THEN 4 ELSE 0 END, NULL, kind
    FROM taskwheel_kinds WHERE paused OR has_partitions OR concurrency IS NOT NULL OR rate_count IS NOT NULL
    UNION ALL SELECT -8, (SELECT id FROM taskwheel_arrivals INDEXED BY taskwheel_arrivals_kind
    WHERE kind IN ( +? ) LIMIT 1), NULL, NULL;

-- Read outputs
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, output
    FROM taskwheel_tasks NOT INDEXED WHERE id IN (SELECT value FROM json_each(?));

-- Limit each partition
BEGIN IMMEDIATE;
INSERT INTO taskwheel_kinds (kind) VALUES (+?) ON CONFLICT (kind) DO UPDATE SET kind = excluded.kind;
SELECT kind, paused, concurrency, rate_count, rate_period_micros, paced_until, partition_concurrency, partition_rate_count, partition_rate_period_micros, limits_set, declared_limits, failure_hook
    FROM taskwheel_kinds WHERE kind = +?;
UPDATE taskwheel_kinds
    SET paused = +?, limits_set = +?, concurrency = +?, rate_count = +?, rate_period_micros = +?, partition_concurrency = +?, partition_rate_count = +?, partition_rate_period_micros = +?, declared_limits = +?
    WHERE kind = +?;
INSERT INTO taskwheel_kinds (kind, has_partitions) VALUES (+?, TRUE) ON CONFLICT (kind) DO UPDATE
    SET has_partitions = excluded.has_partitions;
INSERT INTO taskwheel_partitions (kind, partition_key) VALUES (+?,+?)
    ON CONFLICT (kind, partition_key) DO UPDATE SET kind = excluded.kind;
UPDATE taskwheel_partitions INDEXED BY taskwheel_partitions_held SET next_turn = +?, is_held = FALSE
    WHERE kind = +? AND is_held > FALSE;
COMMIT;

-- Pause a partition
BEGIN IMMEDIATE;
INSERT INTO taskwheel_kinds (kind, has_partitions) VALUES (+?, TRUE) ON CONFLICT (kind) DO UPDATE
    SET has_partitions = excluded.has_partitions;
INSERT INTO taskwheel_partitions (kind, partition_key) VALUES (+?,+?)
    ON CONFLICT (kind, partition_key) DO UPDATE SET kind = excluded.kind; -- 2 times
SELECT partition_key, paused, has_limits, concurrency, rate_count, rate_period_micros, paced_until, next_turn, is_held, +? AS now
    FROM taskwheel_partitions WHERE kind = +? AND partition_key IN (SELECT value FROM json_each(?))
    ORDER BY partition_key;
INSERT INTO taskwheel_partitions (kind, partition_key, paused, has_limits, concurrency, rate_count, rate_period_micros, paced_until, next_turn, is_held)
    VALUES (+?,+?,+?,+?,+?,+?,+?,+?,+?,+?) ON CONFLICT (kind, partition_key) DO UPDATE
    SET paused = excluded.paused, has_limits = excluded.has_limits, concurrency = excluded.concurrency, rate_count = excluded.rate_count, rate_period_micros = excluded.rate_period_micros, paced_until = excluded.paced_until, next_turn = excluded.next_turn, is_held = excluded.is_held;
COMMIT;

-- Enqueue with a partition
BEGIN IMMEDIATE;
SELECT +? AS now;
INSERT INTO taskwheel_tasks (created_at, kind, payload, run_at, partition_key, queue_state, queue_rank, queue_run_at) SELECT +?, +?, *
    FROM ( VALUES (+?,+?,+?,+?,+?,+?),(+?,+?,+?,+?,+?,+?),(+?,+?,+?,+?,+?,+?) ) WHERE TRUE;
INSERT INTO taskwheel_arrivals (kind, partition_key, due_at) VALUES (+?,+?,+?);
COMMIT;

-- Reschedule a task with a partition
BEGIN IMMEDIATE;
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks NOT INDEXED WHERE id IN (SELECT value FROM json_each(?));
SELECT +? AS now;
DELETE FROM taskwheel_set_aside WHERE task_id IN (SELECT value FROM json_each(?));
UPDATE taskwheel_tasks NOT INDEXED SET run_at = +?, queue_state = +?, queue_rank = +?, queue_run_at = +?
    WHERE id IN (SELECT value FROM json_each(?));
INSERT INTO taskwheel_arrivals (kind, partition_key, due_at) VALUES (+?,+?,+?);
COMMIT;

-- List the busiest partitions
SELECT +? AS now;
SELECT partition_key, COUNT( CASE WHEN (blocked + 0) = 0 AND queue_run_at <= +? THEN queue_run_at END ) AS due, MIN( CASE WHEN (blocked + 0) = 0 AND queue_run_at <= +? THEN queue_run_at END ) AS oldest, COUNT(queue_run_at) AS pending, COUNT(CASE WHEN queue_state = 2 THEN 1 END) AS processing
    FROM taskwheel_tasks INDEXED BY taskwheel_tasks_queue
    WHERE queue_state IS NOT NULL AND queue_state IN (0, 1, 2) AND kind = +? AND partition_key <> '' AND finished_at IS NULL
    GROUP BY partition_key ORDER BY due DESC, processing DESC, pending DESC, partition_key LIMIT +?;
SELECT partition_key, COUNT(due_at) AS due, MIN(due_at) AS oldest, COUNT(*) AS pending
    FROM ( SELECT CASE WHEN blocked = 0 AND run_at <= +? THEN run_at END AS due_at, partition_key
    FROM taskwheel_tasks INDEXED BY taskwheel_tasks_ready
    WHERE status = 'pending' AND blocked = 0 AND run_at < +? AND kind = +? LIMIT 10000) page
    WHERE partition_key <> '' GROUP BY partition_key;
SELECT partition_key, COUNT(due_at) AS due, MIN(due_at) AS oldest, COUNT(*) AS pending
    FROM ( SELECT CASE WHEN blocked = 0 AND run_at <= +? THEN run_at END AS due_at, partition_key
    FROM taskwheel_tasks INDEXED BY taskwheel_tasks_line
    WHERE status = 'pending' AND blocked > 0 AND run_at < +? AND kind = +? LIMIT 10000) page
    WHERE partition_key <> '' GROUP BY partition_key;
SELECT partition_key, paused, has_limits, concurrency, rate_count, rate_period_micros, paced_until, next_turn, is_held
    FROM taskwheel_partitions WHERE kind = +? AND (paused OR has_limits) ORDER BY partition_key LIMIT +?;

-- Claim by turns
SELECT * FROM (SELECT +? AS lookup, (0 - priority) AS number, run_at, NULL AS kind
    FROM taskwheel_tasks INDEXED BY taskwheel_tasks_ready
    WHERE status = 'pending' AND blocked = 0 AND kind = +? AND (0 - priority) >= +? AND recoveries < +?
    ORDER BY (0 - priority), run_at LIMIT +?) UNION ALL SELECT -1, (SELECT COUNT(*) FROM taskwheel_leases
    WHERE id = +? AND expires_at > +?), +?, NULL UNION ALL SELECT -2, (SELECT MIN(id)
    FROM taskwheel_nudges), NULL, NULL UNION ALL SELECT -7, (SELECT MIN(id) FROM taskwheel_reviews), NULL, NULL
    UNION ALL SELECT -4, (SELECT MIN(task_id) FROM taskwheel_set_aside), NULL, NULL
    UNION ALL SELECT -6, MAX(COALESCE(usable_from, version)), NULL, NULL FROM taskwheel_migrations
    UNION ALL SELECT -3, CASE WHEN paused THEN 1 ELSE 0 END + CASE WHEN has_partitions THEN 2 ELSE 0 END + CASE WHEN concurrency IS NOT NULL OR rate_count IS NOT NULL THEN 4 ELSE 0 END, NULL, kind
    FROM taskwheel_kinds WHERE paused OR has_partitions OR concurrency IS NOT NULL OR rate_count IS NOT NULL
    UNION ALL SELECT -8, (SELECT id FROM taskwheel_arrivals INDEXED BY taskwheel_arrivals_kind
    WHERE kind IN ( +? ) LIMIT 1), NULL, NULL;
BEGIN IMMEDIATE;
SELECT * FROM (SELECT id, kind, partition_key, due_at
    FROM taskwheel_arrivals INDEXED BY taskwheel_arrivals_kind WHERE kind = +? ORDER BY id ASC LIMIT +? );
DELETE FROM taskwheel_arrivals WHERE id IN (SELECT value FROM json_each(?));
SELECT kind, paused, concurrency, rate_count, rate_period_micros, paced_until, partition_concurrency, partition_rate_count, partition_rate_period_micros
    FROM taskwheel_kinds WHERE kind IN (SELECT value FROM json_each(?)) ORDER BY kind;
INSERT INTO taskwheel_partitions (kind, partition_key) VALUES (+?,+?)
    ON CONFLICT (kind, partition_key) DO UPDATE SET kind = excluded.kind;
SELECT partition_key, paused, has_limits, concurrency, rate_count, rate_period_micros, paced_until, next_turn, is_held, +? AS now
    FROM taskwheel_partitions WHERE kind = +? AND partition_key IN (SELECT value FROM json_each(?))
    ORDER BY partition_key;
INSERT INTO taskwheel_partitions (kind, partition_key, paused, has_limits, concurrency, rate_count, rate_period_micros, paced_until, next_turn, is_held)
    VALUES (+?,+?,+?,+?,+?,+?,+?,+?,+?,+?) ON CONFLICT (kind, partition_key) DO UPDATE
    SET paused = excluded.paused, has_limits = excluded.has_limits, concurrency = excluded.concurrency, rate_count = excluded.rate_count, rate_period_micros = excluded.rate_period_micros, paced_until = excluded.paced_until, next_turn = excluded.next_turn, is_held = excluded.is_held;
COMMIT;
SELECT * FROM (SELECT +? AS lookup, (0 - priority) AS number, run_at, NULL AS kind
    FROM taskwheel_tasks INDEXED BY taskwheel_tasks_ready
    WHERE status = 'pending' AND blocked = 0 AND kind = +? AND (0 - priority) >= +? AND recoveries < +?
    ORDER BY (0 - priority), run_at LIMIT +?) UNION ALL SELECT -1, (SELECT COUNT(*) FROM taskwheel_leases
    WHERE id = +? AND expires_at > +?), +?, NULL UNION ALL SELECT -2, (SELECT MIN(id)
    FROM taskwheel_nudges), NULL, NULL UNION ALL SELECT -7, (SELECT MIN(id) FROM taskwheel_reviews), NULL, NULL
    UNION ALL SELECT -4, (SELECT MIN(task_id) FROM taskwheel_set_aside), NULL, NULL
    UNION ALL SELECT -6, MAX(COALESCE(usable_from, version)), NULL, NULL FROM taskwheel_migrations
    UNION ALL SELECT -3, CASE WHEN paused THEN 1 ELSE 0 END + CASE WHEN has_partitions THEN 2 ELSE 0 END + CASE WHEN concurrency IS NOT NULL OR rate_count IS NOT NULL THEN 4 ELSE 0 END, NULL, kind
    FROM taskwheel_kinds WHERE paused OR has_partitions OR concurrency IS NOT NULL OR rate_count IS NOT NULL
    UNION ALL SELECT -8, (SELECT id FROM taskwheel_arrivals INDEXED BY taskwheel_arrivals_kind
    WHERE kind IN ( +? ) LIMIT 1), NULL, NULL;
SELECT kind, paused, concurrency, rate_count, rate_period_micros, paced_until, partition_concurrency, partition_rate_count, partition_rate_period_micros, +? AS now, (SELECT next_turn
    FROM taskwheel_partitions INDEXED BY taskwheel_partitions_turn
    WHERE kind = kinds.kind AND next_turn IS NOT NULL AND partition_key <> ''
    ORDER BY next_turn LIMIT 1) AS next_turn, (SELECT is_held
    FROM taskwheel_partitions INDEXED BY taskwheel_partitions_held
    WHERE kind = kinds.kind AND is_held > FALSE AND partition_key <> '' ORDER BY is_held LIMIT 1) AS is_any_held
    FROM taskwheel_kinds kinds WHERE kind IN (SELECT value FROM json_each(?));
BEGIN IMMEDIATE;
SELECT kind, paused, concurrency, rate_count, rate_period_micros, paced_until, partition_concurrency, partition_rate_count, partition_rate_period_micros
    FROM taskwheel_kinds WHERE kind IN (SELECT value FROM json_each(?)) ORDER BY kind;
SELECT partition_key, paused, has_limits, concurrency, rate_count, rate_period_micros, paced_until, next_turn, is_held, +? AS now
    FROM taskwheel_partitions INDEXED BY taskwheel_partitions_turn WHERE kind = +? AND next_turn <= +? + +?
    ORDER BY next_turn LIMIT +?;
SELECT partition_key, paused, has_limits, concurrency, rate_count, rate_period_micros, paced_until, next_turn, is_held, +? AS now
    FROM taskwheel_partitions
    WHERE kind = +? AND partition_key = '' AND (next_turn IS NULL OR next_turn > +? + +?);
SELECT * FROM (SELECT +? AS lookup, COUNT(*) AS running FROM taskwheel_tasks INDEXED BY taskwheel_tasks_queue
    WHERE queue_state IS NOT NULL AND queue_state = 2 AND kind = +? AND partition_key = +? AND (blocked + 0) = 0 AND status = 'processing');
SELECT COUNT(*) AS running FROM taskwheel_tasks INDEXED BY taskwheel_tasks_running
    WHERE status = 'processing' AND kind = +? AND COALESCE(partition_key, '') = '';
SELECT * FROM (SELECT +? AS lookup, id, queue_run_at FROM taskwheel_tasks INDEXED BY taskwheel_tasks_queue
    WHERE queue_state IS NOT NULL AND queue_state = 1 AND kind = +? AND partition_key = +? AND (blocked + 0) = 0 AND status = 'pending' AND queue_rank = 0
    ORDER BY queue_run_at LIMIT +? );
SELECT * FROM (SELECT +? AS lookup, id, queue_run_at FROM taskwheel_tasks INDEXED BY taskwheel_tasks_queue
    WHERE queue_state IS NOT NULL AND queue_state = 1 AND kind = +? AND partition_key = +? AND (blocked + 0) = 0 AND status = 'pending' AND queue_rank = 0 AND queue_run_at <= +?
    ORDER BY queue_run_at LIMIT +? );
UPDATE taskwheel_tasks NOT INDEXED SET queue_state = 0, queue_rank = 0 - priority WHERE id IN (SELECT value
    FROM json_each(?));
SELECT * FROM (SELECT +? AS lookup, id, queue_run_at FROM taskwheel_tasks INDEXED BY taskwheel_tasks_queue
    WHERE queue_state IS NOT NULL AND queue_state = 1 AND kind = +? AND partition_key = +? AND (blocked + 0) = 0 AND status = 'pending' AND queue_rank = 0
    ORDER BY queue_run_at LIMIT +? );
SELECT *
    FROM (SELECT +? AS lookup, id, queue_rank, queue_run_at AS run_at, partition_key, expires_at, (octet_length(payload) + COALESCE(octet_length(checkpoint), 0)) AS bytes, CASE WHEN (octet_length(payload) + COALESCE(octet_length(checkpoint), 0)) <= +? THEN payload END AS payload, CASE WHEN (octet_length(payload) + COALESCE(octet_length(checkpoint), 0)) <= +? THEN checkpoint END AS checkpoint, created_at, task_key, attempts, max_attempts, recoveries, serial_key, metadata, schedule_name, scheduled_for, workflow, parent_id IS NOT NULL OR has_dependents IS TRUE AS is_awaited
    FROM taskwheel_tasks INDEXED BY taskwheel_tasks_queue
    WHERE queue_state IS NOT NULL AND queue_state = 0 AND kind = +? AND partition_key = +? AND (blocked + 0) = 0 AND status = 'pending' AND recoveries < +? AND (expires_at IS NULL OR expires_at > +?)
    ORDER BY queue_rank, queue_run_at, id LIMIT +? );
UPDATE taskwheel_tasks NOT INDEXED
    SET status = 'processing', token = +?, lease = +?, consumer = +?, started_at = +?, run_at = queue_run_at, queue_run_at = NULL, queue_state = 2
    WHERE id IN (SELECT value FROM json_each(?));
SELECT * FROM (SELECT +? AS lookup, queue_run_at FROM taskwheel_tasks INDEXED BY taskwheel_tasks_queue
    WHERE queue_state IS NOT NULL AND queue_state = 0 AND kind = +? AND partition_key = +? AND (blocked + 0) = 0 AND status = 'pending'
    ORDER BY queue_rank, queue_run_at LIMIT +?);
SELECT *
    FROM (SELECT +? AS lookup, id, run_at, partition_key, expires_at, (octet_length(payload) + COALESCE(octet_length(checkpoint), 0)) AS bytes, CASE WHEN (octet_length(payload) + COALESCE(octet_length(checkpoint), 0)) <= +? THEN payload END AS payload, CASE WHEN (octet_length(payload) + COALESCE(octet_length(checkpoint), 0)) <= +? THEN checkpoint END AS checkpoint, created_at, task_key, attempts, max_attempts, recoveries, serial_key, metadata, schedule_name, scheduled_for, workflow, parent_id IS NOT NULL OR has_dependents IS TRUE AS is_awaited
    FROM taskwheel_tasks INDEXED BY taskwheel_tasks_ready
    WHERE status = 'pending' AND blocked = 0 AND kind = +? AND (0 - priority) = +? AND run_at <= +? AND recoveries < +? AND (expires_at IS NULL OR expires_at > +?)
    ORDER BY run_at, id LIMIT +? );
UPDATE taskwheel_tasks NOT INDEXED
    SET status = 'processing', token = +?, lease = +?, consumer = +?, started_at = +? WHERE id IN (SELECT value
    FROM json_each(?));
INSERT INTO taskwheel_partitions (kind, partition_key, paused, has_limits, concurrency, rate_count, rate_period_micros, paced_until, next_turn, is_held)
    VALUES (+?,+?,+?,+?,+?,+?,+?,+?,+?,+?) ON CONFLICT (kind, partition_key) DO UPDATE
    SET paused = excluded.paused, has_limits = excluded.has_limits, concurrency = excluded.concurrency, rate_count = excluded.rate_count, rate_period_micros = excluded.rate_period_micros, paced_until = excluded.paced_until, next_turn = excluded.next_turn, is_held = excluded.is_held;
DELETE FROM taskwheel_partitions WHERE kind = +? AND partition_key IN (SELECT value FROM json_each(?));
SELECT partition_key, paused, has_limits, concurrency, rate_count, rate_period_micros, paced_until, next_turn, is_held, +? AS now
    FROM taskwheel_partitions INDEXED BY taskwheel_partitions_turn
    WHERE kind = +? AND next_turn <= +? + +? AND partition_key <> '' ORDER BY next_turn LIMIT +?;
SELECT kind, paused, concurrency, rate_count, rate_period_micros, paced_until, partition_concurrency, partition_rate_count, partition_rate_period_micros, +? AS now, (SELECT next_turn
    FROM taskwheel_partitions INDEXED BY taskwheel_partitions_turn
    WHERE kind = kinds.kind AND next_turn IS NOT NULL AND partition_key <> ''
    ORDER BY next_turn LIMIT 1) AS next_turn, (SELECT is_held
    FROM taskwheel_partitions INDEXED BY taskwheel_partitions_held
    WHERE kind = kinds.kind AND is_held > FALSE AND partition_key <> '' ORDER BY is_held LIMIT 1) AS is_any_held
    FROM taskwheel_kinds kinds WHERE kind IN (SELECT value FROM json_each(?));
COMMIT;

-- Settle a task with a partition
BEGIN IMMEDIATE;
UPDATE taskwheel_tasks NOT INDEXED
    SET lease = NULL, status = 'succeeded', finished_at = +?, cancel_requested = FALSE, expires_at = NULL, queue_state = NULL, attempts = CASE WHEN attempts < 2147483647 THEN attempts + 1 ELSE attempts END, output = +?
    WHERE id = +? AND token = +? AND status = 'processing' AND serial_key IS NULL AND partition_key IS NULL AND parent_id IS NULL AND has_dependents IS NOT TRUE;
UPDATE taskwheel_tasks NOT INDEXED
    SET lease = NULL, status = 'succeeded', finished_at = +?, cancel_requested = FALSE, expires_at = NULL, queue_state = NULL, attempts = CASE WHEN attempts < 2147483647 THEN attempts + 1 ELSE attempts END, output = +?
    WHERE id = +? AND token = +? AND status = 'processing';
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks NOT INDEXED WHERE id IN (SELECT value
    FROM json_each(?)) AND NOT (serial_key IS NULL AND partition_key IS NULL AND parent_id IS NULL AND has_dependents IS NOT TRUE);
INSERT INTO taskwheel_arrivals (kind, partition_key, due_at) VALUES (+?,+?,+?);
COMMIT;

-- Chart a crowded kind
SELECT +? AS now;
SELECT 1 FROM taskwheel_tasks INDEXED BY taskwheel_tasks_ready
    WHERE status = 'pending' AND blocked = 0 AND kind = +? LIMIT 1 OFFSET +?;
SELECT 1 FROM taskwheel_tasks INDEXED BY taskwheel_tasks_line
    WHERE status = 'pending' AND blocked > 0 AND kind = +? LIMIT 1 OFFSET +?;
SELECT status, ( CASE WHEN COALESCE(queue_run_at, run_at) > +? OR created_at > +? THEN NULL WHEN COALESCE(queue_run_at, run_at) < +? AND created_at < +? THEN +? WHEN COALESCE(queue_run_at, run_at) > created_at THEN COALESCE(queue_run_at, run_at) ELSE created_at END ) / 1000000 / 3600 AS due_step, ( finished_at ) / 1000000 / 3600 AS finished_step, COUNT(*) AS tasks
    FROM taskwheel_tasks INDEXED BY taskwheel_tasks_line WHERE status = 'pending' AND blocked > 0 AND kind = +?
    GROUP BY 1, 2, 3;
SELECT 1 FROM taskwheel_tasks INDEXED BY taskwheel_tasks_running
    WHERE status = 'processing' AND kind = +? LIMIT 1 OFFSET +?;
SELECT status, ( CASE WHEN COALESCE(queue_run_at, run_at) > +? OR created_at > +? THEN NULL WHEN COALESCE(queue_run_at, run_at) < +? AND created_at < +? THEN +? WHEN COALESCE(queue_run_at, run_at) > created_at THEN COALESCE(queue_run_at, run_at) ELSE created_at END ) / 1000000 / 3600 AS due_step, ( finished_at ) / 1000000 / 3600 AS finished_step, COUNT(*) AS tasks
    FROM taskwheel_tasks INDEXED BY taskwheel_tasks_running WHERE status = 'processing' AND kind = +?
    GROUP BY 1, 2, 3;
SELECT 1 FROM taskwheel_tasks INDEXED BY taskwheel_tasks_finished WHERE kind IN (SELECT value
    FROM json_each(?)) AND status IN (SELECT value
    FROM json_each(?)) AND (task_key IS NOT NULL) IN (0, 1) AND finished_at >= +? AND finished_at <= +? LIMIT 1 OFFSET +?;
SELECT status, ( CASE WHEN COALESCE(queue_run_at, run_at) > +? OR created_at > +? THEN NULL WHEN COALESCE(queue_run_at, run_at) < +? AND created_at < +? THEN +? WHEN COALESCE(queue_run_at, run_at) > created_at THEN COALESCE(queue_run_at, run_at) ELSE created_at END ) / 1000000 / 3600 AS due_step, ( finished_at ) / 1000000 / 3600 AS finished_step, COUNT(*) AS tasks
    FROM taskwheel_tasks INDEXED BY taskwheel_tasks_finished WHERE kind IN (SELECT value
    FROM json_each(?)) AND status IN (SELECT value
    FROM json_each(?)) AND (task_key IS NOT NULL) IN (0, 1) AND finished_at >= +? AND finished_at <= +?
    GROUP BY 1, 2, 3;
SELECT (SELECT id FROM taskwheel_tasks NOT INDEXED WHERE id BETWEEN +? AND +?
    ORDER BY id ASC LIMIT 1) AS low , (SELECT id FROM taskwheel_tasks NOT INDEXED WHERE id BETWEEN +? AND +?
    ORDER BY id DESC LIMIT 1) AS high;
SELECT status, ( CASE WHEN COALESCE(queue_run_at, run_at) > +? OR created_at > +? THEN NULL WHEN COALESCE(queue_run_at, run_at) < +? AND created_at < +? THEN +? WHEN COALESCE(queue_run_at, run_at) > created_at THEN COALESCE(queue_run_at, run_at) ELSE created_at END ) / 1000000 / 3600 AS due_step, ( finished_at ) / 1000000 / 3600 AS finished_step, COUNT(*) AS tasks
    FROM taskwheel_tasks NOT INDEXED WHERE id IN (SELECT value
    FROM json_each(?)) AND CASE WHEN status = 'pending' AND blocked = 0 AND kind = +? THEN 1 ELSE 0 END = 1
    GROUP BY 1, 2, 3; -- 3 times

-- List a rare kind
SELECT (SELECT id FROM taskwheel_tasks NOT INDEXED WHERE id BETWEEN +? AND +?
    ORDER BY id ASC LIMIT 1) AS low , (SELECT id FROM taskwheel_tasks NOT INDEXED WHERE id BETWEEN +? AND +?
    ORDER BY id DESC LIMIT 1) AS high;
SELECT id FROM taskwheel_tasks NOT INDEXED
    WHERE id BETWEEN +? AND +? AND CASE WHEN kind = +? THEN 1 ELSE 0 END = 1 ORDER BY id DESC LIMIT +?;
SELECT 1 FROM taskwheel_tasks INDEXED BY taskwheel_tasks_finished WHERE kind IN (SELECT value
    FROM json_each(?)) AND status IN (SELECT value
    FROM json_each(?)) AND (task_key IS NOT NULL) IN (0, 1) AND finished_at >= +? LIMIT 1 OFFSET +?;
SELECT 1 FROM taskwheel_tasks INDEXED BY taskwheel_tasks_ready
    WHERE status = 'pending' AND blocked = 0 AND kind = +? LIMIT 1 OFFSET +?;
SELECT 1 FROM taskwheel_tasks INDEXED BY taskwheel_tasks_line
    WHERE status = 'pending' AND blocked > 0 AND kind = +? LIMIT 1 OFFSET +?;
SELECT 1 FROM taskwheel_tasks INDEXED BY taskwheel_tasks_running
    WHERE status = 'processing' AND kind = +? LIMIT 1 OFFSET +?;
SELECT id FROM taskwheel_tasks INDEXED BY taskwheel_tasks_finished WHERE kind IN (SELECT value
    FROM json_each(?)) AND status IN (SELECT value
    FROM json_each(?)) AND (task_key IS NOT NULL) IN (0, 1) AND finished_at >= +? AND CASE WHEN id BETWEEN +? AND +? THEN 1 ELSE 0 END = 1
    ORDER BY id + 0 DESC LIMIT +?;
SELECT id FROM taskwheel_tasks INDEXED BY taskwheel_tasks_ready
    WHERE status = 'pending' AND blocked = 0 AND kind = +? AND CASE WHEN id BETWEEN +? AND +? THEN 1 ELSE 0 END = 1
    ORDER BY id + 0 DESC LIMIT +?;
SELECT id FROM taskwheel_tasks INDEXED BY taskwheel_tasks_line
    WHERE status = 'pending' AND blocked > 0 AND kind = +? AND CASE WHEN id BETWEEN +? AND +? THEN 1 ELSE 0 END = 1
    ORDER BY id + 0 DESC LIMIT +?;
SELECT id FROM taskwheel_tasks INDEXED BY taskwheel_tasks_running
    WHERE status = 'processing' AND kind = +? AND CASE WHEN id BETWEEN +? AND +? THEN 1 ELSE 0 END = 1
    ORDER BY id + 0 DESC LIMIT +?;
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, SUBSTR(payload, 1, 204) AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks NOT INDEXED WHERE id IN (SELECT value FROM json_each(?));

-- List a schedule's pending tasks
SELECT (SELECT id FROM taskwheel_tasks NOT INDEXED WHERE id BETWEEN +? AND +?
    ORDER BY id ASC LIMIT 1) AS low , (SELECT id FROM taskwheel_tasks NOT INDEXED WHERE id BETWEEN +? AND +?
    ORDER BY id DESC LIMIT 1) AS high;
SELECT id FROM taskwheel_tasks NOT INDEXED WHERE id BETWEEN +? AND +? AND CASE WHEN status IN (SELECT value
    FROM json_each(?)) THEN 1 ELSE 0 END = 1 AND CASE WHEN schedule_name = +? THEN 1 ELSE 0 END = 1
    ORDER BY id DESC LIMIT +?;
SELECT 1 FROM taskwheel_tasks INDEXED BY taskwheel_tasks_schedule WHERE schedule_name = +? LIMIT 1 OFFSET +?;
SELECT id FROM taskwheel_tasks INDEXED BY taskwheel_tasks_schedule
    WHERE schedule_name = +? AND CASE WHEN id BETWEEN +? AND +? THEN 1 ELSE 0 END = 1 AND CASE WHEN status IN (SELECT value
    FROM json_each(?)) THEN 1 ELSE 0 END = 1 ORDER BY id + 0 DESC LIMIT +?;
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, SUBSTR(payload, 1, 204) AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks NOT INDEXED WHERE id IN (SELECT value FROM json_each(?));

-- List tasks by time
SELECT (SELECT id FROM taskwheel_tasks NOT INDEXED WHERE id BETWEEN +? AND +?
    ORDER BY id ASC LIMIT 1) AS low , (SELECT id FROM taskwheel_tasks NOT INDEXED WHERE id BETWEEN +? AND +?
    ORDER BY id DESC LIMIT 1) AS high;
SELECT id FROM taskwheel_tasks NOT INDEXED
    WHERE id BETWEEN +? AND +? AND CASE WHEN created_at >= +? THEN 1 ELSE 0 END = 1 AND CASE WHEN created_at < +? THEN 1 ELSE 0 END = 1
    ORDER BY id DESC LIMIT +?;
SELECT COALESCE((SELECT MIN(stored_at) FROM taskwheel_imports
    WHERE last_id >= task.id AND first_id <= task.id), task.created_at) AS stored_at FROM ( SELECT id, created_at
    FROM taskwheel_tasks NOT INDEXED WHERE id >= +? ORDER BY id LIMIT 1) task; -- 24 times
SELECT MIN(first_id) AS low, MAX(last_id) AS high FROM taskwheel_imports WHERE latest >= +? AND earliest < +?;
SELECT (SELECT id FROM taskwheel_tasks NOT INDEXED WHERE id BETWEEN +? AND +?
    ORDER BY id ASC LIMIT 1) AS low , (SELECT id FROM taskwheel_tasks NOT INDEXED WHERE id BETWEEN +? AND +?
    ORDER BY id DESC LIMIT 1) AS high;
SELECT id FROM taskwheel_tasks NOT INDEXED
    WHERE id BETWEEN +? AND +? AND CASE WHEN created_at >= +? THEN 1 ELSE 0 END = 1 AND CASE WHEN created_at < +? THEN 1 ELSE 0 END = 1
    ORDER BY id DESC LIMIT +?;

-- List tasks by time of finish
SELECT (SELECT id FROM taskwheel_tasks NOT INDEXED WHERE id BETWEEN +? AND +?
    ORDER BY id ASC LIMIT 1) AS low , (SELECT id FROM taskwheel_tasks NOT INDEXED WHERE id BETWEEN +? AND +?
    ORDER BY id DESC LIMIT 1) AS high;
SELECT id FROM taskwheel_tasks NOT INDEXED
    WHERE id BETWEEN +? AND +? AND CASE WHEN finished_at >= +? THEN 1 ELSE 0 END = 1 AND CASE WHEN finished_at < +? THEN 1 ELSE 0 END = 1
    ORDER BY id DESC LIMIT +?;
SELECT kind FROM taskwheel_tasks INDEXED BY taskwheel_tasks_finished WHERE finished_at IS NOT NULL
    ORDER BY kind LIMIT 1;
SELECT kind FROM taskwheel_tasks INDEXED BY taskwheel_tasks_finished
    WHERE finished_at IS NOT NULL AND kind > +? ORDER BY kind LIMIT 1; -- 14 times
SELECT 1 FROM taskwheel_tasks INDEXED BY taskwheel_tasks_finished WHERE kind IN (SELECT value
    FROM json_each(?)) AND status IN (SELECT value
    FROM json_each(?)) AND (task_key IS NOT NULL) IN (0, 1) AND finished_at >= +? AND finished_at < +? LIMIT 1 OFFSET +?;
SELECT id FROM taskwheel_tasks INDEXED BY taskwheel_tasks_finished WHERE kind IN (SELECT value
    FROM json_each(?)) AND status IN (SELECT value
    FROM json_each(?)) AND (task_key IS NOT NULL) IN (0, 1) AND finished_at >= +? AND finished_at < +? AND CASE WHEN id BETWEEN +? AND +? THEN 1 ELSE 0 END = 1 AND CASE WHEN finished_at >= +? THEN 1 ELSE 0 END = 1 AND CASE WHEN finished_at < +? THEN 1 ELSE 0 END = 1
    ORDER BY id + 0 DESC LIMIT +?;

-- List the tasks that wait to retry
SELECT (SELECT id FROM taskwheel_tasks NOT INDEXED WHERE id BETWEEN +? AND +?
    ORDER BY id ASC LIMIT 1) AS low , (SELECT id FROM taskwheel_tasks NOT INDEXED WHERE id BETWEEN +? AND +?
    ORDER BY id DESC LIMIT 1) AS high;
SELECT id FROM taskwheel_tasks NOT INDEXED WHERE id BETWEEN +? AND +? AND CASE WHEN status IN (SELECT value
    FROM json_each(?)) THEN 1 ELSE 0 END = 1 AND CASE WHEN status <> 'pending' OR blocked = 0 AND COALESCE(queue_run_at, run_at) > +? AND parked_at IS NULL AND attempts > 0 THEN 1 ELSE 0 END = 1
    ORDER BY id DESC LIMIT +?;
SELECT 1 FROM taskwheel_tasks INDEXED BY taskwheel_tasks_ready
    WHERE status = 'pending' AND blocked = 0 AND run_at > +? LIMIT 1 OFFSET +?;
SELECT id FROM taskwheel_tasks INDEXED BY taskwheel_tasks_ready
    WHERE status = 'pending' AND blocked = 0 AND run_at > +? AND CASE WHEN id BETWEEN +? AND +? THEN 1 ELSE 0 END = 1 AND CASE WHEN status <> 'pending' OR blocked = 0 AND COALESCE(queue_run_at, run_at) > +? AND parked_at IS NULL AND attempts > 0 THEN 1 ELSE 0 END = 1
    ORDER BY id + 0 DESC LIMIT +?;
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, SUBSTR(payload, 1, 204) AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks NOT INDEXED WHERE id IN (SELECT value FROM json_each(?));

-- List tasks by error
SELECT (SELECT id FROM taskwheel_tasks NOT INDEXED WHERE id BETWEEN +? AND +?
    ORDER BY id ASC LIMIT 1) AS low , (SELECT id FROM taskwheel_tasks NOT INDEXED WHERE id BETWEEN +? AND +?
    ORDER BY id DESC LIMIT 1) AS high;
SELECT id FROM taskwheel_tasks NOT INDEXED
    WHERE id BETWEEN +? AND +? AND CASE WHEN last_error IS NOT NULL THEN 1 ELSE 0 END = 1
    ORDER BY id DESC LIMIT +?;
SELECT (SELECT id FROM taskwheel_tasks NOT INDEXED WHERE id BETWEEN +? AND +?
    ORDER BY id ASC LIMIT 1) AS low , (SELECT id FROM taskwheel_tasks NOT INDEXED WHERE id BETWEEN +? AND +?
    ORDER BY id DESC LIMIT 1) AS high;
SELECT id FROM taskwheel_tasks NOT INDEXED
    WHERE id BETWEEN +? AND +? AND CASE WHEN last_error IS NOT NULL THEN 1 ELSE 0 END = 1
    ORDER BY id DESC LIMIT +?;
SELECT id, last_error FROM taskwheel_tasks NOT INDEXED WHERE id IN (SELECT value FROM json_each(?));
SELECT (SELECT id FROM taskwheel_tasks NOT INDEXED WHERE id BETWEEN +? AND +?
    ORDER BY id ASC LIMIT 1) AS low , (SELECT id FROM taskwheel_tasks NOT INDEXED WHERE id BETWEEN +? AND +?
    ORDER BY id DESC LIMIT 1) AS high;
SELECT id FROM taskwheel_tasks NOT INDEXED
    WHERE id BETWEEN +? AND +? AND CASE WHEN last_error IS NOT NULL THEN 1 ELSE 0 END = 1
    ORDER BY id DESC LIMIT +?;
SELECT id, last_error FROM taskwheel_tasks NOT INDEXED WHERE id IN (SELECT value FROM json_each(?));

-- Import tasks
SELECT MAX(version) AS version, MAX(COALESCE(usable_from, version)) AS usable_from FROM taskwheel_migrations;
SELECT +? AS now;
BEGIN IMMEDIATE;
SELECT +? AS now;
INSERT INTO taskwheel_tasks (kind, payload, task_key, run_at, status, created_at, finished_at, attempts, last_error) SELECT +?, *
    FROM ( VALUES (+?,+?,+?,+?,+?,+?,+?,+?),(+?,+?,+?,+?,+?,+?,+?,+?) ) WHERE TRUE ON CONFLICT (kind, task_key)
    WHERE task_key IS NOT NULL DO NOTHING RETURNING id, kind, task_key;
INSERT INTO taskwheel_imports (first_id, last_id, earliest, latest, stored_at) VALUES (+?, +?, +?, +?, +?);
COMMIT;

-- Empty payloads
SELECT MAX(version) AS version, MAX(COALESCE(usable_from, version)) AS usable_from FROM taskwheel_migrations;
SELECT name FROM taskwheel_cursors WHERE terms LIKE +? OR earlier_terms LIKE +?;
SELECT * FROM (SELECT id, schedule_name, finished_at FROM taskwheel_tasks INDEXED BY taskwheel_tasks_schedule
    WHERE schedule_name BETWEEN +? AND +? ORDER BY schedule_name DESC, id DESC LIMIT 1);
SELECT +? AS now, +? - +? AS cutoff, (SELECT COUNT(*) FROM taskwheel_imports) AS imports, (SELECT done_before
    FROM taskwheel_emptied WHERE kind = +? AND keyed = +? AND imports = (SELECT COUNT(*)
    FROM taskwheel_imports)) AS done_before;
SELECT finished_at FROM taskwheel_tasks INDEXED BY taskwheel_tasks_finished
    WHERE kind = +? AND status = 'succeeded' AND (task_key IS NOT NULL) = +? AND finished_at >= +? AND finished_at <= +?
    ORDER BY finished_at LIMIT 1 OFFSET 2000;
SELECT id FROM taskwheel_tasks INDEXED BY taskwheel_tasks_finished
    WHERE kind = +? AND status = 'succeeded' AND (task_key IS NOT NULL) = +? AND finished_at >= +? AND finished_at <= +? AND CASE WHEN payload <> 'null' THEN 1 ELSE 0 END = 1 LIMIT +?;
INSERT INTO taskwheel_emptied (kind, keyed, done_before, imports) VALUES (+?, +?, +?, +?)
    ON CONFLICT (kind, keyed) DO UPDATE SET done_before = excluded.done_before, imports = excluded.imports;
SELECT +? AS now, +? - +? AS cutoff, (SELECT COUNT(*) FROM taskwheel_imports) AS imports, (SELECT done_before
    FROM taskwheel_emptied WHERE kind = +? AND keyed = +? AND imports = (SELECT COUNT(*)
    FROM taskwheel_imports)) AS done_before;
SELECT finished_at FROM taskwheel_tasks INDEXED BY taskwheel_tasks_finished
    WHERE kind = +? AND status = 'succeeded' AND (task_key IS NOT NULL) = +? AND finished_at >= +? AND finished_at <= +?
    ORDER BY finished_at LIMIT 1 OFFSET 2000;
SELECT id FROM taskwheel_tasks INDEXED BY taskwheel_tasks_finished
    WHERE kind = +? AND status = 'succeeded' AND (task_key IS NOT NULL) = +? AND finished_at >= +? AND finished_at <= +? AND CASE WHEN payload <> 'null' THEN 1 ELSE 0 END = 1 LIMIT +?;
BEGIN IMMEDIATE;
UPDATE taskwheel_tasks NOT INDEXED SET payload = 'null' WHERE id IN (SELECT value FROM json_each(?));
COMMIT;
INSERT INTO taskwheel_emptied (kind, keyed, done_before, imports) VALUES (+?, +?, +?, +?)
    ON CONFLICT (kind, keyed) DO UPDATE SET done_before = excluded.done_before, imports = excluded.imports;

-- Renew a lease
UPDATE taskwheel_leases SET renewed_at = +?, expires_at = +? + +? WHERE id = +? AND expires_at > +?;
PRAGMA foreign_keys = ON;
PRAGMA temp_store = MEMORY;
PRAGMA cache_size = -4096;
SELECT id FROM taskwheel_tasks INDEXED BY taskwheel_tasks_cancelled
    WHERE cancel_requested = 1 AND lease = +? AND status = 'processing';

-- Close a lease
DELETE FROM taskwheel_leases WHERE id = +?;
