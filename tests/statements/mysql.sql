-- What each operation sends, in order. The test `statements` writes and checks this file.
-- Only the line breaks differ from what is sent, and `…` stands for numbers that vary.

-- Migrate an empty database
SET sql_mode=(SELECT CONCAT(@@sql_mode, ',PIPES_AS_CONCAT,NO_ENGINE_SUBSTITUTION')),time_zone='+00:00',NAMES 'utf8mb4';
SHOW SESSION VARIABLES
    WHERE Variable_name IN ( 'autocommit', 'binlog_format', 'character_set_client', 'character_set_connection', 'character_set_results', 'log_bin', 'max_allowed_packet', 'sql_log_bin', 'sql_select_limit');
SELECT VERSION() AS server;
SELECT COUNT(*) AS found FROM information_schema.tables
    WHERE table_schema = DATABASE() AND table_name = 'taskwheel_migrations';
SET sql_mode=(SELECT CONCAT(@@sql_mode, ',PIPES_AS_CONCAT,NO_ENGINE_SUBSTITUTION')),time_zone='+00:00',NAMES 'utf8mb4';
SET @taskwheel_idle = @@wait_timeout, @taskwheel_lock = @@innodb_lock_wait_timeout, @taskwheel_safe = @@sql_safe_updates;
SET wait_timeout = 10, innodb_lock_wait_timeout = 1, sql_safe_updates = 0;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
START TRANSACTION;
SELECT IF(DATABASE() IS NULL, 1, GET_LOCK(CONCAT('taskwheel ', COALESCE(CRC32(DATABASE()), 0)), 0)) AS locked;
SELECT 1;
SELECT VERSION() AS server;
SELECT COUNT(*) AS found FROM information_schema.tables
    WHERE table_schema = DATABASE() AND table_name = 'taskwheel_migrations';
SET sql_mode=(SELECT CONCAT(@@sql_mode, ',PIPES_AS_CONCAT,NO_ENGINE_SUBSTITUTION')),time_zone='+00:00',NAMES 'utf8mb4';
SET @taskwheel_idle = @@wait_timeout, @taskwheel_lock = @@innodb_lock_wait_timeout, @taskwheel_safe = @@sql_safe_updates;
SET wait_timeout = 10, innodb_lock_wait_timeout = 1, sql_safe_updates = 0;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
START TRANSACTION;
/* A part of what `taskwheel migrate --print` shows. */
COMMIT;
SET wait_timeout = @taskwheel_idle, innodb_lock_wait_timeout = @taskwheel_lock, sql_safe_updates = @taskwheel_safe;
SET @taskwheel_idle = @@wait_timeout, @taskwheel_lock = @@innodb_lock_wait_timeout, @taskwheel_safe = @@sql_safe_updates;
SET wait_timeout = 10, innodb_lock_wait_timeout = 1, sql_safe_updates = 0;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
START TRANSACTION;
SHOW COLUMNS FROM taskwheel_leases LIKE 'schema_version';
SET lock_wait_timeout = 1;
/* A part of what `taskwheel migrate --print` shows. */
COMMIT;
SET wait_timeout = @taskwheel_idle, innodb_lock_wait_timeout = @taskwheel_lock, sql_safe_updates = @taskwheel_safe;
SET @taskwheel_idle = @@wait_timeout, @taskwheel_lock = @@innodb_lock_wait_timeout, @taskwheel_safe = @@sql_safe_updates;
SET wait_timeout = 10, innodb_lock_wait_timeout = 1, sql_safe_updates = 0;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
START TRANSACTION;
SHOW COLUMNS FROM taskwheel_tasks LIKE 'continue_on_failure';
SET lock_wait_timeout = 1;
/* A part of what `taskwheel migrate --print` shows. */
COMMIT;
SET wait_timeout = @taskwheel_idle, innodb_lock_wait_timeout = @taskwheel_lock, sql_safe_updates = @taskwheel_safe;
SET @taskwheel_idle = @@wait_timeout, @taskwheel_lock = @@innodb_lock_wait_timeout, @taskwheel_safe = @@sql_safe_updates;
SET wait_timeout = 10, innodb_lock_wait_timeout = 1, sql_safe_updates = 0;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
START TRANSACTION;
SET lock_wait_timeout = 1;
/* A part of what `taskwheel migrate --print` shows. */
COMMIT;
SET wait_timeout = @taskwheel_idle, innodb_lock_wait_timeout = @taskwheel_lock, sql_safe_updates = @taskwheel_safe;
SET @taskwheel_idle = @@wait_timeout, @taskwheel_lock = @@innodb_lock_wait_timeout, @taskwheel_safe = @@sql_safe_updates;
SET wait_timeout = 10, innodb_lock_wait_timeout = 1, sql_safe_updates = 0;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
START TRANSACTION;
SHOW INDEX FROM taskwheel_tasks WHERE Column_name = 'queue_state';
SET lock_wait_timeout = 1;
/* A part of what `taskwheel migrate --print` shows. */
COMMIT;
SET wait_timeout = @taskwheel_idle, innodb_lock_wait_timeout = @taskwheel_lock, sql_safe_updates = @taskwheel_safe;
SET @taskwheel_idle = @@wait_timeout, @taskwheel_lock = @@innodb_lock_wait_timeout, @taskwheel_safe = @@sql_safe_updates;
SET wait_timeout = 10, innodb_lock_wait_timeout = 1, sql_safe_updates = 0;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
START TRANSACTION;
SET lock_wait_timeout = 1;
/* A part of what `taskwheel migrate --print` shows. */
COMMIT;
SET wait_timeout = @taskwheel_idle, innodb_lock_wait_timeout = @taskwheel_lock, sql_safe_updates = @taskwheel_safe;
SET @taskwheel_idle = @@wait_timeout, @taskwheel_lock = @@innodb_lock_wait_timeout, @taskwheel_safe = @@sql_safe_updates;
SET wait_timeout = 10, innodb_lock_wait_timeout = 1, sql_safe_updates = 0;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
START TRANSACTION;
SHOW COLUMNS FROM taskwheel_nudges LIKE 'kind';
SET lock_wait_timeout = 1;
/* A part of what `taskwheel migrate --print` shows. */
COMMIT;
SET wait_timeout = @taskwheel_idle, innodb_lock_wait_timeout = @taskwheel_lock, sql_safe_updates = @taskwheel_safe;
SET @taskwheel_idle = @@wait_timeout, @taskwheel_lock = @@innodb_lock_wait_timeout, @taskwheel_safe = @@sql_safe_updates;
SET wait_timeout = 10, innodb_lock_wait_timeout = 1, sql_safe_updates = 0;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
START TRANSACTION;
SHOW INDEX FROM taskwheel_nudges WHERE Key_name = 'taskwheel_nudges_kind';
SET lock_wait_timeout = 1;
/* A part of what `taskwheel migrate --print` shows. */
COMMIT;
SET wait_timeout = @taskwheel_idle, innodb_lock_wait_timeout = @taskwheel_lock, sql_safe_updates = @taskwheel_safe;
SET @taskwheel_idle = @@wait_timeout, @taskwheel_lock = @@innodb_lock_wait_timeout, @taskwheel_safe = @@sql_safe_updates;
SET wait_timeout = 10, innodb_lock_wait_timeout = 1, sql_safe_updates = 0;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
START TRANSACTION;
SHOW COLUMNS FROM taskwheel_kinds LIKE 'declared_limits';
SET lock_wait_timeout = 1;
/* A part of what `taskwheel migrate --print` shows. */
COMMIT;
SET wait_timeout = @taskwheel_idle, innodb_lock_wait_timeout = @taskwheel_lock, sql_safe_updates = @taskwheel_safe;
SET @taskwheel_idle = @@wait_timeout, @taskwheel_lock = @@innodb_lock_wait_timeout, @taskwheel_safe = @@sql_safe_updates;
SET wait_timeout = 10, innodb_lock_wait_timeout = 1, sql_safe_updates = 0;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
START TRANSACTION;
SHOW COLUMNS FROM taskwheel_schedules LIKE 'declaration';
SET lock_wait_timeout = 1;
/* A part of what `taskwheel migrate --print` shows. */
COMMIT;
SET wait_timeout = @taskwheel_idle, innodb_lock_wait_timeout = @taskwheel_lock, sql_safe_updates = @taskwheel_safe;
SET @taskwheel_idle = @@wait_timeout, @taskwheel_lock = @@innodb_lock_wait_timeout, @taskwheel_safe = @@sql_safe_updates;
SET wait_timeout = 10, innodb_lock_wait_timeout = 1, sql_safe_updates = 0;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
START TRANSACTION;
SHOW COLUMNS FROM taskwheel_cursors LIKE 'earlier_terms';
SET lock_wait_timeout = 1;
/* A part of what `taskwheel migrate --print` shows. */
COMMIT;
SET wait_timeout = @taskwheel_idle, innodb_lock_wait_timeout = @taskwheel_lock, sql_safe_updates = @taskwheel_safe;
SET @taskwheel_idle = @@wait_timeout, @taskwheel_lock = @@innodb_lock_wait_timeout, @taskwheel_safe = @@sql_safe_updates;
SET wait_timeout = 10, innodb_lock_wait_timeout = 1, sql_safe_updates = 0;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
START TRANSACTION;
SET lock_wait_timeout = 1;
/* A part of what `taskwheel migrate --print` shows. */
COMMIT;
SET wait_timeout = @taskwheel_idle, innodb_lock_wait_timeout = @taskwheel_lock, sql_safe_updates = @taskwheel_safe;
SET @taskwheel_idle = @@wait_timeout, @taskwheel_lock = @@innodb_lock_wait_timeout, @taskwheel_safe = @@sql_safe_updates;
SET wait_timeout = 10, innodb_lock_wait_timeout = 1, sql_safe_updates = 0;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
START TRANSACTION;
SET lock_wait_timeout = 1;
/* A part of what `taskwheel migrate --print` shows. */
COMMIT;
SET wait_timeout = @taskwheel_idle, innodb_lock_wait_timeout = @taskwheel_lock, sql_safe_updates = @taskwheel_safe;
SET @taskwheel_idle = @@wait_timeout, @taskwheel_lock = @@innodb_lock_wait_timeout, @taskwheel_safe = @@sql_safe_updates;
SET wait_timeout = 10, innodb_lock_wait_timeout = 1, sql_safe_updates = 0;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
START TRANSACTION;
SET lock_wait_timeout = 1;
/* A part of what `taskwheel migrate --print` shows. */
COMMIT;
SET wait_timeout = @taskwheel_idle, innodb_lock_wait_timeout = @taskwheel_lock, sql_safe_updates = @taskwheel_safe;
SET @taskwheel_idle = @@wait_timeout, @taskwheel_lock = @@innodb_lock_wait_timeout, @taskwheel_safe = @@sql_safe_updates;
SET wait_timeout = 10, innodb_lock_wait_timeout = 1, sql_safe_updates = 0;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
START TRANSACTION;
SET lock_wait_timeout = 1;
/* A part of what `taskwheel migrate --print` shows. */
COMMIT;
SET wait_timeout = @taskwheel_idle, innodb_lock_wait_timeout = @taskwheel_lock, sql_safe_updates = @taskwheel_safe;
SET @taskwheel_idle = @@wait_timeout, @taskwheel_lock = @@innodb_lock_wait_timeout, @taskwheel_safe = @@sql_safe_updates;
SET wait_timeout = 10, innodb_lock_wait_timeout = 1, sql_safe_updates = 0;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
START TRANSACTION;
SET lock_wait_timeout = 1;
/* A part of what `taskwheel migrate --print` shows. */
COMMIT;
SET wait_timeout = @taskwheel_idle, innodb_lock_wait_timeout = @taskwheel_lock, sql_safe_updates = @taskwheel_safe;
SET @taskwheel_idle = @@wait_timeout, @taskwheel_lock = @@innodb_lock_wait_timeout, @taskwheel_safe = @@sql_safe_updates;
SET wait_timeout = 10, innodb_lock_wait_timeout = 1, sql_safe_updates = 0;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
START TRANSACTION;
SET lock_wait_timeout = 1;
/* A part of what `taskwheel migrate --print` shows. */
COMMIT;
SET wait_timeout = @taskwheel_idle, innodb_lock_wait_timeout = @taskwheel_lock, sql_safe_updates = @taskwheel_safe;
SET @taskwheel_idle = @@wait_timeout, @taskwheel_lock = @@innodb_lock_wait_timeout, @taskwheel_safe = @@sql_safe_updates;
SET wait_timeout = 10, innodb_lock_wait_timeout = 1, sql_safe_updates = 0;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
START TRANSACTION;
SET lock_wait_timeout = 1;
/* A part of what `taskwheel migrate --print` shows. */
COMMIT;
SET wait_timeout = @taskwheel_idle, innodb_lock_wait_timeout = @taskwheel_lock, sql_safe_updates = @taskwheel_safe;
SET @taskwheel_idle = @@wait_timeout, @taskwheel_lock = @@innodb_lock_wait_timeout, @taskwheel_safe = @@sql_safe_updates;
SET wait_timeout = 10, innodb_lock_wait_timeout = 1, sql_safe_updates = 0;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
START TRANSACTION;
SET lock_wait_timeout = 1;
/* A part of what `taskwheel migrate --print` shows. */
COMMIT;
SET wait_timeout = @taskwheel_idle, innodb_lock_wait_timeout = @taskwheel_lock, sql_safe_updates = @taskwheel_safe;
SET @taskwheel_idle = @@wait_timeout, @taskwheel_lock = @@innodb_lock_wait_timeout, @taskwheel_safe = @@sql_safe_updates;
SET wait_timeout = 10, innodb_lock_wait_timeout = 1, sql_safe_updates = 0;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
START TRANSACTION;
SET lock_wait_timeout = 1;
/* A part of what `taskwheel migrate --print` shows. */
COMMIT;
SET wait_timeout = @taskwheel_idle, innodb_lock_wait_timeout = @taskwheel_lock, sql_safe_updates = @taskwheel_safe;
SET @taskwheel_idle = @@wait_timeout, @taskwheel_lock = @@innodb_lock_wait_timeout, @taskwheel_safe = @@sql_safe_updates;
SET wait_timeout = 10, innodb_lock_wait_timeout = 1, sql_safe_updates = 0;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
START TRANSACTION;
SET lock_wait_timeout = 1;
/* A part of what `taskwheel migrate --print` shows. */
COMMIT;
SET wait_timeout = @taskwheel_idle, innodb_lock_wait_timeout = @taskwheel_lock, sql_safe_updates = @taskwheel_safe;
SET @taskwheel_idle = @@wait_timeout, @taskwheel_lock = @@innodb_lock_wait_timeout, @taskwheel_safe = @@sql_safe_updates;
SET wait_timeout = 10, innodb_lock_wait_timeout = 1, sql_safe_updates = 0;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
START TRANSACTION;
SET lock_wait_timeout = 1;
/* A part of what `taskwheel migrate --print` shows. */
COMMIT;
SET wait_timeout = @taskwheel_idle, innodb_lock_wait_timeout = @taskwheel_lock, sql_safe_updates = @taskwheel_safe;
SET @taskwheel_idle = @@wait_timeout, @taskwheel_lock = @@innodb_lock_wait_timeout, @taskwheel_safe = @@sql_safe_updates;
SET wait_timeout = 10, innodb_lock_wait_timeout = 1, sql_safe_updates = 0;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
START TRANSACTION;
SET lock_wait_timeout = 1;
/* A part of what `taskwheel migrate --print` shows. */
COMMIT;
SET wait_timeout = @taskwheel_idle, innodb_lock_wait_timeout = @taskwheel_lock, sql_safe_updates = @taskwheel_safe;
SET @taskwheel_idle = @@wait_timeout, @taskwheel_lock = @@innodb_lock_wait_timeout, @taskwheel_safe = @@sql_safe_updates;
SET wait_timeout = 10, innodb_lock_wait_timeout = 1, sql_safe_updates = 0;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
START TRANSACTION;
SET lock_wait_timeout = 1;
INSERT INTO taskwheel_migrations (version, usable_from) VALUES (2, 1)
    ON DUPLICATE KEY UPDATE version = version;
COMMIT;
SET wait_timeout = @taskwheel_idle, innodb_lock_wait_timeout = @taskwheel_lock, sql_safe_updates = @taskwheel_safe;
SELECT DISTINCT table_name AS name FROM information_schema.columns
    WHERE table_schema = DATABASE() AND data_type = 'varchar' AND collation_name NOT IN ('utf8mb4_0900_bin', 'utf8mb4_nopad_bin') AND table_name LIKE 'taskwheel%';
ROLLBACK;
SET wait_timeout = @taskwheel_idle, innodb_lock_wait_timeout = @taskwheel_lock, sql_safe_updates = @taskwheel_safe;
SHOW SESSION VARIABLES
    WHERE Variable_name IN ( 'autocommit', 'binlog_format', 'character_set_client', 'character_set_connection', 'character_set_results', 'log_bin', 'max_allowed_packet', 'sql_log_bin', 'sql_select_limit');
SELECT VERSION() AS server;
SELECT COUNT(*) AS found FROM information_schema.tables
    WHERE table_schema = DATABASE() AND table_name = 'taskwheel_migrations';
SELECT MAX(version) AS version, MAX(COALESCE(usable_from, version)) AS usable_from FROM taskwheel_migrations;
SELECT DISTINCT table_name AS name FROM information_schema.columns
    WHERE table_schema = DATABASE() AND data_type = 'varchar' AND collation_name NOT IN ('utf8mb4_0900_bin', 'utf8mb4_nopad_bin') AND table_name LIKE 'taskwheel%';

-- Migrate a current database
SHOW SESSION VARIABLES
    WHERE Variable_name IN ( 'autocommit', 'binlog_format', 'character_set_client', 'character_set_connection', 'character_set_results', 'log_bin', 'max_allowed_packet', 'sql_log_bin', 'sql_select_limit');
SELECT VERSION() AS server;
SELECT COUNT(*) AS found FROM information_schema.tables
    WHERE table_schema = DATABASE() AND table_name = 'taskwheel_migrations';
SELECT MAX(version) AS version, MAX(COALESCE(usable_from, version)) AS usable_from FROM taskwheel_migrations;
SELECT DISTINCT table_name AS name FROM information_schema.columns
    WHERE table_schema = DATABASE() AND data_type = 'varchar' AND collation_name NOT IN ('utf8mb4_0900_bin', 'utf8mb4_nopad_bin') AND table_name LIKE 'taskwheel%';

-- Open a lease
SET sql_mode=(SELECT CONCAT(@@sql_mode, ',PIPES_AS_CONCAT,NO_ENGINE_SUBSTITUTION')),time_zone='+00:00',NAMES 'utf8mb4';
INSERT INTO taskwheel_leases (id, host, consumer, kinds, schema_version, renewed_at, expires_at)
    VALUES (?, ?, ?, ?, 2, UTC_TIMESTAMP(6), UTC_TIMESTAMP(6) + INTERVAL ? MICROSECOND)
    ON DUPLICATE KEY UPDATE renewed_at = VALUES(renewed_at), expires_at = VALUES(expires_at);

-- Enqueue a task
INSERT INTO taskwheel_tasks (kind, payload, batch) VALUES (?,?,?);

-- Enqueue with a key
INSERT INTO taskwheel_tasks (kind, payload, task_key, batch) VALUES (?,?,?,?)
    ON DUPLICATE KEY UPDATE batch = batch;

-- Enqueue a duplicate
INSERT INTO taskwheel_tasks (kind, payload, task_key, batch) VALUES (?,?,?,?)
    ON DUPLICATE KEY UPDATE batch = batch;
SELECT id, status, task_key FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_key)
    WHERE kind = ? AND task_key IN (?) AND task_key IS NOT NULL LOCK IN SHARE MODE;

-- Enqueue with every option
SET @taskwheel_idle = @@wait_timeout, @taskwheel_lock = @@innodb_lock_wait_timeout, @taskwheel_safe = @@sql_safe_updates;
SET wait_timeout = 10, innodb_lock_wait_timeout = 1, sql_safe_updates = 0;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
START TRANSACTION;
SELECT UTC_TIMESTAMP(6) AS now;
INSERT INTO taskwheel_tasks (kind, payload, task_key, run_at, priority, max_attempts, serial_key, blocked, metadata, batch)
    VALUES (?,?,?,?,?,?,?,?,?,?) ON DUPLICATE KEY UPDATE batch = batch;
INSERT INTO taskwheel_nudges (serial_key, kind, due_at) VALUES (?,?,?);
COMMIT;
SET wait_timeout = @taskwheel_idle, innodb_lock_wait_timeout = @taskwheel_lock, sql_safe_updates = @taskwheel_safe;

-- Enqueue a batch
SET @taskwheel_idle = @@wait_timeout, @taskwheel_lock = @@innodb_lock_wait_timeout, @taskwheel_safe = @@sql_safe_updates;
SET wait_timeout = 10, innodb_lock_wait_timeout = 1, sql_safe_updates = 0;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
START TRANSACTION;
INSERT INTO taskwheel_tasks (kind, payload, batch) VALUES (?,?,?),(?,?,?);
SELECT id, kind, task_key FROM taskwheel_tasks FORCE INDEX (PRIMARY) WHERE id >= ? AND batch = ?
    ORDER BY id LIMIT ?;
COMMIT;
SET wait_timeout = @taskwheel_idle, innodb_lock_wait_timeout = @taskwheel_lock, sql_safe_updates = @taskwheel_safe;

-- Enqueue a batch with keys
SET @taskwheel_idle = @@wait_timeout, @taskwheel_lock = @@innodb_lock_wait_timeout, @taskwheel_safe = @@sql_safe_updates;
SET wait_timeout = 10, innodb_lock_wait_timeout = 1, sql_safe_updates = 0;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
START TRANSACTION;
INSERT INTO taskwheel_tasks (kind, payload, task_key, batch) VALUES (?,?,?,?),(?,?,?,?),(?,?,?,?)
    ON DUPLICATE KEY UPDATE batch = batch;
SELECT id, kind, task_key FROM taskwheel_tasks FORCE INDEX (PRIMARY) WHERE id >= ? AND batch = ?
    ORDER BY id LIMIT ?;
SELECT id, status, task_key FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_key)
    WHERE kind = ? AND task_key IN (?) AND task_key IS NOT NULL LOCK IN SHARE MODE;
COMMIT;
SET wait_timeout = @taskwheel_idle, innodb_lock_wait_timeout = @taskwheel_lock, sql_safe_updates = @taskwheel_safe;

-- Set a kind's limits
SET @taskwheel_idle = @@wait_timeout, @taskwheel_lock = @@innodb_lock_wait_timeout, @taskwheel_safe = @@sql_safe_updates;
SET wait_timeout = 10, innodb_lock_wait_timeout = 1, sql_safe_updates = 0;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
START TRANSACTION;
INSERT INTO taskwheel_kinds (kind) VALUES (?) ON DUPLICATE KEY UPDATE kind = VALUES(kind);
SELECT kind, paused, concurrency, rate_count, rate_period_micros, paced_until, partition_concurrency, partition_rate_count, partition_rate_period_micros, limits_set, declared_limits, failure_hook
    FROM taskwheel_kinds WHERE kind = ?;
UPDATE taskwheel_kinds
    SET paused = ?, limits_set = ?, concurrency = ?, rate_count = ?, rate_period_micros = ?, partition_concurrency = ?, partition_rate_count = ?, partition_rate_period_micros = ?, declared_limits = ?
    WHERE kind = ?;
COMMIT;
SET wait_timeout = @taskwheel_idle, innodb_lock_wait_timeout = @taskwheel_lock, sql_safe_updates = @taskwheel_safe;

-- Pause a kind
SET @taskwheel_idle = @@wait_timeout, @taskwheel_lock = @@innodb_lock_wait_timeout, @taskwheel_safe = @@sql_safe_updates;
SET wait_timeout = 10, innodb_lock_wait_timeout = 1, sql_safe_updates = 0;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
START TRANSACTION;
INSERT INTO taskwheel_kinds (kind) VALUES (?) ON DUPLICATE KEY UPDATE kind = VALUES(kind);
SELECT kind, paused, concurrency, rate_count, rate_period_micros, paced_until, partition_concurrency, partition_rate_count, partition_rate_period_micros, limits_set, declared_limits, failure_hook
    FROM taskwheel_kinds WHERE kind = ?;
UPDATE taskwheel_kinds
    SET paused = ?, limits_set = ?, concurrency = ?, rate_count = ?, rate_period_micros = ?, partition_concurrency = ?, partition_rate_count = ?, partition_rate_period_micros = ?, declared_limits = ?
    WHERE kind = ?;
COMMIT;
SET wait_timeout = @taskwheel_idle, innodb_lock_wait_timeout = @taskwheel_lock, sql_safe_updates = @taskwheel_safe;

-- Claim tasks with serial keys
(SELECT ? AS lookup, claim_rank AS number, run_at, NULL AS kind
    FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_status)
    WHERE status = 'pending' AND blocked = 0 AND kind = ? AND claim_rank >= ? AND recoveries < ?
    ORDER BY claim_rank, run_at LIMIT ?) UNION ALL SELECT -1, (SELECT COUNT(*) FROM taskwheel_leases
    WHERE id = ? AND expires_at > UTC_TIMESTAMP(6)), UTC_TIMESTAMP(6), NULL UNION ALL SELECT -2, (SELECT MIN(id)
    FROM taskwheel_nudges), NULL, NULL UNION ALL SELECT -7, (SELECT MIN(id) FROM taskwheel_reviews), NULL, NULL
    UNION ALL SELECT -4, (SELECT MIN(task_id) FROM taskwheel_set_aside), NULL, NULL
    UNION ALL SELECT -6, MAX(COALESCE(usable_from, version)), NULL, NULL FROM taskwheel_migrations
    UNION ALL SELECT -3, CASE WHEN paused THEN 1 ELSE 0 END + CASE WHEN has_partitions THEN 2 ELSE 0 END + CASE WHEN concurrency IS NOT NULL OR rate_count IS NOT NULL THEN 4 ELSE 0 END, NULL, kind
    FROM taskwheel_kinds WHERE paused OR has_partitions OR concurrency IS NOT NULL OR rate_count IS NOT NULL
    UNION ALL SELECT -8, (SELECT id FROM taskwheel_arrivals FORCE INDEX (taskwheel_arrivals_kind)
    WHERE kind IN ( ? ) LIMIT 1), NULL, NULL UNION ALL SELECT -5, (SELECT id
    FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_status)
    WHERE status = 'pending' AND blocked > 1 AND kind IN ( ? ) LIMIT 1), NULL, NULL;
SET @taskwheel_idle = @@wait_timeout, @taskwheel_lock = @@innodb_lock_wait_timeout, @taskwheel_safe = @@sql_safe_updates;
SET wait_timeout = 10, innodb_lock_wait_timeout = 1, sql_safe_updates = 0;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
START TRANSACTION;
SELECT id, serial_key, kind, due_at FROM taskwheel_nudges ORDER BY id LIMIT ? FOR UPDATE SKIP LOCKED;
/*M! SET STATEMENT in_predicate_conversion_threshold = 0 FOR */ DELETE doomed
    FROM taskwheel_nudges doomed FORCE INDEX (PRIMARY) WHERE LENGTH(serial_key) >= 0 AND id IN (…);
SELECT id, serial_key, status FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_head)
    WHERE head_key IN (?,?,?) AND serial_key IS NOT NULL AND blocked = 0 AND finished_at IS NULL;
(SELECT id, serial_key, status FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_line)
    WHERE blocked > 0 AND line_key = ? ORDER BY id LIMIT ?) UNION ALL (SELECT id, serial_key, status
    FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_line) WHERE blocked > 0 AND line_key = ?
    ORDER BY id LIMIT ?) UNION ALL (SELECT id, serial_key, status
    FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_line) WHERE blocked > 0 AND line_key = ?
    ORDER BY id LIMIT ?);
SELECT id, kind, status, partition_key FROM taskwheel_tasks FORCE INDEX (PRIMARY)
    WHERE id IN (…) AND blocked + 0 > 0 FOR UPDATE SKIP LOCKED;
UPDATE taskwheel_tasks FORCE INDEX (PRIMARY) SET blocked = 0 WHERE id IN (…);
(SELECT id, serial_key, status FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_line)
    WHERE blocked > 0 AND line_key = ? ORDER BY id LIMIT ?) UNION ALL (SELECT id, serial_key, status
    FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_line) WHERE blocked > 0 AND line_key = ?
    ORDER BY id LIMIT ?) UNION ALL (SELECT id, serial_key, status
    FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_line) WHERE blocked > 0 AND line_key = ?
    ORDER BY id LIMIT ?);
COMMIT;
SET wait_timeout = @taskwheel_idle, innodb_lock_wait_timeout = @taskwheel_lock, sql_safe_updates = @taskwheel_safe;
(SELECT ? AS lookup, claim_rank AS number, run_at, NULL AS kind
    FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_status)
    WHERE status = 'pending' AND blocked = 0 AND kind = ? AND claim_rank >= ? AND recoveries < ?
    ORDER BY claim_rank, run_at LIMIT ?) UNION ALL SELECT -1, (SELECT COUNT(*) FROM taskwheel_leases
    WHERE id = ? AND expires_at > UTC_TIMESTAMP(6)), UTC_TIMESTAMP(6), NULL UNION ALL SELECT -2, (SELECT MIN(id)
    FROM taskwheel_nudges), NULL, NULL UNION ALL SELECT -7, (SELECT MIN(id) FROM taskwheel_reviews), NULL, NULL
    UNION ALL SELECT -4, (SELECT MIN(task_id) FROM taskwheel_set_aside), NULL, NULL
    UNION ALL SELECT -6, MAX(COALESCE(usable_from, version)), NULL, NULL FROM taskwheel_migrations
    UNION ALL SELECT -3, CASE WHEN paused THEN 1 ELSE 0 END + CASE WHEN has_partitions THEN 2 ELSE 0 END + CASE WHEN concurrency IS NOT NULL OR rate_count IS NOT NULL THEN 4 ELSE 0 END, NULL, kind
    FROM taskwheel_kinds WHERE paused OR has_partitions OR concurrency IS NOT NULL OR rate_count IS NOT NULL
    UNION ALL SELECT -8, (SELECT id FROM taskwheel_arrivals FORCE INDEX (taskwheel_arrivals_kind)
    WHERE kind IN ( ? ) LIMIT 1), NULL, NULL UNION ALL SELECT -5, (SELECT id
    FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_status)
    WHERE status = 'pending' AND blocked > 1 AND kind IN ( ? ) LIMIT 1), NULL, NULL;
SET @taskwheel_idle = @@wait_timeout, @taskwheel_lock = @@innodb_lock_wait_timeout, @taskwheel_safe = @@sql_safe_updates;
SET wait_timeout = 10, innodb_lock_wait_timeout = 1, sql_safe_updates = 0;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
START TRANSACTION;
(SELECT ? AS lookup, id, run_at, partition_key, expires_at, bytes AS bytes, CASE WHEN bytes <= ? THEN payload END AS payload, CASE WHEN bytes <= ? THEN checkpoint END AS checkpoint, created_at, task_key, attempts, max_attempts, recoveries, serial_key, metadata, schedule_name, scheduled_for, workflow, parent_id IS NOT NULL OR has_dependents IS TRUE AS is_awaited
    FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_status)
    WHERE status = 'pending' AND blocked = 0 AND kind = ? AND claim_rank = ? AND run_at <= ? AND recoveries < ? AND (expires_at IS NULL OR expires_at > UTC_TIMESTAMP(6))
    ORDER BY run_at, id LIMIT ? FOR UPDATE SKIP LOCKED);
UPDATE taskwheel_tasks FORCE INDEX (PRIMARY)
    SET status = 'processing', token = ?, lease = ?, consumer = ?, started_at = UTC_TIMESTAMP(6), completing_session = NULL
    WHERE id IN (…);
COMMIT;
SET wait_timeout = @taskwheel_idle, innodb_lock_wait_timeout = @taskwheel_lock, sql_safe_updates = @taskwheel_safe;

-- Claim no kind
SELECT UTC_TIMESTAMP(6) AS now;

-- Claim when nothing is due
(SELECT ? AS lookup, claim_rank AS number, run_at, NULL AS kind
    FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_status)
    WHERE status = 'pending' AND blocked = 0 AND kind = ? AND claim_rank >= ? AND recoveries < ?
    ORDER BY claim_rank, run_at LIMIT ?) UNION ALL SELECT -1, (SELECT COUNT(*) FROM taskwheel_leases
    WHERE id = ? AND expires_at > UTC_TIMESTAMP(6)), UTC_TIMESTAMP(6), NULL UNION ALL SELECT -2, (SELECT MIN(id)
    FROM taskwheel_nudges), NULL, NULL UNION ALL SELECT -7, (SELECT MIN(id) FROM taskwheel_reviews), NULL, NULL
    UNION ALL SELECT -4, (SELECT MIN(task_id) FROM taskwheel_set_aside), NULL, NULL
    UNION ALL SELECT -6, MAX(COALESCE(usable_from, version)), NULL, NULL FROM taskwheel_migrations
    UNION ALL SELECT -3, CASE WHEN paused THEN 1 ELSE 0 END + CASE WHEN has_partitions THEN 2 ELSE 0 END + CASE WHEN concurrency IS NOT NULL OR rate_count IS NOT NULL THEN 4 ELSE 0 END, NULL, kind
    FROM taskwheel_kinds WHERE paused OR has_partitions OR concurrency IS NOT NULL OR rate_count IS NOT NULL
    UNION ALL SELECT -8, (SELECT id FROM taskwheel_arrivals FORCE INDEX (taskwheel_arrivals_kind)
    WHERE kind IN ( ? ) LIMIT 1), NULL, NULL UNION ALL SELECT -5, (SELECT id
    FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_status)
    WHERE status = 'pending' AND blocked > 1 AND kind IN ( ? ) LIMIT 1), NULL, NULL;

-- Claim tasks of two kinds
(SELECT ? AS lookup, claim_rank AS number, run_at, NULL AS kind
    FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_status)
    WHERE status = 'pending' AND blocked = 0 AND kind = ? AND claim_rank >= ? AND recoveries < ?
    ORDER BY claim_rank, run_at LIMIT ?) UNION ALL (SELECT ? AS lookup, claim_rank AS number, run_at, NULL AS kind
    FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_status)
    WHERE status = 'pending' AND blocked = 0 AND kind = ? AND claim_rank >= ? AND recoveries < ?
    ORDER BY claim_rank, run_at LIMIT ?) UNION ALL SELECT -1, (SELECT COUNT(*) FROM taskwheel_leases
    WHERE id = ? AND expires_at > UTC_TIMESTAMP(6)), UTC_TIMESTAMP(6), NULL UNION ALL SELECT -2, (SELECT MIN(id)
    FROM taskwheel_nudges), NULL, NULL UNION ALL SELECT -7, (SELECT MIN(id) FROM taskwheel_reviews), NULL, NULL
    UNION ALL SELECT -4, (SELECT MIN(task_id) FROM taskwheel_set_aside), NULL, NULL
    UNION ALL SELECT -6, MAX(COALESCE(usable_from, version)), NULL, NULL FROM taskwheel_migrations
    UNION ALL SELECT -3, CASE WHEN paused THEN 1 ELSE 0 END + CASE WHEN has_partitions THEN 2 ELSE 0 END + CASE WHEN concurrency IS NOT NULL OR rate_count IS NOT NULL THEN 4 ELSE 0 END, NULL, kind
    FROM taskwheel_kinds WHERE paused OR has_partitions OR concurrency IS NOT NULL OR rate_count IS NOT NULL
    UNION ALL SELECT -8, (SELECT id FROM taskwheel_arrivals FORCE INDEX (taskwheel_arrivals_kind)
    WHERE kind IN ( ?,? ) LIMIT 1), NULL, NULL UNION ALL SELECT -5, (SELECT id
    FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_status)
    WHERE status = 'pending' AND blocked > 1 AND kind IN ( ?,? ) LIMIT 1), NULL, NULL;
SET @taskwheel_idle = @@wait_timeout, @taskwheel_lock = @@innodb_lock_wait_timeout, @taskwheel_safe = @@sql_safe_updates;
SET wait_timeout = 10, innodb_lock_wait_timeout = 1, sql_safe_updates = 0;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
START TRANSACTION;
(SELECT ? AS lookup, id, run_at, partition_key, expires_at, bytes AS bytes, CASE WHEN bytes <= ? THEN payload END AS payload, CASE WHEN bytes <= ? THEN checkpoint END AS checkpoint, created_at, task_key, attempts, max_attempts, recoveries, serial_key, metadata, schedule_name, scheduled_for, workflow, parent_id IS NOT NULL OR has_dependents IS TRUE AS is_awaited
    FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_status)
    WHERE status = 'pending' AND blocked = 0 AND kind = ? AND claim_rank = ? AND run_at <= ? AND recoveries < ? AND (expires_at IS NULL OR expires_at > UTC_TIMESTAMP(6))
    ORDER BY run_at, id LIMIT ? FOR UPDATE SKIP LOCKED)
    UNION ALL (SELECT ? AS lookup, id, run_at, partition_key, expires_at, bytes AS bytes, CASE WHEN bytes <= ? THEN payload END AS payload, CASE WHEN bytes <= ? THEN checkpoint END AS checkpoint, created_at, task_key, attempts, max_attempts, recoveries, serial_key, metadata, schedule_name, scheduled_for, workflow, parent_id IS NOT NULL OR has_dependents IS TRUE AS is_awaited
    FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_status)
    WHERE status = 'pending' AND blocked = 0 AND kind = ? AND claim_rank = ? AND run_at <= ? AND recoveries < ? AND (expires_at IS NULL OR expires_at > UTC_TIMESTAMP(6))
    ORDER BY run_at, id LIMIT ? FOR UPDATE SKIP LOCKED);
UPDATE taskwheel_tasks FORCE INDEX (PRIMARY)
    SET status = 'processing', token = ?, lease = ?, consumer = ?, started_at = UTC_TIMESTAMP(6), completing_session = NULL
    WHERE id IN (…);
COMMIT;
SET wait_timeout = @taskwheel_idle, innodb_lock_wait_timeout = @taskwheel_lock, sql_safe_updates = @taskwheel_safe;

-- Claim more than the first look shows
(SELECT ? AS lookup, claim_rank AS number, run_at, NULL AS kind
    FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_status)
    WHERE status = 'pending' AND blocked = 0 AND kind = ? AND claim_rank >= ? AND recoveries < ?
    ORDER BY claim_rank, run_at LIMIT ?) UNION ALL SELECT -1, (SELECT COUNT(*) FROM taskwheel_leases
    WHERE id = ? AND expires_at > UTC_TIMESTAMP(6)), UTC_TIMESTAMP(6), NULL UNION ALL SELECT -2, (SELECT MIN(id)
    FROM taskwheel_nudges), NULL, NULL UNION ALL SELECT -7, (SELECT MIN(id) FROM taskwheel_reviews), NULL, NULL
    UNION ALL SELECT -4, (SELECT MIN(task_id) FROM taskwheel_set_aside), NULL, NULL
    UNION ALL SELECT -6, MAX(COALESCE(usable_from, version)), NULL, NULL FROM taskwheel_migrations
    UNION ALL SELECT -3, CASE WHEN paused THEN 1 ELSE 0 END + CASE WHEN has_partitions THEN 2 ELSE 0 END + CASE WHEN concurrency IS NOT NULL OR rate_count IS NOT NULL THEN 4 ELSE 0 END, NULL, kind
    FROM taskwheel_kinds WHERE paused OR has_partitions OR concurrency IS NOT NULL OR rate_count IS NOT NULL
    UNION ALL SELECT -8, (SELECT id FROM taskwheel_arrivals FORCE INDEX (taskwheel_arrivals_kind)
    WHERE kind IN ( ? ) LIMIT 1), NULL, NULL UNION ALL SELECT -5, (SELECT id
    FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_status)
    WHERE status = 'pending' AND blocked > 1 AND kind IN ( ? ) LIMIT 1), NULL, NULL; -- 2 times
SET @taskwheel_idle = @@wait_timeout, @taskwheel_lock = @@innodb_lock_wait_timeout, @taskwheel_safe = @@sql_safe_updates;
SET wait_timeout = 10, innodb_lock_wait_timeout = 1, sql_safe_updates = 0;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
START TRANSACTION;
(SELECT ? AS lookup, id, run_at, partition_key, expires_at, bytes AS bytes, CASE WHEN bytes <= ? THEN payload END AS payload, CASE WHEN bytes <= ? THEN checkpoint END AS checkpoint, created_at, task_key, attempts, max_attempts, recoveries, serial_key, metadata, schedule_name, scheduled_for, workflow, parent_id IS NOT NULL OR has_dependents IS TRUE AS is_awaited
    FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_status)
    WHERE status = 'pending' AND blocked = 0 AND kind = ? AND claim_rank = ? AND run_at <= ? AND recoveries < ? AND (expires_at IS NULL OR expires_at > UTC_TIMESTAMP(6))
    ORDER BY run_at, id LIMIT ? FOR UPDATE SKIP LOCKED);
UPDATE taskwheel_tasks FORCE INDEX (PRIMARY)
    SET status = 'processing', token = ?, lease = ?, consumer = ?, started_at = UTC_TIMESTAMP(6), completing_session = NULL
    WHERE id IN (…);
COMMIT;
SET wait_timeout = @taskwheel_idle, innodb_lock_wait_timeout = @taskwheel_lock, sql_safe_updates = @taskwheel_safe;
(SELECT ? AS lookup, claim_rank AS number, run_at, NULL AS kind
    FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_status)
    WHERE status = 'pending' AND blocked = 0 AND kind = ? AND claim_rank >= ? AND recoveries < ?
    ORDER BY claim_rank, run_at LIMIT ?) UNION ALL (SELECT ? AS lookup, claim_rank AS number, run_at, NULL AS kind
    FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_status)
    WHERE status = 'pending' AND blocked = 0 AND kind = ? AND claim_rank >= ? AND recoveries < ?
    ORDER BY claim_rank, run_at LIMIT ?) UNION ALL SELECT -1, (SELECT COUNT(*) FROM taskwheel_leases
    WHERE id = ? AND expires_at > UTC_TIMESTAMP(6)), UTC_TIMESTAMP(6), NULL UNION ALL SELECT -2, (SELECT MIN(id)
    FROM taskwheel_nudges), NULL, NULL UNION ALL SELECT -7, (SELECT MIN(id) FROM taskwheel_reviews), NULL, NULL
    UNION ALL SELECT -4, (SELECT MIN(task_id) FROM taskwheel_set_aside), NULL, NULL
    UNION ALL SELECT -6, MAX(COALESCE(usable_from, version)), NULL, NULL FROM taskwheel_migrations
    UNION ALL SELECT -3, CASE WHEN paused THEN 1 ELSE 0 END + CASE WHEN has_partitions THEN 2 ELSE 0 END + CASE WHEN concurrency IS NOT NULL OR rate_count IS NOT NULL THEN 4 ELSE 0 END, NULL, kind
    FROM taskwheel_kinds WHERE paused OR has_partitions OR concurrency IS NOT NULL OR rate_count IS NOT NULL
    UNION ALL SELECT -8, (SELECT id FROM taskwheel_arrivals FORCE INDEX (taskwheel_arrivals_kind)
    WHERE kind IN ( ? ) LIMIT 1), NULL, NULL UNION ALL SELECT -5, (SELECT id
    FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_status)
    WHERE status = 'pending' AND blocked > 1 AND kind IN ( ? ) LIMIT 1), NULL, NULL;

-- Claim tasks of a kind with limits
(SELECT ? AS lookup, claim_rank AS number, run_at, NULL AS kind
    FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_status)
    WHERE status = 'pending' AND blocked = 0 AND kind = ? AND claim_rank >= ? AND recoveries < ?
    ORDER BY claim_rank, run_at LIMIT ?) UNION ALL SELECT -1, (SELECT COUNT(*) FROM taskwheel_leases
    WHERE id = ? AND expires_at > UTC_TIMESTAMP(6)), UTC_TIMESTAMP(6), NULL UNION ALL SELECT -2, (SELECT MIN(id)
    FROM taskwheel_nudges), NULL, NULL UNION ALL SELECT -7, (SELECT MIN(id) FROM taskwheel_reviews), NULL, NULL
    UNION ALL SELECT -4, (SELECT MIN(task_id) FROM taskwheel_set_aside), NULL, NULL
    UNION ALL SELECT -6, MAX(COALESCE(usable_from, version)), NULL, NULL FROM taskwheel_migrations
    UNION ALL SELECT -3, CASE WHEN paused THEN 1 ELSE 0 END + CASE WHEN has_partitions THEN 2 ELSE 0 END + CASE WHEN concurrency IS NOT NULL OR rate_count IS NOT NULL THEN 4 ELSE 0 END, NULL, kind
    FROM taskwheel_kinds WHERE paused OR has_partitions OR concurrency IS NOT NULL OR rate_count IS NOT NULL
    UNION ALL SELECT -8, (SELECT id FROM taskwheel_arrivals FORCE INDEX (taskwheel_arrivals_kind)
    WHERE kind IN ( ? ) LIMIT 1), NULL, NULL UNION ALL SELECT -5, (SELECT id
    FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_status)
    WHERE status = 'pending' AND blocked > 1 AND kind IN ( ? ) LIMIT 1), NULL, NULL;
SET @taskwheel_idle = @@wait_timeout, @taskwheel_lock = @@innodb_lock_wait_timeout, @taskwheel_safe = @@sql_safe_updates;
SET wait_timeout = 10, innodb_lock_wait_timeout = 1, sql_safe_updates = 0;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
START TRANSACTION;
SELECT kind, paused, concurrency, rate_count, rate_period_micros, paced_until, partition_concurrency, partition_rate_count, partition_rate_period_micros
    FROM taskwheel_kinds WHERE kind IN (?) ORDER BY kind FOR UPDATE;
SELECT kind, COUNT(*) AS running, UTC_TIMESTAMP(6) AS now
    FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_status) WHERE status = 'processing' AND kind IN (?)
    GROUP BY kind UNION ALL SELECT NULL, 0, UTC_TIMESTAMP(6);
(SELECT ? AS lookup, id, run_at, partition_key, expires_at, bytes AS bytes, CASE WHEN bytes <= ? THEN payload END AS payload, CASE WHEN bytes <= ? THEN checkpoint END AS checkpoint, created_at, task_key, attempts, max_attempts, recoveries, serial_key, metadata, schedule_name, scheduled_for, workflow, parent_id IS NOT NULL OR has_dependents IS TRUE AS is_awaited
    FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_status)
    WHERE status = 'pending' AND blocked = 0 AND kind = ? AND claim_rank = ? AND run_at <= ? AND recoveries < ? AND (expires_at IS NULL OR expires_at > UTC_TIMESTAMP(6))
    ORDER BY run_at, id LIMIT ? FOR UPDATE SKIP LOCKED);
UPDATE taskwheel_tasks FORCE INDEX (PRIMARY)
    SET status = 'processing', token = ?, lease = ?, consumer = ?, started_at = UTC_TIMESTAMP(6), completing_session = NULL
    WHERE id IN (?);
UPDATE taskwheel_kinds SET paced_until = ? WHERE kind = ?;
COMMIT;
SET wait_timeout = @taskwheel_idle, innodb_lock_wait_timeout = @taskwheel_lock, sql_safe_updates = @taskwheel_safe;

-- Claim a large task
(SELECT ? AS lookup, claim_rank AS number, run_at, NULL AS kind
    FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_status)
    WHERE status = 'pending' AND blocked = 0 AND kind = ? AND claim_rank >= ? AND recoveries < ?
    ORDER BY claim_rank, run_at LIMIT ?) UNION ALL SELECT -1, (SELECT COUNT(*) FROM taskwheel_leases
    WHERE id = ? AND expires_at > UTC_TIMESTAMP(6)), UTC_TIMESTAMP(6), NULL UNION ALL SELECT -2, (SELECT MIN(id)
    FROM taskwheel_nudges), NULL, NULL UNION ALL SELECT -7, (SELECT MIN(id) FROM taskwheel_reviews), NULL, NULL
    UNION ALL SELECT -4, (SELECT MIN(task_id) FROM taskwheel_set_aside), NULL, NULL
    UNION ALL SELECT -6, MAX(COALESCE(usable_from, version)), NULL, NULL FROM taskwheel_migrations
    UNION ALL SELECT -3, CASE WHEN paused THEN 1 ELSE 0 END + CASE WHEN has_partitions THEN 2 ELSE 0 END + CASE WHEN concurrency IS NOT NULL OR rate_count IS NOT NULL THEN 4 ELSE 0 END, NULL, kind
    FROM taskwheel_kinds WHERE paused OR has_partitions OR concurrency IS NOT NULL OR rate_count IS NOT NULL
    UNION ALL SELECT -8, (SELECT id FROM taskwheel_arrivals FORCE INDEX (taskwheel_arrivals_kind)
    WHERE kind IN ( ? ) LIMIT 1), NULL, NULL UNION ALL SELECT -5, (SELECT id
    FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_status)
    WHERE status = 'pending' AND blocked > 1 AND kind IN ( ? ) LIMIT 1), NULL, NULL;
SET @taskwheel_idle = @@wait_timeout, @taskwheel_lock = @@innodb_lock_wait_timeout, @taskwheel_safe = @@sql_safe_updates;
SET wait_timeout = 10, innodb_lock_wait_timeout = 1, sql_safe_updates = 0;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
START TRANSACTION;
(SELECT ? AS lookup, id, run_at, partition_key, expires_at, bytes AS bytes, CASE WHEN bytes <= ? THEN payload END AS payload, CASE WHEN bytes <= ? THEN checkpoint END AS checkpoint, created_at, task_key, attempts, max_attempts, recoveries, serial_key, metadata, schedule_name, scheduled_for, workflow, parent_id IS NOT NULL OR has_dependents IS TRUE AS is_awaited
    FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_status)
    WHERE status = 'pending' AND blocked = 0 AND kind = ? AND claim_rank = ? AND run_at <= ? AND recoveries < ? AND (expires_at IS NULL OR expires_at > UTC_TIMESTAMP(6))
    ORDER BY run_at, id LIMIT ? FOR UPDATE SKIP LOCKED);
UPDATE taskwheel_tasks FORCE INDEX (PRIMARY)
    SET status = 'processing', token = ?, lease = ?, consumer = ?, started_at = UTC_TIMESTAMP(6), completing_session = NULL
    WHERE id IN (?);
SELECT id, payload, checkpoint FROM taskwheel_tasks FORCE INDEX (PRIMARY) WHERE id IN (?);
COMMIT;
SET wait_timeout = @taskwheel_idle, innodb_lock_wait_timeout = @taskwheel_lock, sql_safe_updates = @taskwheel_safe;

-- Find a task by key
ROLLBACK;
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, payload, checkpoint, output
    FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_key) WHERE kind = ? AND task_key = ?;
SELECT task_id AS id, token, done, total FROM taskwheel_progress WHERE task_id IN (?);

-- Find a task by id
ROLLBACK;
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, payload, checkpoint, output
    FROM taskwheel_tasks FORCE INDEX (PRIMARY) WHERE id IN (?);
SELECT task_id AS id, token, done, total FROM taskwheel_progress WHERE task_id IN (?);

-- Find a line's head
ROLLBACK;
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, SUBSTR(payload, 1, 204) AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_head)
    WHERE head_key = ? AND serial_key IS NOT NULL AND blocked = 0 AND finished_at IS NULL;
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, SUBSTR(payload, 1, 204) AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_line) WHERE line_key = ? AND blocked > 0 ORDER BY id LIMIT 1;

-- List the consumers
SELECT MAX(version) AS version, MAX(COALESCE(usable_from, version)) AS usable_from FROM taskwheel_migrations;
ROLLBACK;
SELECT id, consumer, host, kinds, schema_version, renewed_at, expires_at FROM taskwheel_leases
    WHERE expires_at > UTC_TIMESTAMP(6);

-- List the kinds
ROLLBACK;
SELECT kind, paused, concurrency, rate_count, rate_period_micros, paced_until, partition_concurrency, partition_rate_count, partition_rate_period_micros, limits_set, declared_limits, failure_hook
    FROM taskwheel_kinds ORDER BY kind;

-- Count the tasks
ROLLBACK;
SELECT UTC_TIMESTAMP(6) AS now;
SELECT 0 AS part, kind, COUNT(*) AS tasks, COUNT(CASE WHEN run_at <= ? THEN 1 END) AS due, MIN(run_at) AS oldest
    FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_status) WHERE status = 'pending' AND blocked = 0
    GROUP BY kind UNION ALL SELECT 1, kind, COUNT(*), 0, MIN(run_at)
    FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_status) WHERE status = 'pending' AND blocked > 0
    GROUP BY kind UNION ALL SELECT 2, kind, COUNT(*), 0, NULL
    FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_status) WHERE status = 'processing' GROUP BY kind
    UNION ALL SELECT 3, kind, COUNT(*), 0, MIN(queue_run_at)
    FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_live)
    WHERE live_schedule IS NULL AND queue_state IN (0, 1) AND status = 'pending' AND blocked = 0 AND queue_run_at <= ?
    GROUP BY kind UNION ALL SELECT 4, kind, COUNT(*), 0, MIN(queue_run_at)
    FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_live)
    WHERE live_schedule IS NULL AND queue_state IN (0, 1) AND status = 'pending' AND blocked > 0 AND queue_run_at <= ?
    GROUP BY kind;
(SELECT ? AS lookup, COUNT(parked_at) AS parked, COUNT(CASE WHEN attempts > 0 AND parked_at IS NULL THEN 1 END) AS retrying
    FROM ( SELECT attempts, parked_at FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_status)
    WHERE status = 'pending' AND blocked = 0 AND kind = ? AND run_at > ? AND COALESCE(queue_run_at, run_at) > ?
    ORDER BY claim_rank, run_at LIMIT 20000 ) not_due);
SELECT kind FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_finished) WHERE TRUE ORDER BY kind LIMIT 1;
SELECT kind FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_finished) WHERE TRUE AND kind > ?
    ORDER BY kind LIMIT 1; -- 7 times
(SELECT ? AS lookup, COUNT(*) AS tasks, MAX(finished_at) AS last_finished_at FROM (SELECT finished_at
    FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_finished)
    WHERE kind = ? AND final_status = 'succeeded' AND keyed = ? AND finished_at >= ?
    ORDER BY finished_at DESC LIMIT 10000) latest)
    UNION ALL (SELECT ? AS lookup, COUNT(*) AS tasks, MAX(finished_at) AS last_finished_at
    FROM (SELECT finished_at FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_finished)
    WHERE kind = ? AND final_status = 'succeeded' AND keyed = ? AND finished_at >= ?
    ORDER BY finished_at DESC LIMIT 10000) latest)
    UNION ALL (SELECT ? AS lookup, COUNT(*) AS tasks, MAX(finished_at) AS last_finished_at
    FROM (SELECT finished_at FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_finished)
    WHERE kind = ? AND final_status = 'succeeded' AND keyed = ? AND finished_at >= ?
    ORDER BY finished_at DESC LIMIT 10000) latest)
    UNION ALL (SELECT ? AS lookup, COUNT(*) AS tasks, MAX(finished_at) AS last_finished_at
    FROM (SELECT finished_at FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_finished)
    WHERE kind = ? AND final_status = 'succeeded' AND keyed = ? AND finished_at >= ?
    ORDER BY finished_at DESC LIMIT 10000) latest)
    UNION ALL (SELECT ? AS lookup, COUNT(*) AS tasks, MAX(finished_at) AS last_finished_at
    FROM (SELECT finished_at FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_finished)
    WHERE kind = ? AND final_status = 'succeeded' AND keyed = ? AND finished_at >= ?
    ORDER BY finished_at DESC LIMIT 10000) latest)
    UNION ALL (SELECT ? AS lookup, COUNT(*) AS tasks, MAX(finished_at) AS last_finished_at
    FROM (SELECT finished_at FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_finished)
    WHERE kind = ? AND final_status = 'succeeded' AND keyed = ? AND finished_at >= ?
    ORDER BY finished_at DESC LIMIT 10000) latest)
    UNION ALL (SELECT ? AS lookup, COUNT(*) AS tasks, MAX(finished_at) AS last_finished_at
    FROM (SELECT finished_at FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_finished)
    WHERE kind = ? AND final_status = 'succeeded' AND keyed = ? AND finished_at >= ?
    ORDER BY finished_at DESC LIMIT 10000) latest)
    UNION ALL (SELECT ? AS lookup, COUNT(*) AS tasks, MAX(finished_at) AS last_finished_at
    FROM (SELECT finished_at FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_finished)
    WHERE kind = ? AND final_status = 'succeeded' AND keyed = ? AND finished_at >= ?
    ORDER BY finished_at DESC LIMIT 10000) latest)
    UNION ALL (SELECT ? AS lookup, COUNT(*) AS tasks, MAX(finished_at) AS last_finished_at
    FROM (SELECT finished_at FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_finished)
    WHERE kind = ? AND final_status = 'succeeded' AND keyed = ? AND finished_at >= ?
    ORDER BY finished_at DESC LIMIT 10000) latest)
    UNION ALL (SELECT ? AS lookup, COUNT(*) AS tasks, MAX(finished_at) AS last_finished_at
    FROM (SELECT finished_at FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_finished)
    WHERE kind = ? AND final_status = 'succeeded' AND keyed = ? AND finished_at >= ?
    ORDER BY finished_at DESC LIMIT 10000) latest)
    UNION ALL (SELECT ? AS lookup, COUNT(*) AS tasks, MAX(finished_at) AS last_finished_at
    FROM (SELECT finished_at FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_finished)
    WHERE kind = ? AND final_status = 'succeeded' AND keyed = ? AND finished_at >= ?
    ORDER BY finished_at DESC LIMIT 10000) latest)
    UNION ALL (SELECT ? AS lookup, COUNT(*) AS tasks, MAX(finished_at) AS last_finished_at
    FROM (SELECT finished_at FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_finished)
    WHERE kind = ? AND final_status = 'succeeded' AND keyed = ? AND finished_at >= ?
    ORDER BY finished_at DESC LIMIT 10000) latest)
    UNION ALL (SELECT ? AS lookup, COUNT(*) AS tasks, MAX(finished_at) AS last_finished_at
    FROM (SELECT finished_at FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_finished)
    WHERE kind = ? AND final_status = 'succeeded' AND keyed = ? AND finished_at >= ?
    ORDER BY finished_at DESC LIMIT 10000) latest)
    UNION ALL (SELECT ? AS lookup, COUNT(*) AS tasks, MAX(finished_at) AS last_finished_at
    FROM (SELECT finished_at FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_finished)
    WHERE kind = ? AND final_status = 'succeeded' AND keyed = ? AND finished_at >= ?
    ORDER BY finished_at DESC LIMIT 10000) latest);
(SELECT ? AS lookup, MAX(id) AS id FROM (SELECT id, recoveries
    FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_finished)
    WHERE kind = ? AND final_status = 'succeeded' AND keyed = ? AND finished_at >= ?
    ORDER BY finished_at DESC LIMIT 142) latest WHERE recoveries > 0);
(SELECT ? AS lookup, COUNT(*) AS tasks, MAX(finished_at) AS last_finished_at FROM (SELECT finished_at
    FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_finished)
    WHERE kind = ? AND final_status = 'failed' AND keyed = ? AND finished_at >= ?
    ORDER BY finished_at DESC LIMIT 10000) latest)
    UNION ALL (SELECT ? AS lookup, COUNT(*) AS tasks, MAX(finished_at) AS last_finished_at
    FROM (SELECT finished_at FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_finished)
    WHERE kind = ? AND final_status = 'failed' AND keyed = ? AND finished_at >= ?
    ORDER BY finished_at DESC LIMIT 10000) latest)
    UNION ALL (SELECT ? AS lookup, COUNT(*) AS tasks, MAX(finished_at) AS last_finished_at
    FROM (SELECT finished_at FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_finished)
    WHERE kind = ? AND final_status = 'failed' AND keyed = ? AND finished_at >= ?
    ORDER BY finished_at DESC LIMIT 10000) latest)
    UNION ALL (SELECT ? AS lookup, COUNT(*) AS tasks, MAX(finished_at) AS last_finished_at
    FROM (SELECT finished_at FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_finished)
    WHERE kind = ? AND final_status = 'failed' AND keyed = ? AND finished_at >= ?
    ORDER BY finished_at DESC LIMIT 10000) latest)
    UNION ALL (SELECT ? AS lookup, COUNT(*) AS tasks, MAX(finished_at) AS last_finished_at
    FROM (SELECT finished_at FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_finished)
    WHERE kind = ? AND final_status = 'failed' AND keyed = ? AND finished_at >= ?
    ORDER BY finished_at DESC LIMIT 10000) latest)
    UNION ALL (SELECT ? AS lookup, COUNT(*) AS tasks, MAX(finished_at) AS last_finished_at
    FROM (SELECT finished_at FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_finished)
    WHERE kind = ? AND final_status = 'failed' AND keyed = ? AND finished_at >= ?
    ORDER BY finished_at DESC LIMIT 10000) latest)
    UNION ALL (SELECT ? AS lookup, COUNT(*) AS tasks, MAX(finished_at) AS last_finished_at
    FROM (SELECT finished_at FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_finished)
    WHERE kind = ? AND final_status = 'failed' AND keyed = ? AND finished_at >= ?
    ORDER BY finished_at DESC LIMIT 10000) latest)
    UNION ALL (SELECT ? AS lookup, COUNT(*) AS tasks, MAX(finished_at) AS last_finished_at
    FROM (SELECT finished_at FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_finished)
    WHERE kind = ? AND final_status = 'failed' AND keyed = ? AND finished_at >= ?
    ORDER BY finished_at DESC LIMIT 10000) latest)
    UNION ALL (SELECT ? AS lookup, COUNT(*) AS tasks, MAX(finished_at) AS last_finished_at
    FROM (SELECT finished_at FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_finished)
    WHERE kind = ? AND final_status = 'failed' AND keyed = ? AND finished_at >= ?
    ORDER BY finished_at DESC LIMIT 10000) latest)
    UNION ALL (SELECT ? AS lookup, COUNT(*) AS tasks, MAX(finished_at) AS last_finished_at
    FROM (SELECT finished_at FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_finished)
    WHERE kind = ? AND final_status = 'failed' AND keyed = ? AND finished_at >= ?
    ORDER BY finished_at DESC LIMIT 10000) latest)
    UNION ALL (SELECT ? AS lookup, COUNT(*) AS tasks, MAX(finished_at) AS last_finished_at
    FROM (SELECT finished_at FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_finished)
    WHERE kind = ? AND final_status = 'failed' AND keyed = ? AND finished_at >= ?
    ORDER BY finished_at DESC LIMIT 10000) latest)
    UNION ALL (SELECT ? AS lookup, COUNT(*) AS tasks, MAX(finished_at) AS last_finished_at
    FROM (SELECT finished_at FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_finished)
    WHERE kind = ? AND final_status = 'failed' AND keyed = ? AND finished_at >= ?
    ORDER BY finished_at DESC LIMIT 10000) latest)
    UNION ALL (SELECT ? AS lookup, COUNT(*) AS tasks, MAX(finished_at) AS last_finished_at
    FROM (SELECT finished_at FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_finished)
    WHERE kind = ? AND final_status = 'failed' AND keyed = ? AND finished_at >= ?
    ORDER BY finished_at DESC LIMIT 10000) latest)
    UNION ALL (SELECT ? AS lookup, COUNT(*) AS tasks, MAX(finished_at) AS last_finished_at
    FROM (SELECT finished_at FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_finished)
    WHERE kind = ? AND final_status = 'failed' AND keyed = ? AND finished_at >= ?
    ORDER BY finished_at DESC LIMIT 10000) latest);
(SELECT ? AS lookup, COUNT(*) AS tasks, MAX(finished_at) AS last_finished_at FROM (SELECT finished_at
    FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_finished)
    WHERE kind = ? AND final_status = 'cancelled' AND keyed = ? AND finished_at >= ?
    ORDER BY finished_at DESC LIMIT 10000) latest)
    UNION ALL (SELECT ? AS lookup, COUNT(*) AS tasks, MAX(finished_at) AS last_finished_at
    FROM (SELECT finished_at FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_finished)
    WHERE kind = ? AND final_status = 'cancelled' AND keyed = ? AND finished_at >= ?
    ORDER BY finished_at DESC LIMIT 10000) latest)
    UNION ALL (SELECT ? AS lookup, COUNT(*) AS tasks, MAX(finished_at) AS last_finished_at
    FROM (SELECT finished_at FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_finished)
    WHERE kind = ? AND final_status = 'cancelled' AND keyed = ? AND finished_at >= ?
    ORDER BY finished_at DESC LIMIT 10000) latest)
    UNION ALL (SELECT ? AS lookup, COUNT(*) AS tasks, MAX(finished_at) AS last_finished_at
    FROM (SELECT finished_at FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_finished)
    WHERE kind = ? AND final_status = 'cancelled' AND keyed = ? AND finished_at >= ?
    ORDER BY finished_at DESC LIMIT 10000) latest)
    UNION ALL (SELECT ? AS lookup, COUNT(*) AS tasks, MAX(finished_at) AS last_finished_at
    FROM (SELECT finished_at FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_finished)
    WHERE kind = ? AND final_status = 'cancelled' AND keyed = ? AND finished_at >= ?
    ORDER BY finished_at DESC LIMIT 10000) latest)
    UNION ALL (SELECT ? AS lookup, COUNT(*) AS tasks, MAX(finished_at) AS last_finished_at
    FROM (SELECT finished_at FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_finished)
    WHERE kind = ? AND final_status = 'cancelled' AND keyed = ? AND finished_at >= ?
    ORDER BY finished_at DESC LIMIT 10000) latest)
    UNION ALL (SELECT ? AS lookup, COUNT(*) AS tasks, MAX(finished_at) AS last_finished_at
    FROM (SELECT finished_at FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_finished)
    WHERE kind = ? AND final_status = 'cancelled' AND keyed = ? AND finished_at >= ?
    ORDER BY finished_at DESC LIMIT 10000) latest)
    UNION ALL (SELECT ? AS lookup, COUNT(*) AS tasks, MAX(finished_at) AS last_finished_at
    FROM (SELECT finished_at FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_finished)
    WHERE kind = ? AND final_status = 'cancelled' AND keyed = ? AND finished_at >= ?
    ORDER BY finished_at DESC LIMIT 10000) latest)
    UNION ALL (SELECT ? AS lookup, COUNT(*) AS tasks, MAX(finished_at) AS last_finished_at
    FROM (SELECT finished_at FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_finished)
    WHERE kind = ? AND final_status = 'cancelled' AND keyed = ? AND finished_at >= ?
    ORDER BY finished_at DESC LIMIT 10000) latest)
    UNION ALL (SELECT ? AS lookup, COUNT(*) AS tasks, MAX(finished_at) AS last_finished_at
    FROM (SELECT finished_at FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_finished)
    WHERE kind = ? AND final_status = 'cancelled' AND keyed = ? AND finished_at >= ?
    ORDER BY finished_at DESC LIMIT 10000) latest)
    UNION ALL (SELECT ? AS lookup, COUNT(*) AS tasks, MAX(finished_at) AS last_finished_at
    FROM (SELECT finished_at FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_finished)
    WHERE kind = ? AND final_status = 'cancelled' AND keyed = ? AND finished_at >= ?
    ORDER BY finished_at DESC LIMIT 10000) latest)
    UNION ALL (SELECT ? AS lookup, COUNT(*) AS tasks, MAX(finished_at) AS last_finished_at
    FROM (SELECT finished_at FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_finished)
    WHERE kind = ? AND final_status = 'cancelled' AND keyed = ? AND finished_at >= ?
    ORDER BY finished_at DESC LIMIT 10000) latest)
    UNION ALL (SELECT ? AS lookup, COUNT(*) AS tasks, MAX(finished_at) AS last_finished_at
    FROM (SELECT finished_at FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_finished)
    WHERE kind = ? AND final_status = 'cancelled' AND keyed = ? AND finished_at >= ?
    ORDER BY finished_at DESC LIMIT 10000) latest)
    UNION ALL (SELECT ? AS lookup, COUNT(*) AS tasks, MAX(finished_at) AS last_finished_at
    FROM (SELECT finished_at FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_finished)
    WHERE kind = ? AND final_status = 'cancelled' AND keyed = ? AND finished_at >= ?
    ORDER BY finished_at DESC LIMIT 10000) latest);

-- Chart the tasks
ROLLBACK;
SELECT UTC_TIMESTAMP(6) AS now;
SELECT kind FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_finished) WHERE TRUE ORDER BY kind LIMIT 1;
SELECT kind FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_finished) WHERE TRUE AND kind > ?
    ORDER BY kind LIMIT 1; -- 7 times
SELECT 1 FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_status)
    WHERE status = 'pending' AND blocked = 0 LIMIT 1 OFFSET ?;
SELECT status, TIMESTAMPDIFF(SECOND, '1970-01-01', CASE WHEN COALESCE(queue_run_at, run_at) > ? OR created_at > ? THEN NULL WHEN COALESCE(queue_run_at, run_at) < ? AND created_at < ? THEN ? WHEN COALESCE(queue_run_at, run_at) > created_at THEN COALESCE(queue_run_at, run_at) ELSE created_at END ) DIV 3600 AS due_step, TIMESTAMPDIFF(SECOND, '1970-01-01', finished_at ) DIV 3600 AS finished_step, COUNT(*) AS tasks
    FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_status) WHERE status = 'pending' AND blocked = 0
    GROUP BY 1, 2, 3;
SELECT 1 FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_status)
    WHERE status = 'pending' AND blocked > 0 LIMIT 1 OFFSET ?;
SELECT status, TIMESTAMPDIFF(SECOND, '1970-01-01', CASE WHEN COALESCE(queue_run_at, run_at) > ? OR created_at > ? THEN NULL WHEN COALESCE(queue_run_at, run_at) < ? AND created_at < ? THEN ? WHEN COALESCE(queue_run_at, run_at) > created_at THEN COALESCE(queue_run_at, run_at) ELSE created_at END ) DIV 3600 AS due_step, TIMESTAMPDIFF(SECOND, '1970-01-01', finished_at ) DIV 3600 AS finished_step, COUNT(*) AS tasks
    FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_status) WHERE status = 'pending' AND blocked > 0
    GROUP BY 1, 2, 3;
SELECT 1 FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_status)
    WHERE status = 'processing' LIMIT 1 OFFSET ?;
SELECT status, TIMESTAMPDIFF(SECOND, '1970-01-01', CASE WHEN COALESCE(queue_run_at, run_at) > ? OR created_at > ? THEN NULL WHEN COALESCE(queue_run_at, run_at) < ? AND created_at < ? THEN ? WHEN COALESCE(queue_run_at, run_at) > created_at THEN COALESCE(queue_run_at, run_at) ELSE created_at END ) DIV 3600 AS due_step, TIMESTAMPDIFF(SECOND, '1970-01-01', finished_at ) DIV 3600 AS finished_step, COUNT(*) AS tasks
    FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_status) WHERE status = 'processing' GROUP BY 1, 2, 3;
SELECT 1 FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_finished)
    WHERE kind IN (?,?,?,?,?,?,?) AND final_status IN (?,?,?) AND keyed IN (0, 1) AND finished_at >= ? AND finished_at <= ? LIMIT 1 OFFSET ?;
SELECT status, TIMESTAMPDIFF(SECOND, '1970-01-01', CASE WHEN COALESCE(queue_run_at, run_at) > ? OR created_at > ? THEN NULL WHEN COALESCE(queue_run_at, run_at) < ? AND created_at < ? THEN ? WHEN COALESCE(queue_run_at, run_at) > created_at THEN COALESCE(queue_run_at, run_at) ELSE created_at END ) DIV 3600 AS due_step, TIMESTAMPDIFF(SECOND, '1970-01-01', finished_at ) DIV 3600 AS finished_step, COUNT(*) AS tasks
    FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_finished)
    WHERE kind IN (?,?,?,?,?,?,?) AND final_status IN (?,?,?) AND keyed IN (0, 1) AND finished_at >= ? AND finished_at <= ?
    GROUP BY 1, 2, 3;

-- List tasks
ROLLBACK;
SELECT (SELECT id FROM taskwheel_tasks FORCE INDEX (PRIMARY) WHERE id BETWEEN ? AND ?
    ORDER BY id ASC LIMIT 1) AS low , (SELECT id FROM taskwheel_tasks FORCE INDEX (PRIMARY)
    WHERE id BETWEEN ? AND ? ORDER BY id DESC LIMIT 1) AS high;
SELECT id FROM taskwheel_tasks FORCE INDEX (PRIMARY) WHERE id BETWEEN ? AND ? ORDER BY id DESC LIMIT ?;
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, SUBSTR(payload, 1, 204) AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks FORCE INDEX (PRIMARY) WHERE id IN (…);
SELECT task_id AS id, token, done, total FROM taskwheel_progress WHERE task_id IN (?);

-- List tasks by id
ROLLBACK;
SELECT id FROM taskwheel_tasks FORCE INDEX (PRIMARY)
    WHERE id IN (?) AND CASE WHEN id BETWEEN ? AND ? THEN 1 ELSE 0 END = 1 ORDER BY id + 0 DESC LIMIT ?;
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, SUBSTR(payload, 1, 204) AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks FORCE INDEX (PRIMARY) WHERE id IN (?);
SELECT task_id AS id, token, done, total FROM taskwheel_progress WHERE task_id IN (?);

-- List tasks by key
ROLLBACK;
SELECT kind FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_key) WHERE TRUE ORDER BY kind LIMIT 1;
SELECT kind FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_key) WHERE TRUE AND kind > ?
    ORDER BY kind LIMIT 1; -- 7 times
SELECT id FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_key)
    WHERE kind IN (?,?,?,?,?,?,?) AND task_key = ? AND CASE WHEN id BETWEEN ? AND ? THEN 1 ELSE 0 END = 1 AND CASE WHEN COALESCE(task_key, policy_key) = ? THEN 1 ELSE 0 END = 1
    ORDER BY id + 0 DESC LIMIT ?;
SELECT id FROM taskwheel_tasks FORCE INDEX (PRIMARY) WHERE id IN (SELECT task_id FROM taskwheel_keys
    WHERE task_key = ? ) AND CASE WHEN id BETWEEN ? AND ? THEN 1 ELSE 0 END = 1 AND CASE WHEN COALESCE(task_key, policy_key) = ? THEN 1 ELSE 0 END = 1
    ORDER BY id + 0 DESC LIMIT ?;
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, SUBSTR(payload, 1, 204) AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks FORCE INDEX (PRIMARY) WHERE id IN (?);
SELECT task_id AS id, token, done, total FROM taskwheel_progress WHERE task_id IN (?);

-- Save a checkpoint
SET @taskwheel_idle = @@wait_timeout, @taskwheel_lock = @@innodb_lock_wait_timeout, @taskwheel_safe = @@sql_safe_updates;
SET wait_timeout = 10, innodb_lock_wait_timeout = 1, sql_safe_updates = 0;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
START TRANSACTION;
UPDATE taskwheel_tasks FORCE INDEX (PRIMARY)
    SET recoveries = CASE WHEN checkpoint = ? THEN recoveries ELSE 0 END, checkpoint = ?
    WHERE id = ? AND token = ? AND status = 'processing';
COMMIT;
SET wait_timeout = @taskwheel_idle, innodb_lock_wait_timeout = @taskwheel_lock, sql_safe_updates = @taskwheel_safe;

-- Settle successes
SET @taskwheel_idle = @@wait_timeout, @taskwheel_lock = @@innodb_lock_wait_timeout, @taskwheel_safe = @@sql_safe_updates;
SET wait_timeout = 10, innodb_lock_wait_timeout = 1, sql_safe_updates = 0;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
START TRANSACTION;
UPDATE taskwheel_tasks FORCE INDEX (PRIMARY)
    SET lease = NULL, status = 'succeeded', finished_at = UTC_TIMESTAMP(6), cancel_requested = FALSE, expires_at = NULL, queue_state = NULL, attempts = CASE WHEN attempts < 2147483647 THEN attempts + 1 ELSE attempts END, output = ?
    WHERE id IN (…) AND token = ? AND status = 'processing' AND serial_key IS NULL AND partition_key IS NULL AND parent_id IS NULL AND has_dependents IS NOT TRUE;
COMMIT;
SET wait_timeout = @taskwheel_idle, innodb_lock_wait_timeout = @taskwheel_lock, sql_safe_updates = @taskwheel_safe;

-- Settle successes again
SET @taskwheel_idle = @@wait_timeout, @taskwheel_lock = @@innodb_lock_wait_timeout, @taskwheel_safe = @@sql_safe_updates;
SET wait_timeout = 10, innodb_lock_wait_timeout = 1, sql_safe_updates = 0;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
START TRANSACTION;
UPDATE taskwheel_tasks FORCE INDEX (PRIMARY)
    SET lease = NULL, status = 'succeeded', finished_at = UTC_TIMESTAMP(6), cancel_requested = FALSE, expires_at = NULL, queue_state = NULL, attempts = CASE WHEN attempts < 2147483647 THEN attempts + 1 ELSE attempts END, output = ?
    WHERE id IN (…) AND token = ? AND status = 'processing' AND serial_key IS NULL AND partition_key IS NULL AND parent_id IS NULL AND has_dependents IS NOT TRUE;
UPDATE taskwheel_tasks FORCE INDEX (PRIMARY)
    SET lease = NULL, status = 'succeeded', finished_at = UTC_TIMESTAMP(6), cancel_requested = FALSE, expires_at = NULL, queue_state = NULL, attempts = CASE WHEN attempts < 2147483647 THEN attempts + 1 ELSE attempts END, output = ?
    WHERE id IN (…) AND token = ? AND status = 'processing';
ROLLBACK;
SET wait_timeout = @taskwheel_idle, innodb_lock_wait_timeout = @taskwheel_lock, sql_safe_updates = @taskwheel_safe;
SET @taskwheel_idle = @@wait_timeout, @taskwheel_lock = @@innodb_lock_wait_timeout, @taskwheel_safe = @@sql_safe_updates;
SET wait_timeout = 10, innodb_lock_wait_timeout = 1, sql_safe_updates = 0;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
START TRANSACTION;
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks FORCE INDEX (PRIMARY) WHERE id IN (…) AND status = 'processing' FOR UPDATE SKIP LOCKED;
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks FORCE INDEX (PRIMARY) WHERE id IN (…);
SELECT UTC_TIMESTAMP(6) AS now;
COMMIT;
SET wait_timeout = @taskwheel_idle, innodb_lock_wait_timeout = @taskwheel_lock, sql_safe_updates = @taskwheel_safe;

-- Settle a success with a serial key
SET @taskwheel_idle = @@wait_timeout, @taskwheel_lock = @@innodb_lock_wait_timeout, @taskwheel_safe = @@sql_safe_updates;
SET wait_timeout = 10, innodb_lock_wait_timeout = 1, sql_safe_updates = 0;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
START TRANSACTION;
UPDATE taskwheel_tasks FORCE INDEX (PRIMARY)
    SET lease = NULL, status = 'succeeded', finished_at = UTC_TIMESTAMP(6), cancel_requested = FALSE, expires_at = NULL, queue_state = NULL, attempts = CASE WHEN attempts < 2147483647 THEN attempts + 1 ELSE attempts END, output = ?
    WHERE id = ? AND token = ? AND status = 'processing' AND serial_key IS NULL AND partition_key IS NULL AND parent_id IS NULL AND has_dependents IS NOT TRUE;
UPDATE taskwheel_tasks FORCE INDEX (PRIMARY)
    SET lease = NULL, status = 'succeeded', finished_at = UTC_TIMESTAMP(6), cancel_requested = FALSE, expires_at = NULL, queue_state = NULL, attempts = CASE WHEN attempts < 2147483647 THEN attempts + 1 ELSE attempts END, output = ?
    WHERE id = ? AND token = ? AND status = 'processing';
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks FORCE INDEX (PRIMARY)
    WHERE id IN (?) AND NOT (serial_key IS NULL AND partition_key IS NULL AND parent_id IS NULL AND has_dependents IS NOT TRUE);
INSERT INTO taskwheel_nudges (serial_key, kind, due_at) VALUES (?,?,?);
COMMIT;
SET wait_timeout = @taskwheel_idle, innodb_lock_wait_timeout = @taskwheel_lock, sql_safe_updates = @taskwheel_safe;

-- Settle one of each other outcome
SET @taskwheel_idle = @@wait_timeout, @taskwheel_lock = @@innodb_lock_wait_timeout, @taskwheel_safe = @@sql_safe_updates;
SET wait_timeout = 10, innodb_lock_wait_timeout = 1, sql_safe_updates = 0;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
START TRANSACTION;
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks FORCE INDEX (PRIMARY) WHERE id IN (…) AND status = 'processing' FOR UPDATE SKIP LOCKED;
SELECT UTC_TIMESTAMP(6) AS now;
SELECT kind, failure_hook FROM taskwheel_kinds WHERE kind IN (?) AND failure_hook IS NOT NULL;
UPDATE taskwheel_tasks FORCE INDEX (PRIMARY)
    SET run_at = CASE WHEN id IN (…) THEN ? ELSE ? END, status = CASE WHEN id IN (…) THEN ? WHEN id IN (…) THEN ? WHEN id IN (…) THEN ? ELSE ? END, finished_at = CASE WHEN id IN (…) THEN ? ELSE ? END, attempts = CASE WHEN id IN (…) THEN ? ELSE ? END, last_error = CASE WHEN id IN (…) THEN ? ELSE ? END, failures = CASE WHEN id IN (…) THEN ? ELSE ? END, lease = ?, output = CASE WHEN id IN (…) THEN ? ELSE ? END, failure_cause = CASE WHEN id IN (…) THEN ? ELSE ? END
    WHERE id IN (…);
COMMIT;
SET wait_timeout = @taskwheel_idle, innodb_lock_wait_timeout = @taskwheel_lock, sql_safe_updates = @taskwheel_safe;

-- Settle successes, one stale
SET @taskwheel_idle = @@wait_timeout, @taskwheel_lock = @@innodb_lock_wait_timeout, @taskwheel_safe = @@sql_safe_updates;
SET wait_timeout = 10, innodb_lock_wait_timeout = 1, sql_safe_updates = 0;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
START TRANSACTION;
UPDATE taskwheel_tasks FORCE INDEX (PRIMARY)
    SET lease = NULL, status = 'succeeded', finished_at = UTC_TIMESTAMP(6), cancel_requested = FALSE, expires_at = NULL, queue_state = NULL, attempts = CASE WHEN attempts < 2147483647 THEN attempts + 1 ELSE attempts END, output = ?
    WHERE id IN (…) AND token = CASE WHEN id IN (…) THEN ? ELSE ? END AND status = 'processing' AND serial_key IS NULL AND partition_key IS NULL AND parent_id IS NULL AND has_dependents IS NOT TRUE;
UPDATE taskwheel_tasks FORCE INDEX (PRIMARY)
    SET lease = NULL, status = 'succeeded', finished_at = UTC_TIMESTAMP(6), cancel_requested = FALSE, expires_at = NULL, queue_state = NULL, attempts = CASE WHEN attempts < 2147483647 THEN attempts + 1 ELSE attempts END, output = ?
    WHERE id IN (…) AND token = CASE WHEN id IN (…) THEN ? ELSE ? END AND status = 'processing';
ROLLBACK;
SET wait_timeout = @taskwheel_idle, innodb_lock_wait_timeout = @taskwheel_lock, sql_safe_updates = @taskwheel_safe;
SET @taskwheel_idle = @@wait_timeout, @taskwheel_lock = @@innodb_lock_wait_timeout, @taskwheel_safe = @@sql_safe_updates;
SET wait_timeout = 10, innodb_lock_wait_timeout = 1, sql_safe_updates = 0;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
START TRANSACTION;
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks FORCE INDEX (PRIMARY) WHERE id IN (…) AND status = 'processing' FOR UPDATE SKIP LOCKED;
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks FORCE INDEX (PRIMARY) WHERE id IN (?);
SELECT UTC_TIMESTAMP(6) AS now;
UPDATE taskwheel_tasks FORCE INDEX (PRIMARY) SET status = ?, finished_at = ?, attempts = ?, lease = ?
    WHERE id IN (?);
COMMIT;
SET wait_timeout = @taskwheel_idle, innodb_lock_wait_timeout = @taskwheel_lock, sql_safe_updates = @taskwheel_safe;

-- Abandon a claim
SELECT id FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_status)
    WHERE status = 'processing' AND token IN (?);
SET @taskwheel_idle = @@wait_timeout, @taskwheel_lock = @@innodb_lock_wait_timeout, @taskwheel_safe = @@sql_safe_updates;
SET wait_timeout = 10, innodb_lock_wait_timeout = 1, sql_safe_updates = 0;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
START TRANSACTION;
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks FORCE INDEX (PRIMARY) WHERE id IN (…) ORDER BY id FOR UPDATE;
SELECT UTC_TIMESTAMP(6) AS now;
UPDATE taskwheel_tasks FORCE INDEX (PRIMARY) SET status = ?, lease = ?, token = ? WHERE id IN (…);
COMMIT;
SET wait_timeout = @taskwheel_idle, innodb_lock_wait_timeout = @taskwheel_lock, sql_safe_updates = @taskwheel_safe;

-- Save progress
SELECT DISTINCT lease FROM taskwheel_progress WHERE lease NOT IN (SELECT id FROM taskwheel_leases);
SET @taskwheel_idle = @@wait_timeout, @taskwheel_lock = @@innodb_lock_wait_timeout, @taskwheel_safe = @@sql_safe_updates;
SET wait_timeout = 10, innodb_lock_wait_timeout = 1, sql_safe_updates = 0;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
START TRANSACTION;
DELETE FROM taskwheel_progress WHERE lease IN (?);
INSERT INTO taskwheel_progress (lease, task_id, token, done, total) VALUES (?,?,?,?,?),(?,?,?,?,?);
COMMIT;
SET wait_timeout = @taskwheel_idle, innodb_lock_wait_timeout = @taskwheel_lock, sql_safe_updates = @taskwheel_safe;

-- Find a running task
ROLLBACK;
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, payload, checkpoint, output
    FROM taskwheel_tasks FORCE INDEX (PRIMARY) WHERE id IN (?);
SELECT task_id AS id, token, done, total FROM taskwheel_progress WHERE task_id IN (?);

-- Enqueue in the caller's transaction
SHOW SESSION VARIABLES
    WHERE Variable_name IN ( 'autocommit', 'binlog_format', 'character_set_client', 'character_set_connection', 'character_set_results', 'log_bin', 'max_allowed_packet', 'sql_log_bin', 'sql_select_limit');
INSERT INTO taskwheel_tasks (kind, payload, batch) VALUES (?,?,?);

-- Complete in the caller's transaction
UPDATE taskwheel_tasks FORCE INDEX (PRIMARY)
    SET lease = NULL, status = 'succeeded', finished_at = UTC_TIMESTAMP(6), cancel_requested = FALSE, expires_at = NULL, queue_state = NULL, attempts = CASE WHEN attempts < 2147483647 THEN attempts + 1 ELSE attempts END, output = ? , completing_session = CONNECTION_ID()
    WHERE id = ? AND token = ? AND status = 'processing';
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks FORCE INDEX (PRIMARY)
    WHERE id IN (?) AND NOT (serial_key IS NULL AND partition_key IS NULL AND parent_id IS NULL AND has_dependents IS NOT TRUE);

-- Complete in the caller's transaction, with a serial key
UPDATE taskwheel_tasks FORCE INDEX (PRIMARY)
    SET lease = NULL, status = 'succeeded', finished_at = UTC_TIMESTAMP(6), cancel_requested = FALSE, expires_at = NULL, queue_state = NULL, attempts = CASE WHEN attempts < 2147483647 THEN attempts + 1 ELSE attempts END, output = ? , completing_session = CONNECTION_ID()
    WHERE id = ? AND token = ? AND status = 'processing';
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks FORCE INDEX (PRIMARY)
    WHERE id IN (?) AND NOT (serial_key IS NULL AND partition_key IS NULL AND parent_id IS NULL AND has_dependents IS NOT TRUE);
INSERT INTO taskwheel_nudges (serial_key, kind, due_at) VALUES (?,?,?);

-- Complete a batch in the caller's transaction
SAVEPOINT taskwheel_batch;
UPDATE taskwheel_tasks FORCE INDEX (PRIMARY)
    SET lease = NULL, status = 'succeeded', finished_at = UTC_TIMESTAMP(6), cancel_requested = FALSE, expires_at = NULL, queue_state = NULL, attempts = CASE WHEN attempts < 2147483647 THEN attempts + 1 ELSE attempts END, output = ? , completing_session = CONNECTION_ID()
    WHERE id IN (…) AND token = ? AND status = 'processing';
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks FORCE INDEX (PRIMARY)
    WHERE id IN (…) AND NOT (serial_key IS NULL AND partition_key IS NULL AND parent_id IS NULL AND has_dependents IS NOT TRUE);

-- Recover when every lease lives
SELECT MAX(version) AS version, MAX(COALESCE(usable_from, version)) AS usable_from FROM taskwheel_migrations;
SELECT 0 AS finding, lease AS id FROM (SELECT DISTINCT COALESCE(lease, 0) AS lease
    FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_status) WHERE status = 'processing') in_use
    WHERE lease NOT IN (SELECT id FROM taskwheel_leases) UNION ALL SELECT 1, id FROM taskwheel_leases
    WHERE expires_at <= UTC_TIMESTAMP(6) UNION ALL SELECT 3, CASE WHEN (SELECT MIN(expires_at)
    FROM taskwheel_tasks WHERE cancel_requested = 0) <= UTC_TIMESTAMP(6) THEN 1 END
    UNION ALL SELECT 4, MIN(task_id) FROM taskwheel_waiters UNION ALL SELECT 5, MIN(id) FROM taskwheel_reviews
    UNION ALL SELECT 6, MIN(id) FROM taskwheel_arrivals UNION ALL SELECT 7, NULLIF(COUNT(*), 0)
    FROM taskwheel_kinds WHERE has_partitions UNION ALL SELECT 2, MIN(task_id) FROM taskwheel_set_aside
    WHERE tried_at <= UTC_TIMESTAMP(6) - INTERVAL ? MICROSECOND;
SELECT serial_key FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_line) WHERE blocked > 0 AND line_key > ?
    ORDER BY line_key LIMIT 500;
SET @taskwheel_idle = @@wait_timeout, @taskwheel_lock = @@innodb_lock_wait_timeout, @taskwheel_safe = @@sql_safe_updates;
SET wait_timeout = 10, innodb_lock_wait_timeout = 1, sql_safe_updates = 0;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
START TRANSACTION;
SELECT id, serial_key, status FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_head)
    WHERE head_key IN (?) AND serial_key IS NOT NULL AND blocked = 0 AND finished_at IS NULL;
COMMIT;
SET wait_timeout = @taskwheel_idle, innodb_lock_wait_timeout = @taskwheel_lock, sql_safe_updates = @taskwheel_safe;

-- Recover two tasks
SELECT MAX(version) AS version, MAX(COALESCE(usable_from, version)) AS usable_from FROM taskwheel_migrations;
SELECT 0 AS finding, lease AS id FROM (SELECT DISTINCT COALESCE(lease, 0) AS lease
    FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_status) WHERE status = 'processing') in_use
    WHERE lease NOT IN (SELECT id FROM taskwheel_leases) UNION ALL SELECT 1, id FROM taskwheel_leases
    WHERE expires_at <= UTC_TIMESTAMP(6) UNION ALL SELECT 3, CASE WHEN (SELECT MIN(expires_at)
    FROM taskwheel_tasks WHERE cancel_requested = 0) <= UTC_TIMESTAMP(6) THEN 1 END
    UNION ALL SELECT 4, MIN(task_id) FROM taskwheel_waiters UNION ALL SELECT 5, MIN(id) FROM taskwheel_reviews
    UNION ALL SELECT 6, MIN(id) FROM taskwheel_arrivals UNION ALL SELECT 7, NULLIF(COUNT(*), 0)
    FROM taskwheel_kinds WHERE has_partitions UNION ALL SELECT 2, MIN(task_id) FROM taskwheel_set_aside
    WHERE tried_at <= UTC_TIMESTAMP(6) - INTERVAL ? MICROSECOND;
SELECT id FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_status)
    WHERE status = 'processing' AND COALESCE(lease, 0) IN (?) AND COALESCE(lease, 0) NOT IN (SELECT id
    FROM taskwheel_leases) AND id NOT IN (SELECT task_id FROM taskwheel_set_aside);
SET @taskwheel_idle = @@wait_timeout, @taskwheel_lock = @@innodb_lock_wait_timeout, @taskwheel_safe = @@sql_safe_updates;
SET wait_timeout = 10, innodb_lock_wait_timeout = 1, sql_safe_updates = 0;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
START TRANSACTION;
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks FORCE INDEX (PRIMARY)
    WHERE id IN (…) AND status = 'processing' AND COALESCE(lease, 0) IN (…) AND COALESCE(lease, 0) NOT IN (SELECT id
    FROM taskwheel_leases) ORDER BY id LIMIT ? FOR UPDATE SKIP LOCKED;
SELECT UTC_TIMESTAMP(6) AS now;
UPDATE taskwheel_tasks FORCE INDEX (PRIMARY)
    SET status = ?, recoveries = ?, last_error = ?, failures = ?, lease = ?, token = ? WHERE id IN (…);
COMMIT;
SET wait_timeout = @taskwheel_idle, innodb_lock_wait_timeout = @taskwheel_lock, sql_safe_updates = @taskwheel_safe;
SELECT serial_key FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_line) WHERE blocked > 0 AND line_key > ?
    ORDER BY line_key LIMIT 500;
SET @taskwheel_idle = @@wait_timeout, @taskwheel_lock = @@innodb_lock_wait_timeout, @taskwheel_safe = @@sql_safe_updates;
SET wait_timeout = 10, innodb_lock_wait_timeout = 1, sql_safe_updates = 0;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
START TRANSACTION;
SELECT id, serial_key, status FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_head)
    WHERE head_key IN (?) AND serial_key IS NOT NULL AND blocked = 0 AND finished_at IS NULL;
COMMIT;
SET wait_timeout = @taskwheel_idle, innodb_lock_wait_timeout = @taskwheel_lock, sql_safe_updates = @taskwheel_safe;

-- Prune
SELECT MAX(version) AS version, MAX(COALESCE(usable_from, version)) AS usable_from FROM taskwheel_migrations;
SELECT name FROM taskwheel_cursors WHERE terms LIKE ? OR earlier_terms LIKE ?;
SELECT id FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_finished)
    WHERE kind IN (?) AND keyed = ? AND final_status IN ('succeeded', 'cancelled') AND finished_at <= UTC_TIMESTAMP(6) - INTERVAL ? MICROSECOND AND CASE WHEN (COALESCE(policy, '') <> 'throttle' OR finished_at <= UTC_TIMESTAMP(6) - INTERVAL policy_micros MICROSECOND) AND (hook IS NULL OR NOT EXISTS ( SELECT 1
    FROM taskwheel_tasks called
    WHERE called.id = taskwheel_tasks.hook AND called.finished_at IS NULL)) AND (parent_id IS NULL OR NOT EXISTS ( SELECT 1
    FROM taskwheel_tasks waiter
    WHERE waiter.id = taskwheel_tasks.parent_id AND waiter.status NOT IN ('succeeded', 'cancelled'))) AND NOT EXISTS ( SELECT 1
    FROM taskwheel_dependencies link
    WHERE link.target_id = taskwheel_tasks.id AND ( SELECT waiter.status NOT IN ('succeeded', 'cancelled')
    FROM taskwheel_tasks waiter
    WHERE waiter.id = link.task_id)) THEN 1 ELSE 0 END = 1 AND id NOT IN (SELECT task_id
    FROM taskwheel_set_aside) LIMIT ?;
SET @taskwheel_idle = @@wait_timeout, @taskwheel_lock = @@innodb_lock_wait_timeout, @taskwheel_safe = @@sql_safe_updates;
SET wait_timeout = 10, innodb_lock_wait_timeout = 1, sql_safe_updates = 0;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
START TRANSACTION;
SELECT id, policy, SUBSTR(workflow, 1, 1) AS workflow FROM taskwheel_tasks FORCE INDEX (PRIMARY)
    WHERE id IN (…) AND CASE WHEN final_status IN ('succeeded', 'cancelled') AND finished_at <= UTC_TIMESTAMP(6) - INTERVAL ? MICROSECOND AND CASE WHEN (COALESCE(policy, '') <> 'throttle' OR finished_at <= UTC_TIMESTAMP(6) - INTERVAL policy_micros MICROSECOND) AND (hook IS NULL OR NOT EXISTS ( SELECT 1
    FROM taskwheel_tasks called
    WHERE called.id = taskwheel_tasks.hook AND called.finished_at IS NULL)) AND (parent_id IS NULL OR NOT EXISTS ( SELECT 1
    FROM taskwheel_tasks waiter
    WHERE waiter.id = taskwheel_tasks.parent_id AND waiter.status NOT IN ('succeeded', 'cancelled'))) AND NOT EXISTS ( SELECT 1
    FROM taskwheel_dependencies link
    WHERE link.target_id = taskwheel_tasks.id AND ( SELECT waiter.status NOT IN ('succeeded', 'cancelled')
    FROM taskwheel_tasks waiter
    WHERE waiter.id = link.task_id)) THEN 1 ELSE 0 END = 1 THEN 1 ELSE 0 END = 1 FOR UPDATE SKIP LOCKED;
/*M! SET STATEMENT in_predicate_conversion_threshold = 0 FOR */ DELETE doomed
    FROM taskwheel_tasks doomed FORCE INDEX (PRIMARY) WHERE LENGTH(kind) >= 0 AND id IN (…);
/*M! SET STATEMENT in_predicate_conversion_threshold = 0 FOR */ DELETE doomed
    FROM taskwheel_steps doomed FORCE INDEX (PRIMARY) WHERE LENGTH(started_at) >= 0 AND task_id IN (…);
COMMIT;
SET wait_timeout = @taskwheel_idle, innodb_lock_wait_timeout = @taskwheel_lock, sql_safe_updates = @taskwheel_safe;
SELECT id FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_finished)
    WHERE kind IN (?) AND keyed = ? AND final_status IN ('failed') AND blocked + 0 = 0 AND finished_at <= UTC_TIMESTAMP(6) - INTERVAL ? MICROSECOND AND CASE WHEN (COALESCE(policy, '') <> 'throttle' OR finished_at <= UTC_TIMESTAMP(6) - INTERVAL policy_micros MICROSECOND) AND (hook IS NULL OR NOT EXISTS ( SELECT 1
    FROM taskwheel_tasks called
    WHERE called.id = taskwheel_tasks.hook AND called.finished_at IS NULL)) AND (parent_id IS NULL OR NOT EXISTS ( SELECT 1
    FROM taskwheel_tasks waiter
    WHERE waiter.id = taskwheel_tasks.parent_id AND waiter.status NOT IN ('succeeded', 'cancelled'))) AND NOT EXISTS ( SELECT 1
    FROM taskwheel_dependencies link
    WHERE link.target_id = taskwheel_tasks.id AND ( SELECT waiter.status NOT IN ('succeeded', 'cancelled')
    FROM taskwheel_tasks waiter
    WHERE waiter.id = link.task_id)) THEN 1 ELSE 0 END = 1 AND id NOT IN (SELECT task_id
    FROM taskwheel_set_aside) LIMIT ?;
SELECT id FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_finished)
    WHERE kind IN (?) AND keyed = ? AND final_status IN ('succeeded', 'cancelled') AND finished_at <= UTC_TIMESTAMP(6) - INTERVAL ? MICROSECOND AND CASE WHEN (COALESCE(policy, '') <> 'throttle' OR finished_at <= UTC_TIMESTAMP(6) - INTERVAL policy_micros MICROSECOND) AND (hook IS NULL OR NOT EXISTS ( SELECT 1
    FROM taskwheel_tasks called
    WHERE called.id = taskwheel_tasks.hook AND called.finished_at IS NULL)) AND (parent_id IS NULL OR NOT EXISTS ( SELECT 1
    FROM taskwheel_tasks waiter
    WHERE waiter.id = taskwheel_tasks.parent_id AND waiter.status NOT IN ('succeeded', 'cancelled'))) AND NOT EXISTS ( SELECT 1
    FROM taskwheel_dependencies link
    WHERE link.target_id = taskwheel_tasks.id AND ( SELECT waiter.status NOT IN ('succeeded', 'cancelled')
    FROM taskwheel_tasks waiter
    WHERE waiter.id = link.task_id)) THEN 1 ELSE 0 END = 1 AND id NOT IN (SELECT task_id
    FROM taskwheel_set_aside) LIMIT ?;
SELECT id FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_finished)
    WHERE kind IN (?) AND keyed = ? AND final_status IN ('failed') AND blocked + 0 = 0 AND finished_at <= UTC_TIMESTAMP(6) - INTERVAL ? MICROSECOND AND CASE WHEN (COALESCE(policy, '') <> 'throttle' OR finished_at <= UTC_TIMESTAMP(6) - INTERVAL policy_micros MICROSECOND) AND (hook IS NULL OR NOT EXISTS ( SELECT 1
    FROM taskwheel_tasks called
    WHERE called.id = taskwheel_tasks.hook AND called.finished_at IS NULL)) AND (parent_id IS NULL OR NOT EXISTS ( SELECT 1
    FROM taskwheel_tasks waiter
    WHERE waiter.id = taskwheel_tasks.parent_id AND waiter.status NOT IN ('succeeded', 'cancelled'))) AND NOT EXISTS ( SELECT 1
    FROM taskwheel_dependencies link
    WHERE link.target_id = taskwheel_tasks.id AND ( SELECT waiter.status NOT IN ('succeeded', 'cancelled')
    FROM taskwheel_tasks waiter
    WHERE waiter.id = link.task_id)) THEN 1 ELSE 0 END = 1 AND id NOT IN (SELECT task_id
    FROM taskwheel_set_aside) LIMIT ?;

-- Declare a schedule
SELECT name, cron, dialect, timezone, enabled, kind, payload, max_attempts, group_name, description, overlap, misfire, starts_at, ends_at, exclusions, jitter, shards, declaration
    FROM taskwheel_schedules WHERE name IN (?);
SET @taskwheel_idle = @@wait_timeout, @taskwheel_lock = @@innodb_lock_wait_timeout, @taskwheel_safe = @@sql_safe_updates;
SET wait_timeout = 10, innodb_lock_wait_timeout = 1, sql_safe_updates = 0;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
START TRANSACTION;
SELECT name, cron, dialect, timezone, enabled, kind, payload, max_attempts, group_name, description, overlap, misfire, starts_at, ends_at, exclusions, jitter, shards, declaration
    FROM taskwheel_schedules WHERE name = ? FOR UPDATE;
INSERT INTO taskwheel_schedules (name, cron, dialect, timezone, enabled, kind, payload, max_attempts, group_name, description, overlap, misfire, starts_at, ends_at, exclusions, jitter, shards, declaration)
    VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?);
SELECT UTC_TIMESTAMP(6) AS now;
INSERT INTO taskwheel_cursors (name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before)
    VALUES (?,?,?,?,?,?,?,?,?,?,?) ON DUPLICATE KEY UPDATE name = VALUES(name);
SELECT name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before
    FROM taskwheel_cursors WHERE name IN (?);
INSERT INTO taskwheel_cursors (name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before)
    VALUES (?,?,?,?,?,?,?,?,?,?,?)
    ON DUPLICATE KEY UPDATE version = VALUES(version), terms = VALUES(terms), since = VALUES(since), fired_through = VALUES(fired_through), skips = VALUES(skips), earlier_terms = VALUES(earlier_terms), refusal = VALUES(refusal), edit_timing = VALUES(edit_timing), edit_at = VALUES(edit_at), edit_not_before = VALUES(edit_not_before);
COMMIT;
SET wait_timeout = @taskwheel_idle, innodb_lock_wait_timeout = @taskwheel_lock, sql_safe_updates = @taskwheel_safe;

-- Edit a schedule
SELECT name, cron, dialect, timezone, enabled, kind, payload, max_attempts, group_name, description, overlap, misfire, starts_at, ends_at, exclusions, jitter, shards, declaration
    FROM taskwheel_schedules WHERE name IN (?);
SET @taskwheel_idle = @@wait_timeout, @taskwheel_lock = @@innodb_lock_wait_timeout, @taskwheel_safe = @@sql_safe_updates;
SET wait_timeout = 10, innodb_lock_wait_timeout = 1, sql_safe_updates = 0;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
START TRANSACTION;
SELECT name, cron, dialect, timezone, enabled, kind, payload, max_attempts, group_name, description, overlap, misfire, starts_at, ends_at, exclusions, jitter, shards, declaration
    FROM taskwheel_schedules WHERE name = ? FOR UPDATE;
UPDATE taskwheel_schedules
    SET name = ?, cron = ?, dialect = ?, timezone = ?, enabled = ?, kind = ?, payload = ?, max_attempts = ?, group_name = ?, description = ?, overlap = ?, misfire = ?, starts_at = ?, ends_at = ?, exclusions = ?, jitter = ?, shards = ?, declaration = ?
    WHERE name = ?;
SELECT UTC_TIMESTAMP(6) AS now;
INSERT INTO taskwheel_cursors (name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before)
    VALUES (?,?,?,?,?,?,?,?,?,?,?) ON DUPLICATE KEY UPDATE name = VALUES(name);
SELECT name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before
    FROM taskwheel_cursors WHERE name IN (?);
INSERT INTO taskwheel_cursors (name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before)
    VALUES (?,?,?,?,?,?,?,?,?,?,?)
    ON DUPLICATE KEY UPDATE version = VALUES(version), terms = VALUES(terms), since = VALUES(since), fired_through = VALUES(fired_through), skips = VALUES(skips), earlier_terms = VALUES(earlier_terms), refusal = VALUES(refusal), edit_timing = VALUES(edit_timing), edit_at = VALUES(edit_at), edit_not_before = VALUES(edit_not_before);
COMMIT;
SET wait_timeout = @taskwheel_idle, innodb_lock_wait_timeout = @taskwheel_lock, sql_safe_updates = @taskwheel_safe;

-- Read the schedules
SELECT name, cron, dialect, timezone, enabled, kind, payload, max_attempts, group_name, description, overlap, misfire, starts_at, ends_at, exclusions, jitter, shards, declaration
    FROM taskwheel_schedules ORDER BY name;

-- Look for edits to schedules
SELECT CAST(COALESCE(SUM(CRC32(CONCAT(name, edited_at))), 0) AS SIGNED) AS revision FROM taskwheel_schedules;

-- Delete a schedule
SELECT name, cron, dialect, timezone, enabled, kind, payload, max_attempts, group_name, description, overlap, misfire, starts_at, ends_at, exclusions, jitter, shards, declaration
    FROM taskwheel_schedules WHERE name IN (?);
SET @taskwheel_idle = @@wait_timeout, @taskwheel_lock = @@innodb_lock_wait_timeout, @taskwheel_safe = @@sql_safe_updates;
SET wait_timeout = 10, innodb_lock_wait_timeout = 1, sql_safe_updates = 0;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
START TRANSACTION;
SELECT name, cron, dialect, timezone, enabled, kind, payload, max_attempts, group_name, description, overlap, misfire, starts_at, ends_at, exclusions, jitter, shards, declaration
    FROM taskwheel_schedules WHERE name = ? FOR UPDATE;
DELETE FROM taskwheel_schedules WHERE name = ?;
SELECT UTC_TIMESTAMP(6) AS now;
INSERT INTO taskwheel_cursors (name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before)
    VALUES (?,?,?,?,?,?,?,?,?,?,?) ON DUPLICATE KEY UPDATE name = VALUES(name);
SELECT name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before
    FROM taskwheel_cursors WHERE name IN (?);
INSERT INTO taskwheel_cursors (name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before)
    VALUES (?,?,?,?,?,?,?,?,?,?,?)
    ON DUPLICATE KEY UPDATE version = VALUES(version), terms = VALUES(terms), since = VALUES(since), fired_through = VALUES(fired_through), skips = VALUES(skips), earlier_terms = VALUES(earlier_terms), refusal = VALUES(refusal), edit_timing = VALUES(edit_timing), edit_at = VALUES(edit_at), edit_not_before = VALUES(edit_not_before);
COMMIT;
SET wait_timeout = @taskwheel_idle, innodb_lock_wait_timeout = @taskwheel_lock, sql_safe_updates = @taskwheel_safe;

-- Edit a schedule in a user's table
SELECT CAST(CAST(`name` AS CHAR) AS BINARY) AS name, CAST(CAST(`cron` AS CHAR) AS BINARY) AS `cron`, CAST(CAST(`status` AS CHAR) AS BINARY) AS `enabled`
    FROM `jobs` WHERE 1 = 1;
SELECT column_name AS name, data_type AS type, CAST(character_maximum_length AS SIGNED) AS max_chars, is_nullable = 'YES' AS nullable, column_default IS NOT NULL OR extra <> '' AS has_default
    FROM information_schema.columns WHERE table_schema = COALESCE(?, DATABASE()) AND table_name = ?;
SET @taskwheel_idle = @@wait_timeout, @taskwheel_lock = @@innodb_lock_wait_timeout, @taskwheel_safe = @@sql_safe_updates;
SET wait_timeout = 10, innodb_lock_wait_timeout = 1, sql_safe_updates = 0;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
START TRANSACTION;
INSERT INTO taskwheel_cursors (name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before)
    VALUES (?,?,?,?,?,?,?,?,?,?,?) ON DUPLICATE KEY UPDATE name = VALUES(name);
SELECT name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before
    FROM taskwheel_cursors WHERE name IN (?);
SELECT CAST(CAST(`name` AS CHAR) AS BINARY) AS name, CAST(CAST(`cron` AS CHAR) AS BINARY) AS `cron`, CAST(CAST(`status` AS CHAR) AS BINARY) AS `enabled`
    FROM `jobs` WHERE 1 = 1 FOR UPDATE;
UPDATE `jobs` SET `status` = CONCAT(?, '') WHERE COALESCE(CAST(CAST(`name` AS CHAR) AS BINARY), '') = ?;
SELECT CAST(CAST(`name` AS CHAR) AS BINARY) AS name, CAST(CAST(`cron` AS CHAR) AS BINARY) AS `cron`, CAST(CAST(`status` AS CHAR) AS BINARY) AS `enabled`
    FROM `jobs` WHERE 1 = 1 FOR UPDATE;
SELECT UTC_TIMESTAMP(6) AS now;
INSERT INTO taskwheel_cursors (name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before)
    VALUES (?,?,?,?,?,?,?,?,?,?,?) ON DUPLICATE KEY UPDATE name = VALUES(name);
SELECT name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before
    FROM taskwheel_cursors WHERE name IN (?);
INSERT INTO taskwheel_cursors (name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before)
    VALUES (?,?,?,?,?,?,?,?,?,?,?)
    ON DUPLICATE KEY UPDATE version = VALUES(version), terms = VALUES(terms), since = VALUES(since), fired_through = VALUES(fired_through), skips = VALUES(skips), earlier_terms = VALUES(earlier_terms), refusal = VALUES(refusal), edit_timing = VALUES(edit_timing), edit_at = VALUES(edit_at), edit_not_before = VALUES(edit_not_before);
COMMIT;
SET wait_timeout = @taskwheel_idle, innodb_lock_wait_timeout = @taskwheel_lock, sql_safe_updates = @taskwheel_safe;

-- Record a scheduler
SET @taskwheel_idle = @@wait_timeout, @taskwheel_lock = @@innodb_lock_wait_timeout, @taskwheel_safe = @@sql_safe_updates;
SET wait_timeout = 10, innodb_lock_wait_timeout = 1, sql_safe_updates = 0;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
START TRANSACTION;
INSERT INTO taskwheel_schedulers (id, seen_at, expires_at, profile) VALUES (?, ?, ?, ?)
    ON DUPLICATE KEY UPDATE seen_at = VALUES(seen_at), expires_at = VALUES(expires_at), profile = VALUES(profile);
COMMIT;
SET wait_timeout = @taskwheel_idle, innodb_lock_wait_timeout = @taskwheel_lock, sql_safe_updates = @taskwheel_safe;

-- Read the schedulers
SELECT id, seen_at, expires_at, profile FROM taskwheel_schedulers;

-- Forget a scheduler
SET @taskwheel_idle = @@wait_timeout, @taskwheel_lock = @@innodb_lock_wait_timeout, @taskwheel_safe = @@sql_safe_updates;
SET wait_timeout = 10, innodb_lock_wait_timeout = 1, sql_safe_updates = 0;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
START TRANSACTION;
DELETE FROM taskwheel_schedulers WHERE id IN (?);
COMMIT;
SET wait_timeout = @taskwheel_idle, innodb_lock_wait_timeout = @taskwheel_lock, sql_safe_updates = @taskwheel_safe;

-- Remove deleted schedules' cursors
SELECT name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before
    FROM taskwheel_cursors WHERE (terms = ? OR edit_timing = ?) AND name NOT IN (SELECT name
    FROM taskwheel_schedules);
SET @taskwheel_idle = @@wait_timeout, @taskwheel_lock = @@innodb_lock_wait_timeout, @taskwheel_safe = @@sql_safe_updates;
SET wait_timeout = 10, innodb_lock_wait_timeout = 1, sql_safe_updates = 0;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
START TRANSACTION;
INSERT INTO taskwheel_cursors (name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before)
    VALUES (?,?,?,?,?,?,?,?,?,?,?) ON DUPLICATE KEY UPDATE name = VALUES(name);
SELECT name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before
    FROM taskwheel_cursors WHERE name IN (?);
DELETE FROM taskwheel_cursors WHERE name IN (?);
COMMIT;
SET wait_timeout = @taskwheel_idle, innodb_lock_wait_timeout = @taskwheel_lock, sql_safe_updates = @taskwheel_safe;

-- Fire two schedules
SELECT MAX(version) AS version, MAX(COALESCE(usable_from, version)) AS usable_from FROM taskwheel_migrations;
SET @taskwheel_idle = @@wait_timeout, @taskwheel_lock = @@innodb_lock_wait_timeout, @taskwheel_safe = @@sql_safe_updates;
SET wait_timeout = 10, innodb_lock_wait_timeout = 1, sql_safe_updates = 0;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
START TRANSACTION;
INSERT INTO taskwheel_cursors (name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before)
    VALUES (?,?,?,?,?,?,?,?,?,?,?),(?,?,?,?,?,?,?,?,?,?,?) ON DUPLICATE KEY UPDATE name = VALUES(name);
SELECT name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before
    FROM taskwheel_cursors WHERE name IN (?,?);
SELECT UTC_TIMESTAMP(6) AS now;
INSERT INTO taskwheel_cursors (name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before)
    VALUES (?,?,?,?,?,?,?,?,?,?,?),(?,?,?,?,?,?,?,?,?,?,?)
    ON DUPLICATE KEY UPDATE version = VALUES(version), terms = VALUES(terms), since = VALUES(since), fired_through = VALUES(fired_through), skips = VALUES(skips), earlier_terms = VALUES(earlier_terms), refusal = VALUES(refusal), edit_timing = VALUES(edit_timing), edit_at = VALUES(edit_at), edit_not_before = VALUES(edit_not_before);
INSERT INTO taskwheel_tasks (kind, payload, schedule_name, scheduled_for, batch)
    VALUES (?,?,?,?,?),(?,?,?,?,?);
SELECT id, kind, task_key FROM taskwheel_tasks FORCE INDEX (PRIMARY) WHERE id >= ? AND batch = ?
    ORDER BY id LIMIT ?;
COMMIT;
SET wait_timeout = @taskwheel_idle, innodb_lock_wait_timeout = @taskwheel_lock, sql_safe_updates = @taskwheel_safe;

-- Fire, and skip for an earlier run
SELECT MAX(version) AS version, MAX(COALESCE(usable_from, version)) AS usable_from FROM taskwheel_migrations;
SET @taskwheel_idle = @@wait_timeout, @taskwheel_lock = @@innodb_lock_wait_timeout, @taskwheel_safe = @@sql_safe_updates;
SET wait_timeout = 10, innodb_lock_wait_timeout = 1, sql_safe_updates = 0;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
START TRANSACTION;
INSERT INTO taskwheel_cursors (name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before)
    VALUES (?,?,?,?,?,?,?,?,?,?,?) ON DUPLICATE KEY UPDATE name = VALUES(name);
SELECT name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before
    FROM taskwheel_cursors WHERE name IN (?);
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_live)
    WHERE live_schedule IN (?) AND schedule_name IS NOT NULL AND finished_at IS NULL AND CASE WHEN COALESCE(serial_key, '') NOT LIKE 'taskwheel:backfill:%' THEN 1 ELSE 0 END = 1;
SELECT UTC_TIMESTAMP(6) AS now;
INSERT INTO taskwheel_cursors (name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before)
    VALUES (?,?,?,?,?,?,?,?,?,?,?)
    ON DUPLICATE KEY UPDATE version = VALUES(version), terms = VALUES(terms), since = VALUES(since), fired_through = VALUES(fired_through), skips = VALUES(skips), earlier_terms = VALUES(earlier_terms), refusal = VALUES(refusal), edit_timing = VALUES(edit_timing), edit_at = VALUES(edit_at), edit_not_before = VALUES(edit_not_before);
COMMIT;
SET wait_timeout = @taskwheel_idle, innodb_lock_wait_timeout = @taskwheel_lock, sql_safe_updates = @taskwheel_safe;

-- Fire, and replace an earlier run
SELECT MAX(version) AS version, MAX(COALESCE(usable_from, version)) AS usable_from FROM taskwheel_migrations;
SET @taskwheel_idle = @@wait_timeout, @taskwheel_lock = @@innodb_lock_wait_timeout, @taskwheel_safe = @@sql_safe_updates;
SET wait_timeout = 10, innodb_lock_wait_timeout = 1, sql_safe_updates = 0;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
START TRANSACTION;
INSERT INTO taskwheel_cursors (name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before)
    VALUES (?,?,?,?,?,?,?,?,?,?,?) ON DUPLICATE KEY UPDATE name = VALUES(name);
SELECT name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before
    FROM taskwheel_cursors WHERE name IN (?);
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_live)
    WHERE live_schedule IN (?) AND schedule_name IS NOT NULL AND finished_at IS NULL AND CASE WHEN COALESCE(serial_key, '') NOT LIKE 'taskwheel:backfill:%' THEN 1 ELSE 0 END = 1;
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks FORCE INDEX (PRIMARY) WHERE id IN (?) FOR UPDATE SKIP LOCKED;
SELECT UTC_TIMESTAMP(6) AS now;
INSERT INTO taskwheel_cursors (name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before)
    VALUES (?,?,?,?,?,?,?,?,?,?,?)
    ON DUPLICATE KEY UPDATE version = VALUES(version), terms = VALUES(terms), since = VALUES(since), fired_through = VALUES(fired_through), skips = VALUES(skips), earlier_terms = VALUES(earlier_terms), refusal = VALUES(refusal), edit_timing = VALUES(edit_timing), edit_at = VALUES(edit_at), edit_not_before = VALUES(edit_not_before);
UPDATE taskwheel_tasks FORCE INDEX (PRIMARY) SET status = ?, finished_at = ? WHERE id IN (?);
INSERT INTO taskwheel_tasks (kind, payload, schedule_name, scheduled_for, batch) VALUES (?,?,?,?,?);
COMMIT;
SET wait_timeout = @taskwheel_idle, innodb_lock_wait_timeout = @taskwheel_lock, sql_safe_updates = @taskwheel_safe;

-- Run now, and replace an earlier run
SELECT MAX(version) AS version, MAX(COALESCE(usable_from, version)) AS usable_from FROM taskwheel_migrations;
SET @taskwheel_idle = @@wait_timeout, @taskwheel_lock = @@innodb_lock_wait_timeout, @taskwheel_safe = @@sql_safe_updates;
SET wait_timeout = 10, innodb_lock_wait_timeout = 1, sql_safe_updates = 0;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
START TRANSACTION;
INSERT INTO taskwheel_cursors (name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before)
    VALUES (?,?,?,?,?,?,?,?,?,?,?) ON DUPLICATE KEY UPDATE name = VALUES(name);
SELECT name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before
    FROM taskwheel_cursors WHERE name IN (?);
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_live)
    WHERE live_schedule IN (?) AND schedule_name IS NOT NULL AND finished_at IS NULL AND CASE WHEN COALESCE(serial_key, '') NOT LIKE 'taskwheel:backfill:%' THEN 1 ELSE 0 END = 1;
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks FORCE INDEX (PRIMARY) WHERE id IN (?) FOR UPDATE;
SELECT UTC_TIMESTAMP(6) AS now;
UPDATE taskwheel_tasks FORCE INDEX (PRIMARY) SET status = ?, finished_at = ? WHERE id IN (?);
INSERT INTO taskwheel_tasks (kind, payload, schedule_name, scheduled_for, batch) VALUES (?,?,?,?,?);
COMMIT;
SET wait_timeout = @taskwheel_idle, innodb_lock_wait_timeout = @taskwheel_lock, sql_safe_updates = @taskwheel_safe;

-- Fire three schedules, and supersede a run of each
SELECT MAX(version) AS version, MAX(COALESCE(usable_from, version)) AS usable_from FROM taskwheel_migrations;
SET @taskwheel_idle = @@wait_timeout, @taskwheel_lock = @@innodb_lock_wait_timeout, @taskwheel_safe = @@sql_safe_updates;
SET wait_timeout = 10, innodb_lock_wait_timeout = 1, sql_safe_updates = 0;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
START TRANSACTION;
INSERT INTO taskwheel_cursors (name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before)
    VALUES (?,?,?,?,?,?,?,?,?,?,?),(?,?,?,?,?,?,?,?,?,?,?),(?,?,?,?,?,?,?,?,?,?,?)
    ON DUPLICATE KEY UPDATE name = VALUES(name);
SELECT name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before
    FROM taskwheel_cursors WHERE name IN (?,?,?);
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_live)
    WHERE live_schedule IN (?,?,?) AND schedule_name IS NOT NULL AND finished_at IS NULL AND CASE WHEN COALESCE(serial_key, '') NOT LIKE 'taskwheel:backfill:%' THEN 1 ELSE 0 END = 1;
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks FORCE INDEX (PRIMARY) WHERE id IN (…) FOR UPDATE SKIP LOCKED;
SELECT UTC_TIMESTAMP(6) AS now;
INSERT INTO taskwheel_cursors (name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before)
    VALUES (?,?,?,?,?,?,?,?,?,?,?),(?,?,?,?,?,?,?,?,?,?,?),(?,?,?,?,?,?,?,?,?,?,?)
    ON DUPLICATE KEY UPDATE version = VALUES(version), terms = VALUES(terms), since = VALUES(since), fired_through = VALUES(fired_through), skips = VALUES(skips), earlier_terms = VALUES(earlier_terms), refusal = VALUES(refusal), edit_timing = VALUES(edit_timing), edit_at = VALUES(edit_at), edit_not_before = VALUES(edit_not_before);
SELECT kind, failure_hook FROM taskwheel_kinds WHERE kind IN (?,?,?) AND failure_hook IS NOT NULL;
UPDATE taskwheel_tasks FORCE INDEX (PRIMARY)
    SET status = ?, finished_at = ?, last_error = ?, failure_cause = ? WHERE id IN (…);
INSERT INTO taskwheel_tasks (kind, payload, schedule_name, scheduled_for, batch)
    VALUES (?,?,?,?,?),(?,?,?,?,?),(?,?,?,?,?);
SELECT id, kind, task_key FROM taskwheel_tasks FORCE INDEX (PRIMARY) WHERE id >= ? AND batch = ?
    ORDER BY id LIMIT ?;
COMMIT;
SET wait_timeout = @taskwheel_idle, innodb_lock_wait_timeout = @taskwheel_lock, sql_safe_updates = @taskwheel_safe;

-- Read cursors
SELECT MAX(version) AS version, MAX(COALESCE(usable_from, version)) AS usable_from FROM taskwheel_migrations;
SELECT name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before
    FROM taskwheel_cursors WHERE name IN (?,?);
SELECT UTC_TIMESTAMP(6) AS now;

-- Read the cursor of a fixed delay
SELECT MAX(version) AS version, MAX(COALESCE(usable_from, version)) AS usable_from FROM taskwheel_migrations;
SELECT name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before
    FROM taskwheel_cursors WHERE name IN (?);
(SELECT id, schedule_name, finished_at FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_schedule)
    WHERE schedule_name BETWEEN ? AND ? ORDER BY schedule_name DESC, id DESC LIMIT 1);
SELECT UTC_TIMESTAMP(6) AS now;

-- Read schedules' latest tasks
ROLLBACK;
(SELECT id, schedule_name, finished_at FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_schedule)
    WHERE schedule_name BETWEEN ? AND ? ORDER BY schedule_name DESC, id DESC LIMIT 4)
    UNION ALL (SELECT id, schedule_name, finished_at FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_schedule)
    WHERE schedule_name BETWEEN ? AND ? ORDER BY schedule_name DESC, id DESC LIMIT 4);
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, SUBSTR(payload, 1, 204) AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks FORCE INDEX (PRIMARY) WHERE id IN (…);

-- Cancel a task
SET @taskwheel_idle = @@wait_timeout, @taskwheel_lock = @@innodb_lock_wait_timeout, @taskwheel_safe = @@sql_safe_updates;
SET wait_timeout = 10, innodb_lock_wait_timeout = 1, sql_safe_updates = 0;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
START TRANSACTION;
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks FORCE INDEX (PRIMARY) WHERE id IN (?) FOR UPDATE SKIP LOCKED;
SELECT UTC_TIMESTAMP(6) AS now;
DELETE FROM taskwheel_set_aside WHERE task_id IN (?);
UPDATE taskwheel_tasks FORCE INDEX (PRIMARY) SET status = ?, finished_at = ?, blocked = ? WHERE id IN (?);
INSERT INTO taskwheel_nudges (serial_key, kind, due_at) VALUES (?,?,?);
COMMIT;
SET wait_timeout = @taskwheel_idle, innodb_lock_wait_timeout = @taskwheel_lock, sql_safe_updates = @taskwheel_safe;

-- Retry a task
SET @taskwheel_idle = @@wait_timeout, @taskwheel_lock = @@innodb_lock_wait_timeout, @taskwheel_safe = @@sql_safe_updates;
SET wait_timeout = 10, innodb_lock_wait_timeout = 1, sql_safe_updates = 0;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
START TRANSACTION;
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks FORCE INDEX (PRIMARY) WHERE id IN (?) FOR UPDATE SKIP LOCKED;
SELECT UTC_TIMESTAMP(6) AS now;
DELETE FROM taskwheel_set_aside WHERE task_id IN (?);
UPDATE taskwheel_tasks FORCE INDEX (PRIMARY) SET run_at = ?, status = ?, finished_at = ?, blocked = ?
    WHERE id IN (?);
INSERT INTO taskwheel_nudges (serial_key, kind, due_at) VALUES (?,?,?);
COMMIT;
SET wait_timeout = @taskwheel_idle, innodb_lock_wait_timeout = @taskwheel_lock, sql_safe_updates = @taskwheel_safe;

-- Delete tasks, one of them missing
SET @taskwheel_idle = @@wait_timeout, @taskwheel_lock = @@innodb_lock_wait_timeout, @taskwheel_safe = @@sql_safe_updates;
SET wait_timeout = 10, innodb_lock_wait_timeout = 1, sql_safe_updates = 0;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
START TRANSACTION;
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks FORCE INDEX (PRIMARY) WHERE id IN (…) FOR UPDATE SKIP LOCKED;
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks FORCE INDEX (PRIMARY) WHERE id IN (?);
SELECT UTC_TIMESTAMP(6) AS now;
DELETE FROM taskwheel_set_aside WHERE task_id IN (?);
/*M! SET STATEMENT in_predicate_conversion_threshold = 0 FOR */ DELETE doomed
    FROM taskwheel_tasks doomed FORCE INDEX (PRIMARY) WHERE LENGTH(kind) >= 0 AND id IN (?);
/*M! SET STATEMENT in_predicate_conversion_threshold = 0 FOR */ DELETE doomed
    FROM taskwheel_steps doomed FORCE INDEX (PRIMARY) WHERE LENGTH(started_at) >= 0 AND task_id IN (?);
INSERT INTO taskwheel_nudges (serial_key, kind, due_at) VALUES (?,?,?);
COMMIT;
SET wait_timeout = @taskwheel_idle, innodb_lock_wait_timeout = @taskwheel_lock, sql_safe_updates = @taskwheel_safe;

-- Enqueue with the first key policy, and raise the fence
SET @taskwheel_idle = @@wait_timeout, @taskwheel_lock = @@innodb_lock_wait_timeout, @taskwheel_safe = @@sql_safe_updates;
SET wait_timeout = 10, innodb_lock_wait_timeout = 1, sql_safe_updates = 0;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
START TRANSACTION;
INSERT INTO taskwheel_keys (task_key, kind, former_id) VALUES (?,?,?)
    ON DUPLICATE KEY UPDATE former_id = VALUES(former_id);
SELECT task_key, kind, task_id, previous_id, UTC_TIMESTAMP(6) AS now FROM taskwheel_keys FORCE INDEX (PRIMARY)
    WHERE task_key IN (?) AND kind = ? AND former_id = 0 FOR UPDATE;
INSERT INTO taskwheel_tasks (kind, payload, policy, policy_key, policy_micros, run_at, serial_key, blocked, batch)
    VALUES (?,?,?,?,?,?,?,?,?);
INSERT INTO taskwheel_nudges (serial_key, kind, due_at) VALUES (?,?,?);
INSERT INTO taskwheel_keys (task_key, kind, former_id, task_id, previous_id) VALUES (?,?,?,?,?)
    ON DUPLICATE KEY UPDATE task_id = VALUES(task_id), previous_id = VALUES(previous_id);
COMMIT;
SET wait_timeout = @taskwheel_idle, innodb_lock_wait_timeout = @taskwheel_lock, sql_safe_updates = @taskwheel_safe;

-- Replace a waiting task
SET @taskwheel_idle = @@wait_timeout, @taskwheel_lock = @@innodb_lock_wait_timeout, @taskwheel_safe = @@sql_safe_updates;
SET wait_timeout = 10, innodb_lock_wait_timeout = 1, sql_safe_updates = 0;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
START TRANSACTION;
INSERT INTO taskwheel_keys (task_key, kind, former_id) VALUES (?,?,?)
    ON DUPLICATE KEY UPDATE former_id = VALUES(former_id);
SELECT task_key, kind, task_id, previous_id, UTC_TIMESTAMP(6) AS now FROM taskwheel_keys FORCE INDEX (PRIMARY)
    WHERE task_key IN (?) AND kind = ? AND former_id = 0 FOR UPDATE;
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, SUBSTR(checkpoint, 1, 1) AS checkpoint, NULL AS output
    FROM taskwheel_tasks FORCE INDEX (PRIMARY)
    WHERE id IN (?) AND status = 'pending' AND has_steps IS NOT TRUE FOR UPDATE;
UPDATE taskwheel_tasks FORCE INDEX (PRIMARY) SET run_at = ?, payload = ?, priority = ? WHERE id IN (?);
COMMIT;
SET wait_timeout = @taskwheel_idle, innodb_lock_wait_timeout = @taskwheel_lock, sql_safe_updates = @taskwheel_safe;

-- Enqueue a successor
SET @taskwheel_idle = @@wait_timeout, @taskwheel_lock = @@innodb_lock_wait_timeout, @taskwheel_safe = @@sql_safe_updates;
SET wait_timeout = 10, innodb_lock_wait_timeout = 1, sql_safe_updates = 0;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
START TRANSACTION;
INSERT INTO taskwheel_keys (task_key, kind, former_id) VALUES (?,?,?)
    ON DUPLICATE KEY UPDATE former_id = VALUES(former_id);
SELECT task_key, kind, task_id, previous_id, UTC_TIMESTAMP(6) AS now FROM taskwheel_keys FORCE INDEX (PRIMARY)
    WHERE task_key IN (?) AND kind = ? AND former_id = 0 FOR UPDATE;
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, SUBSTR(checkpoint, 1, 1) AS checkpoint, NULL AS output
    FROM taskwheel_tasks FORCE INDEX (PRIMARY)
    WHERE id IN (?) AND status = 'pending' AND has_steps IS NOT TRUE FOR UPDATE;
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks FORCE INDEX (PRIMARY) WHERE id IN (?) LOCK IN SHARE MODE;
INSERT INTO taskwheel_tasks (kind, payload, policy, policy_key, policy_micros, run_at, serial_key, blocked, batch)
    VALUES (?,?,?,?,?,?,?,?,?);
INSERT INTO taskwheel_nudges (serial_key, kind, due_at) VALUES (?,?,?);
INSERT INTO taskwheel_keys (task_key, kind, former_id, task_id, previous_id) VALUES (?,?,?,?,?),(?,?,?,?,?)
    ON DUPLICATE KEY UPDATE task_id = VALUES(task_id), previous_id = VALUES(previous_id);
COMMIT;
SET wait_timeout = @taskwheel_idle, innodb_lock_wait_timeout = @taskwheel_lock, sql_safe_updates = @taskwheel_safe;

-- Claim, and let a task give way to its successor
(SELECT ? AS lookup, claim_rank AS number, run_at, NULL AS kind
    FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_status)
    WHERE status = 'pending' AND blocked = 0 AND kind = ? AND claim_rank >= ? AND recoveries < ?
    ORDER BY claim_rank, run_at LIMIT ?) UNION ALL SELECT -1, (SELECT COUNT(*) FROM taskwheel_leases
    WHERE id = ? AND expires_at > UTC_TIMESTAMP(6)), UTC_TIMESTAMP(6), NULL UNION ALL SELECT -2, (SELECT MIN(id)
    FROM taskwheel_nudges), NULL, NULL UNION ALL SELECT -7, (SELECT MIN(id) FROM taskwheel_reviews), NULL, NULL
    UNION ALL SELECT -4, (SELECT MIN(task_id) FROM taskwheel_set_aside), NULL, NULL
    UNION ALL SELECT -6, MAX(COALESCE(usable_from, version)), NULL, NULL FROM taskwheel_migrations
    UNION ALL SELECT -3, CASE WHEN paused THEN 1 ELSE 0 END + CASE WHEN has_partitions THEN 2 ELSE 0 END + CASE WHEN concurrency IS NOT NULL OR rate_count IS NOT NULL THEN 4 ELSE 0 END, NULL, kind
    FROM taskwheel_kinds WHERE paused OR has_partitions OR concurrency IS NOT NULL OR rate_count IS NOT NULL
    UNION ALL SELECT -8, (SELECT id FROM taskwheel_arrivals FORCE INDEX (taskwheel_arrivals_kind)
    WHERE kind IN ( ? ) LIMIT 1), NULL, NULL UNION ALL SELECT -5, (SELECT id
    FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_status)
    WHERE status = 'pending' AND blocked > 1 AND kind IN ( ? ) LIMIT 1), NULL, NULL;
SET @taskwheel_idle = @@wait_timeout, @taskwheel_lock = @@innodb_lock_wait_timeout, @taskwheel_safe = @@sql_safe_updates;
SET wait_timeout = 10, innodb_lock_wait_timeout = 1, sql_safe_updates = 0;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
START TRANSACTION;
SELECT id, serial_key, kind, due_at FROM taskwheel_nudges ORDER BY id LIMIT ? FOR UPDATE SKIP LOCKED;
/*M! SET STATEMENT in_predicate_conversion_threshold = 0 FOR */ DELETE doomed
    FROM taskwheel_nudges doomed FORCE INDEX (PRIMARY) WHERE LENGTH(serial_key) >= 0 AND id IN (…);
SELECT id, serial_key, status FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_head)
    WHERE head_key IN (?) AND serial_key IS NOT NULL AND blocked = 0 AND finished_at IS NULL;
(SELECT id, serial_key, status FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_line)
    WHERE blocked > 0 AND line_key = ? ORDER BY id LIMIT ?);
SELECT id, kind, status, partition_key FROM taskwheel_tasks FORCE INDEX (PRIMARY)
    WHERE id IN (?) AND blocked + 0 > 0 FOR UPDATE SKIP LOCKED;
UPDATE taskwheel_tasks FORCE INDEX (PRIMARY) SET blocked = 0 WHERE id IN (?);
(SELECT id, serial_key, status FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_line)
    WHERE blocked > 0 AND line_key = ? ORDER BY id LIMIT ?);
COMMIT;
SET wait_timeout = @taskwheel_idle, innodb_lock_wait_timeout = @taskwheel_lock, sql_safe_updates = @taskwheel_safe;
(SELECT ? AS lookup, claim_rank AS number, run_at, NULL AS kind
    FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_status)
    WHERE status = 'pending' AND blocked = 0 AND kind = ? AND claim_rank >= ? AND recoveries < ?
    ORDER BY claim_rank, run_at LIMIT ?) UNION ALL SELECT -1, (SELECT COUNT(*) FROM taskwheel_leases
    WHERE id = ? AND expires_at > UTC_TIMESTAMP(6)), UTC_TIMESTAMP(6), NULL UNION ALL SELECT -2, (SELECT MIN(id)
    FROM taskwheel_nudges), NULL, NULL UNION ALL SELECT -7, (SELECT MIN(id) FROM taskwheel_reviews), NULL, NULL
    UNION ALL SELECT -4, (SELECT MIN(task_id) FROM taskwheel_set_aside), NULL, NULL
    UNION ALL SELECT -6, MAX(COALESCE(usable_from, version)), NULL, NULL FROM taskwheel_migrations
    UNION ALL SELECT -3, CASE WHEN paused THEN 1 ELSE 0 END + CASE WHEN has_partitions THEN 2 ELSE 0 END + CASE WHEN concurrency IS NOT NULL OR rate_count IS NOT NULL THEN 4 ELSE 0 END, NULL, kind
    FROM taskwheel_kinds WHERE paused OR has_partitions OR concurrency IS NOT NULL OR rate_count IS NOT NULL
    UNION ALL SELECT -8, (SELECT id FROM taskwheel_arrivals FORCE INDEX (taskwheel_arrivals_kind)
    WHERE kind IN ( ? ) LIMIT 1), NULL, NULL UNION ALL SELECT -5, (SELECT id
    FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_status)
    WHERE status = 'pending' AND blocked > 1 AND kind IN ( ? ) LIMIT 1), NULL, NULL;

-- Find the latest task of a key
ROLLBACK;
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, payload, checkpoint, output
    FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_key) WHERE kind = ? AND task_key = ?;
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, payload, checkpoint, output
    FROM taskwheel_tasks FORCE INDEX (PRIMARY) WHERE id = (SELECT MAX(task_id + 0) FROM taskwheel_keys
    WHERE task_key = ? AND kind = ? );

-- Cancel by key
SET @taskwheel_idle = @@wait_timeout, @taskwheel_lock = @@innodb_lock_wait_timeout, @taskwheel_safe = @@sql_safe_updates;
SET wait_timeout = 10, innodb_lock_wait_timeout = 1, sql_safe_updates = 0;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
START TRANSACTION;
INSERT INTO taskwheel_keys (task_key, kind, former_id) VALUES (?,?,?)
    ON DUPLICATE KEY UPDATE former_id = VALUES(former_id);
SELECT task_key, kind, task_id, previous_id, UTC_TIMESTAMP(6) AS now FROM taskwheel_keys FORCE INDEX (PRIMARY)
    WHERE task_key IN (?) AND kind = ? AND former_id = 0 FOR UPDATE;
SELECT id FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_key) WHERE kind = ? AND task_key = ?;
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks FORCE INDEX (PRIMARY) WHERE id IN (…) AND finished_at IS NULL ORDER BY id FOR UPDATE;
UPDATE taskwheel_tasks FORCE INDEX (PRIMARY) SET status = ?, finished_at = ? WHERE id IN (?);
INSERT INTO taskwheel_nudges (serial_key, kind, due_at) VALUES (?,?,?);
COMMIT;
SET wait_timeout = @taskwheel_idle, innodb_lock_wait_timeout = @taskwheel_lock, sql_safe_updates = @taskwheel_safe;

-- Cancel by a free key
SET @taskwheel_idle = @@wait_timeout, @taskwheel_lock = @@innodb_lock_wait_timeout, @taskwheel_safe = @@sql_safe_updates;
SET wait_timeout = 10, innodb_lock_wait_timeout = 1, sql_safe_updates = 0;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
START TRANSACTION;
INSERT INTO taskwheel_keys (task_key, kind, former_id) VALUES (?,?,?)
    ON DUPLICATE KEY UPDATE former_id = VALUES(former_id);
SELECT task_key, kind, task_id, previous_id, UTC_TIMESTAMP(6) AS now FROM taskwheel_keys FORCE INDEX (PRIMARY)
    WHERE task_key IN (?) AND kind = ? AND former_id = 0 FOR UPDATE;
DELETE FROM taskwheel_keys WHERE task_key = ? AND kind = ? AND former_id = 0;
SELECT id FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_key) WHERE kind = ? AND task_key = ?;
COMMIT;
SET wait_timeout = @taskwheel_idle, innodb_lock_wait_timeout = @taskwheel_lock, sql_safe_updates = @taskwheel_safe;

-- Delete a task with a key policy
SET @taskwheel_idle = @@wait_timeout, @taskwheel_lock = @@innodb_lock_wait_timeout, @taskwheel_safe = @@sql_safe_updates;
SET wait_timeout = 10, innodb_lock_wait_timeout = 1, sql_safe_updates = 0;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
START TRANSACTION;
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks FORCE INDEX (PRIMARY) WHERE id IN (?) FOR UPDATE SKIP LOCKED;
SELECT UTC_TIMESTAMP(6) AS now;
SELECT task_id AS id, former_id, previous_id FROM taskwheel_keys FORCE INDEX (taskwheel_keys_task)
    WHERE task_id IN (?);
SELECT task_id AS id, former_id, previous_id FROM taskwheel_keys FORCE INDEX (taskwheel_keys_task)
    WHERE task_id IN (?) FOR UPDATE SKIP LOCKED;
DELETE FROM taskwheel_set_aside WHERE task_id IN (?);
SELECT previous_id AS id FROM taskwheel_keys FORCE INDEX (taskwheel_keys_task)
    WHERE task_id IN (?) AND previous_id IS NOT NULL AND (SELECT started_at FROM taskwheel_tasks
    WHERE id = task_id) IS NULL;
/*M! SET STATEMENT in_predicate_conversion_threshold = 0 FOR */ DELETE doomed
    FROM taskwheel_keys doomed FORCE INDEX (taskwheel_keys_task)
    WHERE LENGTH(COALESCE(previous_id, 0)) >= 0 AND task_id IN (?);
UPDATE taskwheel_keys FORCE INDEX (taskwheel_keys_task) SET former_id = 0 WHERE task_id IN (?);
/*M! SET STATEMENT in_predicate_conversion_threshold = 0 FOR */ DELETE doomed
    FROM taskwheel_tasks doomed FORCE INDEX (PRIMARY) WHERE LENGTH(kind) >= 0 AND id IN (?);
/*M! SET STATEMENT in_predicate_conversion_threshold = 0 FOR */ DELETE doomed
    FROM taskwheel_steps doomed FORCE INDEX (PRIMARY) WHERE LENGTH(started_at) >= 0 AND task_id IN (?);
INSERT INTO taskwheel_nudges (serial_key, kind, due_at) VALUES (?,?,?);
COMMIT;
SET wait_timeout = @taskwheel_idle, innodb_lock_wait_timeout = @taskwheel_lock, sql_safe_updates = @taskwheel_safe;

-- Set a failure hook
INSERT INTO taskwheel_kinds (kind, failure_hook) VALUES (?, ?)
    ON DUPLICATE KEY UPDATE failure_hook = VALUES(failure_hook);

-- Enqueue with an expiry
SELECT UTC_TIMESTAMP(6) AS now;
INSERT INTO taskwheel_tasks (kind, payload, run_at, expires_at, batch) VALUES (?,?,?,?,?);

-- Fail an expired task, and add its hook
SELECT MAX(version) AS version, MAX(COALESCE(usable_from, version)) AS usable_from FROM taskwheel_migrations;
SELECT 0 AS finding, lease AS id FROM (SELECT DISTINCT COALESCE(lease, 0) AS lease
    FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_status) WHERE status = 'processing') in_use
    WHERE lease NOT IN (SELECT id FROM taskwheel_leases) UNION ALL SELECT 1, id FROM taskwheel_leases
    WHERE expires_at <= UTC_TIMESTAMP(6) UNION ALL SELECT 3, CASE WHEN (SELECT MIN(expires_at)
    FROM taskwheel_tasks WHERE cancel_requested = 0) <= UTC_TIMESTAMP(6) THEN 1 END
    UNION ALL SELECT 4, MIN(task_id) FROM taskwheel_waiters UNION ALL SELECT 5, MIN(id) FROM taskwheel_reviews
    UNION ALL SELECT 6, MIN(id) FROM taskwheel_arrivals UNION ALL SELECT 7, NULLIF(COUNT(*), 0)
    FROM taskwheel_kinds WHERE has_partitions UNION ALL SELECT 2, MIN(task_id) FROM taskwheel_set_aside
    WHERE tried_at <= UTC_TIMESTAMP(6) - INTERVAL ? MICROSECOND;
SELECT id FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_cancelled)
    WHERE cancel_requested = 0 AND expires_at <= UTC_TIMESTAMP(6) AND status <> 'processing' AND id NOT IN (SELECT task_id
    FROM taskwheel_set_aside) ORDER BY expires_at LIMIT ?;
SET @taskwheel_idle = @@wait_timeout, @taskwheel_lock = @@innodb_lock_wait_timeout, @taskwheel_safe = @@sql_safe_updates;
SET wait_timeout = 10, innodb_lock_wait_timeout = 1, sql_safe_updates = 0;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
START TRANSACTION;
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks FORCE INDEX (PRIMARY) WHERE id IN (?) FOR UPDATE SKIP LOCKED;
SELECT UTC_TIMESTAMP(6) AS now;
SELECT kind, failure_hook FROM taskwheel_kinds WHERE kind IN (?) AND failure_hook IS NOT NULL;
INSERT INTO taskwheel_tasks (kind, payload, hook_for, batch) VALUES (?,?,?,?);
UPDATE taskwheel_tasks FORCE INDEX (PRIMARY)
    SET status = ?, finished_at = ?, last_error = ?, expires_at = ?, failure_cause = ?, hook = ? WHERE id IN (?);
COMMIT;
SET wait_timeout = @taskwheel_idle, innodb_lock_wait_timeout = @taskwheel_lock, sql_safe_updates = @taskwheel_safe;
SELECT serial_key FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_line) WHERE blocked > 0 AND line_key > ?
    ORDER BY line_key LIMIT 500;
SET @taskwheel_idle = @@wait_timeout, @taskwheel_lock = @@innodb_lock_wait_timeout, @taskwheel_safe = @@sql_safe_updates;
SET wait_timeout = 10, innodb_lock_wait_timeout = 1, sql_safe_updates = 0;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
START TRANSACTION;
SELECT id, serial_key, status FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_head)
    WHERE head_key IN (?) AND serial_key IS NOT NULL AND blocked = 0 AND finished_at IS NULL;
COMMIT;
SET wait_timeout = @taskwheel_idle, innodb_lock_wait_timeout = @taskwheel_lock, sql_safe_updates = @taskwheel_safe;

-- Enqueue a dependent
SET @taskwheel_idle = @@wait_timeout, @taskwheel_lock = @@innodb_lock_wait_timeout, @taskwheel_safe = @@sql_safe_updates;
SET wait_timeout = 10, innodb_lock_wait_timeout = 1, sql_safe_updates = 0;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
START TRANSACTION;
SELECT id, kind FROM taskwheel_tasks FORCE INDEX (PRIMARY) WHERE id IN (?);
SELECT UTC_TIMESTAMP(6) AS now;
INSERT INTO taskwheel_tasks (kind, payload, run_at, parked_at, workflow, batch) VALUES (?,?,?,?,?,?);
INSERT INTO taskwheel_dependencies (task_id, target_id) VALUES (?,?);
INSERT INTO taskwheel_reviews (task_id, of_dependents, postponed) VALUES (?,?,?);
COMMIT;
SET wait_timeout = @taskwheel_idle, innodb_lock_wait_timeout = @taskwheel_lock, sql_safe_updates = @taskwheel_safe;

-- Read a task's steps
SELECT task_id, name, step_kind, started_at, finished_at, step_value FROM taskwheel_steps WHERE task_id = ?;

-- Save a step
SET @taskwheel_idle = @@wait_timeout, @taskwheel_lock = @@innodb_lock_wait_timeout, @taskwheel_safe = @@sql_safe_updates;
SET wait_timeout = 10, innodb_lock_wait_timeout = 1, sql_safe_updates = 0;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
START TRANSACTION;
UPDATE taskwheel_tasks FORCE INDEX (PRIMARY) SET has_steps = TRUE, attempts = 0, recoveries = 0
    WHERE id = ? AND token = ? AND status = 'processing';
INSERT IGNORE INTO taskwheel_steps (task_id, name, step_kind, started_at, finished_at, step_value)
    VALUES (?, ?, ?, UTC_TIMESTAMP(6) - INTERVAL ? MICROSECOND, UTC_TIMESTAMP(6), ?);
COMMIT;
SET wait_timeout = @taskwheel_idle, innodb_lock_wait_timeout = @taskwheel_lock, sql_safe_updates = @taskwheel_safe;

-- Spawn children
SET @taskwheel_idle = @@wait_timeout, @taskwheel_lock = @@innodb_lock_wait_timeout, @taskwheel_safe = @@sql_safe_updates;
SET wait_timeout = 10, innodb_lock_wait_timeout = 1, sql_safe_updates = 0;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
START TRANSACTION;
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks FORCE INDEX (PRIMARY) WHERE id IN (?) FOR UPDATE;
SELECT task_id, name, step_kind, started_at, finished_at, step_value FROM taskwheel_steps
    WHERE task_id = ? AND name = ?;
SELECT UTC_TIMESTAMP(6) AS now;
INSERT INTO taskwheel_tasks (kind, payload, run_at, parent_id, batch) VALUES (?,?,?,?,?);
INSERT INTO taskwheel_steps (task_id, name, step_kind, started_at, finished_at, step_value)
    VALUES (?,?,?,?,?,?)
    ON DUPLICATE KEY UPDATE finished_at = VALUES(finished_at), step_value = VALUES(step_value);
UPDATE taskwheel_tasks FORCE INDEX (PRIMARY) SET workflow = ? WHERE id IN (?);
COMMIT;
SET wait_timeout = @taskwheel_idle, innodb_lock_wait_timeout = @taskwheel_lock, sql_safe_updates = @taskwheel_safe;

-- Count children
ROLLBACK;
(SELECT ? AS lookup, kind, status, COUNT(*) AS tasks FROM taskwheel_tasks FORCE INDEX (PRIMARY)
    WHERE id BETWEEN ? AND ? + ? AND CASE WHEN parent_id = ? THEN 1 ELSE 0 END = 1 GROUP BY kind, status);

-- List children
ROLLBACK;
SELECT task_id, name, step_kind, started_at, finished_at, CASE WHEN step_kind = 'children' THEN step_value END AS step_value
    FROM taskwheel_steps WHERE task_id IN (?) AND step_kind IN ('signal', 'children');
SELECT id FROM taskwheel_tasks FORCE INDEX (PRIMARY)
    WHERE id BETWEEN ? AND ? AND CASE WHEN id BETWEEN ? AND ? THEN 1 ELSE 0 END = 1 AND CASE WHEN parent_id = ? THEN 1 ELSE 0 END = 1
    ORDER BY id + 0 DESC LIMIT ?;
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, SUBSTR(payload, 1, 204) AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks FORCE INDEX (PRIMARY) WHERE id IN (?);

-- List dependents
ROLLBACK;
SELECT id FROM taskwheel_tasks FORCE INDEX (PRIMARY) WHERE id IN (SELECT task_id FROM taskwheel_dependencies
    WHERE target_id = ?) AND CASE WHEN id BETWEEN ? AND ? THEN 1 ELSE 0 END = 1 AND CASE WHEN id IN (SELECT task_id
    FROM taskwheel_dependencies WHERE target_id = ?) THEN 1 ELSE 0 END = 1 ORDER BY id + 0 DESC LIMIT ?;
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, SUBSTR(payload, 1, 204) AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks FORCE INDEX (PRIMARY) WHERE id IN (?);

-- Send a signal
SET @taskwheel_idle = @@wait_timeout, @taskwheel_lock = @@innodb_lock_wait_timeout, @taskwheel_safe = @@sql_safe_updates;
SET wait_timeout = 10, innodb_lock_wait_timeout = 1, sql_safe_updates = 0;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
START TRANSACTION;
SELECT id, kind, status, (SELECT COUNT(*) FROM taskwheel_steps WHERE task_id = ?) AS steps
    FROM taskwheel_tasks FORCE INDEX (PRIMARY) WHERE id IN (?);
INSERT IGNORE INTO taskwheel_steps (task_id, name, step_kind, started_at, finished_at, step_value)
    VALUES (?, ?, ?, UTC_TIMESTAMP(6) - INTERVAL ? MICROSECOND, UTC_TIMESTAMP(6), ?);
INSERT INTO taskwheel_reviews (task_id, of_dependents, postponed) VALUES (?,?,?);
COMMIT;
SET wait_timeout = @taskwheel_idle, innodb_lock_wait_timeout = @taskwheel_lock, sql_safe_updates = @taskwheel_safe;

-- Park a task
SET @taskwheel_idle = @@wait_timeout, @taskwheel_lock = @@innodb_lock_wait_timeout, @taskwheel_safe = @@sql_safe_updates;
SET wait_timeout = 10, innodb_lock_wait_timeout = 1, sql_safe_updates = 0;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
START TRANSACTION;
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks FORCE INDEX (PRIMARY) WHERE id IN (?) AND status = 'processing' FOR UPDATE SKIP LOCKED;
SELECT UTC_TIMESTAMP(6) AS now;
UPDATE taskwheel_tasks FORCE INDEX (PRIMARY)
    SET run_at = ?, status = ?, lease = ?, parked_at = ?, workflow = ? WHERE id IN (?);
INSERT INTO taskwheel_reviews (task_id, of_dependents, postponed) VALUES (?,?,?);
COMMIT;
SET wait_timeout = @taskwheel_idle, innodb_lock_wait_timeout = @taskwheel_lock, sql_safe_updates = @taskwheel_safe;

-- Claim, and review a parent and a dependent
(SELECT ? AS lookup, claim_rank AS number, run_at, NULL AS kind
    FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_status)
    WHERE status = 'pending' AND blocked = 0 AND kind = ? AND claim_rank >= ? AND recoveries < ?
    ORDER BY claim_rank, run_at LIMIT ?) UNION ALL SELECT -1, (SELECT COUNT(*) FROM taskwheel_leases
    WHERE id = ? AND expires_at > UTC_TIMESTAMP(6)), UTC_TIMESTAMP(6), NULL UNION ALL SELECT -2, (SELECT MIN(id)
    FROM taskwheel_nudges), NULL, NULL UNION ALL SELECT -7, (SELECT MIN(id) FROM taskwheel_reviews), NULL, NULL
    UNION ALL SELECT -4, (SELECT MIN(task_id) FROM taskwheel_set_aside), NULL, NULL
    UNION ALL SELECT -6, MAX(COALESCE(usable_from, version)), NULL, NULL FROM taskwheel_migrations
    UNION ALL SELECT -3, CASE WHEN paused THEN 1 ELSE 0 END + CASE WHEN has_partitions THEN 2 ELSE 0 END + CASE WHEN concurrency IS NOT NULL OR rate_count IS NOT NULL THEN 4 ELSE 0 END, NULL, kind
    FROM taskwheel_kinds WHERE paused OR has_partitions OR concurrency IS NOT NULL OR rate_count IS NOT NULL
    UNION ALL SELECT -8, (SELECT id FROM taskwheel_arrivals FORCE INDEX (taskwheel_arrivals_kind)
    WHERE kind IN ( ? ) LIMIT 1), NULL, NULL UNION ALL SELECT -5, (SELECT id
    FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_status)
    WHERE status = 'pending' AND blocked > 1 AND kind IN ( ? ) LIMIT 1), NULL, NULL;
SET @taskwheel_idle = @@wait_timeout, @taskwheel_lock = @@innodb_lock_wait_timeout, @taskwheel_safe = @@sql_safe_updates;
SET wait_timeout = 10, innodb_lock_wait_timeout = 1, sql_safe_updates = 0;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
START TRANSACTION;
SELECT id, task_id, of_dependents, postponed FROM taskwheel_reviews ORDER BY id LIMIT ? FOR UPDATE SKIP LOCKED;
/*M! SET STATEMENT in_predicate_conversion_threshold = 0 FOR */ DELETE doomed
    FROM taskwheel_reviews doomed FORCE INDEX (PRIMARY) WHERE LENGTH(task_id) >= 0 AND id IN (…);
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks FORCE INDEX (PRIMARY) WHERE id IN (…) FOR UPDATE SKIP LOCKED;
SELECT UTC_TIMESTAMP(6) AS now;
SELECT task_id, name, step_kind, started_at, finished_at, CASE WHEN step_kind = 'children' THEN step_value END AS step_value
    FROM taskwheel_steps WHERE task_id IN (?) AND step_kind IN ('signal', 'children');
SELECT id, status, finished_at, has_dependents FROM taskwheel_tasks FORCE INDEX (PRIMARY) WHERE id IN (?);
INSERT IGNORE INTO taskwheel_waiters (task_id) VALUES (?),(?);
UPDATE taskwheel_tasks FORCE INDEX (PRIMARY) SET has_dependents = ? WHERE id IN (?);
COMMIT;
SET wait_timeout = @taskwheel_idle, innodb_lock_wait_timeout = @taskwheel_lock, sql_safe_updates = @taskwheel_safe;
(SELECT ? AS lookup, claim_rank AS number, run_at, NULL AS kind
    FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_status)
    WHERE status = 'pending' AND blocked = 0 AND kind = ? AND claim_rank >= ? AND recoveries < ?
    ORDER BY claim_rank, run_at LIMIT ?) UNION ALL SELECT -1, (SELECT COUNT(*) FROM taskwheel_leases
    WHERE id = ? AND expires_at > UTC_TIMESTAMP(6)), UTC_TIMESTAMP(6), NULL UNION ALL SELECT -2, (SELECT MIN(id)
    FROM taskwheel_nudges), NULL, NULL UNION ALL SELECT -7, (SELECT MIN(id) FROM taskwheel_reviews), NULL, NULL
    UNION ALL SELECT -4, (SELECT MIN(task_id) FROM taskwheel_set_aside), NULL, NULL
    UNION ALL SELECT -6, MAX(COALESCE(usable_from, version)), NULL, NULL FROM taskwheel_migrations
    UNION ALL SELECT -3, CASE WHEN paused THEN 1 ELSE 0 END + CASE WHEN has_partitions THEN 2 ELSE 0 END + CASE WHEN concurrency IS NOT NULL OR rate_count IS NOT NULL THEN 4 ELSE 0 END, NULL, kind
    FROM taskwheel_kinds WHERE paused OR has_partitions OR concurrency IS NOT NULL OR rate_count IS NOT NULL
    UNION ALL SELECT -8, (SELECT id FROM taskwheel_arrivals FORCE INDEX (taskwheel_arrivals_kind)
    WHERE kind IN ( ? ) LIMIT 1), NULL, NULL UNION ALL SELECT -5, (SELECT id
    FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_status)
    WHERE status = 'pending' AND blocked > 1 AND kind IN ( ? ) LIMIT 1), NULL, NULL;

-- Recover, and review the waiters
SELECT MAX(version) AS version, MAX(COALESCE(usable_from, version)) AS usable_from FROM taskwheel_migrations;
SELECT 0 AS finding, lease AS id FROM (SELECT DISTINCT COALESCE(lease, 0) AS lease
    FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_status) WHERE status = 'processing') in_use
    WHERE lease NOT IN (SELECT id FROM taskwheel_leases) UNION ALL SELECT 1, id FROM taskwheel_leases
    WHERE expires_at <= UTC_TIMESTAMP(6) UNION ALL SELECT 3, CASE WHEN (SELECT MIN(expires_at)
    FROM taskwheel_tasks WHERE cancel_requested = 0) <= UTC_TIMESTAMP(6) THEN 1 END
    UNION ALL SELECT 4, MIN(task_id) FROM taskwheel_waiters UNION ALL SELECT 5, MIN(id) FROM taskwheel_reviews
    UNION ALL SELECT 6, MIN(id) FROM taskwheel_arrivals UNION ALL SELECT 7, NULLIF(COUNT(*), 0)
    FROM taskwheel_kinds WHERE has_partitions UNION ALL SELECT 2, MIN(task_id) FROM taskwheel_set_aside
    WHERE tried_at <= UTC_TIMESTAMP(6) - INTERVAL ? MICROSECOND;
SELECT task_id AS id FROM taskwheel_waiters WHERE task_id > ? ORDER BY task_id LIMIT 100;
SET @taskwheel_idle = @@wait_timeout, @taskwheel_lock = @@innodb_lock_wait_timeout, @taskwheel_safe = @@sql_safe_updates;
SET wait_timeout = 10, innodb_lock_wait_timeout = 1, sql_safe_updates = 0;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
START TRANSACTION;
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks FORCE INDEX (PRIMARY) WHERE id IN (…) FOR UPDATE SKIP LOCKED;
SELECT UTC_TIMESTAMP(6) AS now;
SELECT task_id, name, step_kind, started_at, finished_at, CASE WHEN step_kind = 'children' THEN step_value END AS step_value
    FROM taskwheel_steps WHERE task_id IN (?) AND step_kind IN ('signal', 'children');
SELECT id, status, finished_at, has_dependents FROM taskwheel_tasks FORCE INDEX (PRIMARY) WHERE id IN (?);
INSERT IGNORE INTO taskwheel_waiters (task_id) VALUES (?),(?);
COMMIT;
SET wait_timeout = @taskwheel_idle, innodb_lock_wait_timeout = @taskwheel_lock, sql_safe_updates = @taskwheel_safe;
SELECT serial_key FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_line) WHERE blocked > 0 AND line_key > ?
    ORDER BY line_key LIMIT 500;
SET @taskwheel_idle = @@wait_timeout, @taskwheel_lock = @@innodb_lock_wait_timeout, @taskwheel_safe = @@sql_safe_updates;
SET wait_timeout = 10, innodb_lock_wait_timeout = 1, sql_safe_updates = 0;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
START TRANSACTION;
SELECT id, serial_key, status FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_head)
    WHERE head_key IN (?) AND serial_key IS NOT NULL AND blocked = 0 AND finished_at IS NULL;
COMMIT;
SET wait_timeout = @taskwheel_idle, innodb_lock_wait_timeout = @taskwheel_lock, sql_safe_updates = @taskwheel_safe;

-- Claim, and cancel a child and a dependent
(SELECT ? AS lookup, claim_rank AS number, run_at, NULL AS kind
    FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_status)
    WHERE status = 'pending' AND blocked = 0 AND kind = ? AND claim_rank >= ? AND recoveries < ?
    ORDER BY claim_rank, run_at LIMIT ?) UNION ALL SELECT -1, (SELECT COUNT(*) FROM taskwheel_leases
    WHERE id = ? AND expires_at > UTC_TIMESTAMP(6)), UTC_TIMESTAMP(6), NULL UNION ALL SELECT -2, (SELECT MIN(id)
    FROM taskwheel_nudges), NULL, NULL UNION ALL SELECT -7, (SELECT MIN(id) FROM taskwheel_reviews), NULL, NULL
    UNION ALL SELECT -4, (SELECT MIN(task_id) FROM taskwheel_set_aside), NULL, NULL
    UNION ALL SELECT -6, MAX(COALESCE(usable_from, version)), NULL, NULL FROM taskwheel_migrations
    UNION ALL SELECT -3, CASE WHEN paused THEN 1 ELSE 0 END + CASE WHEN has_partitions THEN 2 ELSE 0 END + CASE WHEN concurrency IS NOT NULL OR rate_count IS NOT NULL THEN 4 ELSE 0 END, NULL, kind
    FROM taskwheel_kinds WHERE paused OR has_partitions OR concurrency IS NOT NULL OR rate_count IS NOT NULL
    UNION ALL SELECT -8, (SELECT id FROM taskwheel_arrivals FORCE INDEX (taskwheel_arrivals_kind)
    WHERE kind IN ( ? ) LIMIT 1), NULL, NULL UNION ALL SELECT -5, (SELECT id
    FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_status)
    WHERE status = 'pending' AND blocked > 1 AND kind IN ( ? ) LIMIT 1), NULL, NULL;
SET @taskwheel_idle = @@wait_timeout, @taskwheel_lock = @@innodb_lock_wait_timeout, @taskwheel_safe = @@sql_safe_updates;
SET wait_timeout = 10, innodb_lock_wait_timeout = 1, sql_safe_updates = 0;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
START TRANSACTION;
SELECT id, task_id, of_dependents, postponed FROM taskwheel_reviews ORDER BY id LIMIT ? FOR UPDATE SKIP LOCKED;
/*M! SET STATEMENT in_predicate_conversion_threshold = 0 FOR */ DELETE doomed
    FROM taskwheel_reviews doomed FORCE INDEX (PRIMARY) WHERE LENGTH(task_id) >= 0 AND id IN (?);
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks FORCE INDEX (PRIMARY) WHERE id IN (?) FOR UPDATE SKIP LOCKED;
SELECT UTC_TIMESTAMP(6) AS now;
SELECT task_id, name, step_kind, started_at, finished_at, CASE WHEN step_kind = 'children' THEN step_value END AS step_value
    FROM taskwheel_steps WHERE task_id IN (?) AND step_kind IN ('signal', 'children');
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks FORCE INDEX (PRIMARY) WHERE id IN (?) FOR UPDATE SKIP LOCKED;
INSERT INTO taskwheel_steps (task_id, name, step_kind, started_at, finished_at, step_value)
    VALUES (?,?,?,?,?,?)
    ON DUPLICATE KEY UPDATE finished_at = VALUES(finished_at), step_value = VALUES(step_value);
DELETE FROM taskwheel_waiters WHERE task_id IN (?);
UPDATE taskwheel_tasks FORCE INDEX (PRIMARY)
    SET run_at = CASE WHEN id IN (…) THEN ? ELSE ? END, status = ?, finished_at = ?, cancel_requested = ?, parked_at = ?
    WHERE id IN (…);
INSERT INTO taskwheel_reviews (task_id, of_dependents, postponed) VALUES (?,?,?),(?,?,?);
COMMIT;
SET wait_timeout = @taskwheel_idle, innodb_lock_wait_timeout = @taskwheel_lock, sql_safe_updates = @taskwheel_safe;
SET @taskwheel_idle = @@wait_timeout, @taskwheel_lock = @@innodb_lock_wait_timeout, @taskwheel_safe = @@sql_safe_updates;
SET wait_timeout = 10, innodb_lock_wait_timeout = 1, sql_safe_updates = 0;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
START TRANSACTION;
SELECT id, task_id, of_dependents, postponed FROM taskwheel_reviews ORDER BY id LIMIT ? FOR UPDATE SKIP LOCKED;
/*M! SET STATEMENT in_predicate_conversion_threshold = 0 FOR */ DELETE doomed
    FROM taskwheel_reviews doomed FORCE INDEX (PRIMARY) WHERE LENGTH(task_id) >= 0 AND id IN (…);
INSERT INTO taskwheel_reviews (task_id, of_dependents, postponed) SELECT task_id, FALSE, 0
    FROM taskwheel_dependencies WHERE target_id IN (?);
SELECT id, task_id, of_dependents, postponed FROM taskwheel_reviews ORDER BY id LIMIT ? FOR UPDATE SKIP LOCKED;
/*M! SET STATEMENT in_predicate_conversion_threshold = 0 FOR */ DELETE doomed
    FROM taskwheel_reviews doomed FORCE INDEX (PRIMARY) WHERE LENGTH(task_id) >= 0 AND id IN (?);
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks FORCE INDEX (PRIMARY) WHERE id IN (…) FOR UPDATE SKIP LOCKED;
SELECT UTC_TIMESTAMP(6) AS now;
SELECT task_id, name, step_kind, started_at, finished_at, CASE WHEN step_kind = 'children' THEN step_value END AS step_value
    FROM taskwheel_steps WHERE task_id IN (?) AND step_kind IN ('signal', 'children');
DELETE FROM taskwheel_waiters WHERE task_id IN (…);
UPDATE taskwheel_tasks FORCE INDEX (PRIMARY)
    SET run_at = ?, status = ?, finished_at = ?, last_error = ?, parked_at = ? WHERE id IN (?);
COMMIT;
SET wait_timeout = @taskwheel_idle, innodb_lock_wait_timeout = @taskwheel_lock, sql_safe_updates = @taskwheel_safe;
(SELECT ? AS lookup, claim_rank AS number, run_at, NULL AS kind
    FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_status)
    WHERE status = 'pending' AND blocked = 0 AND kind = ? AND claim_rank >= ? AND recoveries < ?
    ORDER BY claim_rank, run_at LIMIT ?) UNION ALL SELECT -1, (SELECT COUNT(*) FROM taskwheel_leases
    WHERE id = ? AND expires_at > UTC_TIMESTAMP(6)), UTC_TIMESTAMP(6), NULL UNION ALL SELECT -2, (SELECT MIN(id)
    FROM taskwheel_nudges), NULL, NULL UNION ALL SELECT -7, (SELECT MIN(id) FROM taskwheel_reviews), NULL, NULL
    UNION ALL SELECT -4, (SELECT MIN(task_id) FROM taskwheel_set_aside), NULL, NULL
    UNION ALL SELECT -6, MAX(COALESCE(usable_from, version)), NULL, NULL FROM taskwheel_migrations
    UNION ALL SELECT -3, CASE WHEN paused THEN 1 ELSE 0 END + CASE WHEN has_partitions THEN 2 ELSE 0 END + CASE WHEN concurrency IS NOT NULL OR rate_count IS NOT NULL THEN 4 ELSE 0 END, NULL, kind
    FROM taskwheel_kinds WHERE paused OR has_partitions OR concurrency IS NOT NULL OR rate_count IS NOT NULL
    UNION ALL SELECT -8, (SELECT id FROM taskwheel_arrivals FORCE INDEX (taskwheel_arrivals_kind)
    WHERE kind IN ( ? ) LIMIT 1), NULL, NULL UNION ALL SELECT -5, (SELECT id
    FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_status)
    WHERE status = 'pending' AND blocked > 1 AND kind IN ( ? ) LIMIT 1), NULL, NULL;

-- Read outputs
ROLLBACK;
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, output
    FROM taskwheel_tasks FORCE INDEX (PRIMARY) WHERE id IN (?);

-- Limit each partition
SET @taskwheel_idle = @@wait_timeout, @taskwheel_lock = @@innodb_lock_wait_timeout, @taskwheel_safe = @@sql_safe_updates;
SET wait_timeout = 10, innodb_lock_wait_timeout = 1, sql_safe_updates = 0;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
START TRANSACTION;
INSERT INTO taskwheel_kinds (kind) VALUES (?) ON DUPLICATE KEY UPDATE kind = VALUES(kind);
SELECT kind, paused, concurrency, rate_count, rate_period_micros, paced_until, partition_concurrency, partition_rate_count, partition_rate_period_micros, limits_set, declared_limits, failure_hook
    FROM taskwheel_kinds WHERE kind = ?;
UPDATE taskwheel_kinds
    SET paused = ?, limits_set = ?, concurrency = ?, rate_count = ?, rate_period_micros = ?, partition_concurrency = ?, partition_rate_count = ?, partition_rate_period_micros = ?, declared_limits = ?
    WHERE kind = ?;
INSERT INTO taskwheel_kinds (kind, has_partitions) VALUES (?, TRUE)
    ON DUPLICATE KEY UPDATE has_partitions = VALUES(has_partitions);
INSERT INTO taskwheel_partitions (kind, partition_key) VALUES (?,?)
    ON DUPLICATE KEY UPDATE kind = VALUES(kind);
UPDATE taskwheel_partitions FORCE INDEX (taskwheel_partitions_held)
    SET next_turn = UTC_TIMESTAMP(6), is_held = FALSE WHERE kind = ? AND is_held > FALSE;
COMMIT;
SET wait_timeout = @taskwheel_idle, innodb_lock_wait_timeout = @taskwheel_lock, sql_safe_updates = @taskwheel_safe;

-- Pause a partition
SET @taskwheel_idle = @@wait_timeout, @taskwheel_lock = @@innodb_lock_wait_timeout, @taskwheel_safe = @@sql_safe_updates;
SET wait_timeout = 10, innodb_lock_wait_timeout = 1, sql_safe_updates = 0;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
START TRANSACTION;
INSERT INTO taskwheel_kinds (kind, has_partitions) VALUES (?, TRUE)
    ON DUPLICATE KEY UPDATE has_partitions = VALUES(has_partitions);
INSERT INTO taskwheel_partitions (kind, partition_key) VALUES (?,?)
    ON DUPLICATE KEY UPDATE kind = VALUES(kind); -- 2 times
SELECT partition_key, paused, has_limits, concurrency, rate_count, rate_period_micros, paced_until, next_turn, is_held, UTC_TIMESTAMP(6) AS now
    FROM taskwheel_partitions FORCE INDEX (PRIMARY) WHERE kind = ? AND partition_key IN (?)
    ORDER BY partition_key FOR UPDATE;
INSERT INTO taskwheel_partitions (kind, partition_key, paused, has_limits, concurrency, rate_count, rate_period_micros, paced_until, next_turn, is_held)
    VALUES (?,?,?,?,?,?,?,?,?,?)
    ON DUPLICATE KEY UPDATE paused = VALUES(paused), has_limits = VALUES(has_limits), concurrency = VALUES(concurrency), rate_count = VALUES(rate_count), rate_period_micros = VALUES(rate_period_micros), paced_until = VALUES(paced_until), next_turn = VALUES(next_turn), is_held = VALUES(is_held);
COMMIT;
SET wait_timeout = @taskwheel_idle, innodb_lock_wait_timeout = @taskwheel_lock, sql_safe_updates = @taskwheel_safe;

-- Enqueue with a partition
SET @taskwheel_idle = @@wait_timeout, @taskwheel_lock = @@innodb_lock_wait_timeout, @taskwheel_safe = @@sql_safe_updates;
SET wait_timeout = 10, innodb_lock_wait_timeout = 1, sql_safe_updates = 0;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
START TRANSACTION;
SELECT UTC_TIMESTAMP(6) AS now;
INSERT INTO taskwheel_tasks (kind, payload, run_at, partition_key, queue_state, queue_rank, queue_run_at, batch)
    VALUES (?,?,?,?,?,?,?,?),(?,?,?,?,?,?,?,?),(?,?,?,?,?,?,?,?);
SELECT id, kind, task_key FROM taskwheel_tasks FORCE INDEX (PRIMARY) WHERE id >= ? AND batch = ?
    ORDER BY id LIMIT ?;
INSERT INTO taskwheel_arrivals (kind, partition_key, due_at) VALUES (?,?,?);
COMMIT;
SET wait_timeout = @taskwheel_idle, innodb_lock_wait_timeout = @taskwheel_lock, sql_safe_updates = @taskwheel_safe;

-- Reschedule a task with a partition
SET @taskwheel_idle = @@wait_timeout, @taskwheel_lock = @@innodb_lock_wait_timeout, @taskwheel_safe = @@sql_safe_updates;
SET wait_timeout = 10, innodb_lock_wait_timeout = 1, sql_safe_updates = 0;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
START TRANSACTION;
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks FORCE INDEX (PRIMARY) WHERE id IN (?) FOR UPDATE SKIP LOCKED;
SELECT UTC_TIMESTAMP(6) AS now;
DELETE FROM taskwheel_set_aside WHERE task_id IN (?);
UPDATE taskwheel_tasks FORCE INDEX (PRIMARY) SET run_at = ?, queue_state = ?, queue_rank = ?, queue_run_at = ?
    WHERE id IN (?);
INSERT INTO taskwheel_arrivals (kind, partition_key, due_at) VALUES (?,?,?);
COMMIT;
SET wait_timeout = @taskwheel_idle, innodb_lock_wait_timeout = @taskwheel_lock, sql_safe_updates = @taskwheel_safe;

-- List the busiest partitions
ROLLBACK;
SELECT UTC_TIMESTAMP(6) AS now;
SELECT partition_key, COUNT( CASE WHEN blocked = 0 AND queue_run_at <= ? THEN queue_run_at END ) AS due, MIN( CASE WHEN blocked = 0 AND queue_run_at <= ? THEN queue_run_at END ) AS oldest, COUNT(queue_run_at) AS pending, COUNT(CASE WHEN queue_state = 2 THEN 1 END) AS processing
    FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_live)
    WHERE live_schedule IS NULL AND queue_state IN (0, 1, 2) AND kind = ? AND partition_key <> '' AND finished_at IS NULL
    GROUP BY partition_key ORDER BY due DESC, processing DESC, pending DESC, partition_key LIMIT ?;
SELECT partition_key, COUNT(due_at) AS due, MIN(due_at) AS oldest, COUNT(*) AS pending
    FROM ( SELECT CASE WHEN blocked = 0 AND run_at <= ? THEN run_at END AS due_at, partition_key
    FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_status)
    WHERE status = 'pending' AND blocked = 0 AND run_at < ? AND kind = ? LIMIT 10000) page
    WHERE partition_key <> '' GROUP BY partition_key;
SELECT partition_key, COUNT(due_at) AS due, MIN(due_at) AS oldest, COUNT(*) AS pending
    FROM ( SELECT CASE WHEN blocked = 0 AND run_at <= ? THEN run_at END AS due_at, partition_key
    FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_status)
    WHERE status = 'pending' AND blocked > 0 AND run_at < ? AND kind = ? LIMIT 10000) page
    WHERE partition_key <> '' GROUP BY partition_key;
SELECT partition_key, paused, has_limits, concurrency, rate_count, rate_period_micros, paced_until, next_turn, is_held
    FROM taskwheel_partitions WHERE kind = ? AND (paused OR has_limits) ORDER BY partition_key LIMIT ?;

-- Claim by turns
(SELECT ? AS lookup, claim_rank AS number, run_at, NULL AS kind
    FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_status)
    WHERE status = 'pending' AND blocked = 0 AND kind = ? AND claim_rank >= ? AND recoveries < ?
    ORDER BY claim_rank, run_at LIMIT ?) UNION ALL SELECT -1, (SELECT COUNT(*) FROM taskwheel_leases
    WHERE id = ? AND expires_at > UTC_TIMESTAMP(6)), UTC_TIMESTAMP(6), NULL UNION ALL SELECT -2, (SELECT MIN(id)
    FROM taskwheel_nudges), NULL, NULL UNION ALL SELECT -7, (SELECT MIN(id) FROM taskwheel_reviews), NULL, NULL
    UNION ALL SELECT -4, (SELECT MIN(task_id) FROM taskwheel_set_aside), NULL, NULL
    UNION ALL SELECT -6, MAX(COALESCE(usable_from, version)), NULL, NULL FROM taskwheel_migrations
    UNION ALL SELECT -3, CASE WHEN paused THEN 1 ELSE 0 END + CASE WHEN has_partitions THEN 2 ELSE 0 END + CASE WHEN concurrency IS NOT NULL OR rate_count IS NOT NULL THEN 4 ELSE 0 END, NULL, kind
    FROM taskwheel_kinds WHERE paused OR has_partitions OR concurrency IS NOT NULL OR rate_count IS NOT NULL
    UNION ALL SELECT -8, (SELECT id FROM taskwheel_arrivals FORCE INDEX (taskwheel_arrivals_kind)
    WHERE kind IN ( ? ) LIMIT 1), NULL, NULL UNION ALL SELECT -5, (SELECT id
    FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_status)
    WHERE status = 'pending' AND blocked > 1 AND kind IN ( ? ) LIMIT 1), NULL, NULL;
SET @taskwheel_idle = @@wait_timeout, @taskwheel_lock = @@innodb_lock_wait_timeout, @taskwheel_safe = @@sql_safe_updates;
SET wait_timeout = 10, innodb_lock_wait_timeout = 1, sql_safe_updates = 0;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
START TRANSACTION;
(SELECT id, kind, partition_key, due_at FROM taskwheel_arrivals FORCE INDEX (taskwheel_arrivals_kind)
    WHERE kind = ? ORDER BY id ASC LIMIT ? FOR UPDATE SKIP LOCKED);
/*M! SET STATEMENT in_predicate_conversion_threshold = 0 FOR */ DELETE doomed
    FROM taskwheel_arrivals doomed FORCE INDEX (PRIMARY) WHERE LENGTH(kind) >= 0 AND id IN (…);
SELECT kind, paused, concurrency, rate_count, rate_period_micros, paced_until, partition_concurrency, partition_rate_count, partition_rate_period_micros
    FROM taskwheel_kinds WHERE kind IN (?) ORDER BY kind FOR UPDATE;
INSERT INTO taskwheel_partitions (kind, partition_key) VALUES (?,?)
    ON DUPLICATE KEY UPDATE kind = VALUES(kind);
SELECT partition_key, paused, has_limits, concurrency, rate_count, rate_period_micros, paced_until, next_turn, is_held, UTC_TIMESTAMP(6) AS now
    FROM taskwheel_partitions FORCE INDEX (PRIMARY) WHERE kind = ? AND partition_key IN (?)
    ORDER BY partition_key FOR UPDATE;
INSERT INTO taskwheel_partitions (kind, partition_key, paused, has_limits, concurrency, rate_count, rate_period_micros, paced_until, next_turn, is_held)
    VALUES (?,?,?,?,?,?,?,?,?,?)
    ON DUPLICATE KEY UPDATE paused = VALUES(paused), has_limits = VALUES(has_limits), concurrency = VALUES(concurrency), rate_count = VALUES(rate_count), rate_period_micros = VALUES(rate_period_micros), paced_until = VALUES(paced_until), next_turn = VALUES(next_turn), is_held = VALUES(is_held);
COMMIT;
SET wait_timeout = @taskwheel_idle, innodb_lock_wait_timeout = @taskwheel_lock, sql_safe_updates = @taskwheel_safe;
(SELECT ? AS lookup, claim_rank AS number, run_at, NULL AS kind
    FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_status)
    WHERE status = 'pending' AND blocked = 0 AND kind = ? AND claim_rank >= ? AND recoveries < ?
    ORDER BY claim_rank, run_at LIMIT ?) UNION ALL SELECT -1, (SELECT COUNT(*) FROM taskwheel_leases
    WHERE id = ? AND expires_at > UTC_TIMESTAMP(6)), UTC_TIMESTAMP(6), NULL UNION ALL SELECT -2, (SELECT MIN(id)
    FROM taskwheel_nudges), NULL, NULL UNION ALL SELECT -7, (SELECT MIN(id) FROM taskwheel_reviews), NULL, NULL
    UNION ALL SELECT -4, (SELECT MIN(task_id) FROM taskwheel_set_aside), NULL, NULL
    UNION ALL SELECT -6, MAX(COALESCE(usable_from, version)), NULL, NULL FROM taskwheel_migrations
    UNION ALL SELECT -3, CASE WHEN paused THEN 1 ELSE 0 END + CASE WHEN has_partitions THEN 2 ELSE 0 END + CASE WHEN concurrency IS NOT NULL OR rate_count IS NOT NULL THEN 4 ELSE 0 END, NULL, kind
    FROM taskwheel_kinds WHERE paused OR has_partitions OR concurrency IS NOT NULL OR rate_count IS NOT NULL
    UNION ALL SELECT -8, (SELECT id FROM taskwheel_arrivals FORCE INDEX (taskwheel_arrivals_kind)
    WHERE kind IN ( ? ) LIMIT 1), NULL, NULL UNION ALL SELECT -5, (SELECT id
    FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_status)
    WHERE status = 'pending' AND blocked > 1 AND kind IN ( ? ) LIMIT 1), NULL, NULL;
SELECT kind, paused, concurrency, rate_count, rate_period_micros, paced_until, partition_concurrency, partition_rate_count, partition_rate_period_micros, UTC_TIMESTAMP(6) AS now, (SELECT next_turn
    FROM taskwheel_partitions FORCE INDEX (taskwheel_partitions_turn)
    WHERE kind = kinds.kind AND next_turn IS NOT NULL AND partition_key <> ''
    ORDER BY next_turn LIMIT 1) AS next_turn, (SELECT is_held
    FROM taskwheel_partitions FORCE INDEX (taskwheel_partitions_held)
    WHERE kind = kinds.kind AND is_held > FALSE AND partition_key <> '' ORDER BY is_held LIMIT 1) AS is_any_held
    FROM taskwheel_kinds kinds WHERE kind IN (?);
SET @taskwheel_idle = @@wait_timeout, @taskwheel_lock = @@innodb_lock_wait_timeout, @taskwheel_safe = @@sql_safe_updates;
SET wait_timeout = 10, innodb_lock_wait_timeout = 1, sql_safe_updates = 0;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
START TRANSACTION;
SELECT kind, paused, concurrency, rate_count, rate_period_micros, paced_until, partition_concurrency, partition_rate_count, partition_rate_period_micros
    FROM taskwheel_kinds WHERE kind IN (?) ORDER BY kind FOR UPDATE;
SELECT partition_key, paused, has_limits, concurrency, rate_count, rate_period_micros, paced_until, next_turn, is_held, UTC_TIMESTAMP(6) AS now
    FROM taskwheel_partitions FORCE INDEX (taskwheel_partitions_turn)
    WHERE kind = ? AND next_turn <= UTC_TIMESTAMP(6) + INTERVAL ? MICROSECOND
    ORDER BY next_turn LIMIT ? FOR UPDATE SKIP LOCKED;
SELECT partition_key, paused, has_limits, concurrency, rate_count, rate_period_micros, paced_until, next_turn, is_held, UTC_TIMESTAMP(6) AS now
    FROM taskwheel_partitions FORCE INDEX (PRIMARY)
    WHERE kind = ? AND partition_key = '' AND (next_turn IS NULL OR next_turn > UTC_TIMESTAMP(6) + INTERVAL ? MICROSECOND) FOR UPDATE SKIP LOCKED;
(SELECT ? AS lookup, COUNT(*) AS running FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_live)
    WHERE live_schedule IS NULL AND queue_state = 2 AND kind = ? AND partition_key = ? AND blocked = 0 AND status = 'processing');
SELECT COUNT(*) AS running FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_status)
    WHERE status = 'processing' AND kind = ? AND COALESCE(partition_key, '') = '';
(SELECT ? AS lookup, id, queue_run_at FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_live)
    WHERE live_schedule IS NULL AND queue_state = 1 AND kind = ? AND partition_key = ? AND blocked = 0 AND status = 'pending' AND queue_rank = 0
    ORDER BY queue_run_at LIMIT ? );
(SELECT ? AS lookup, id, queue_run_at FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_live)
    WHERE live_schedule IS NULL AND queue_state = 1 AND kind = ? AND partition_key = ? AND blocked = 0 AND status = 'pending' AND queue_rank = 0 AND queue_run_at <= ?
    ORDER BY queue_run_at LIMIT ? FOR UPDATE SKIP LOCKED);
UPDATE taskwheel_tasks FORCE INDEX (PRIMARY) SET queue_state = 0, queue_rank = 0 - priority WHERE id IN (?);
(SELECT ? AS lookup, id, queue_run_at FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_live)
    WHERE live_schedule IS NULL AND queue_state = 1 AND kind = ? AND partition_key = ? AND blocked = 0 AND status = 'pending' AND queue_rank = 0
    ORDER BY queue_run_at LIMIT ? );
(SELECT ? AS lookup, id, queue_rank, queue_run_at AS run_at, partition_key, expires_at, bytes AS bytes, CASE WHEN bytes <= ? THEN payload END AS payload, CASE WHEN bytes <= ? THEN checkpoint END AS checkpoint, created_at, task_key, attempts, max_attempts, recoveries, serial_key, metadata, schedule_name, scheduled_for, workflow, parent_id IS NOT NULL OR has_dependents IS TRUE AS is_awaited
    FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_live)
    WHERE live_schedule IS NULL AND queue_state = 0 AND kind = ? AND partition_key = ? AND blocked = 0 AND status = 'pending' AND recoveries < ? AND (expires_at IS NULL OR expires_at > UTC_TIMESTAMP(6))
    ORDER BY queue_rank, queue_run_at, id LIMIT ? FOR UPDATE SKIP LOCKED);
UPDATE taskwheel_tasks FORCE INDEX (PRIMARY)
    SET status = 'processing', token = ?, lease = ?, consumer = ?, started_at = UTC_TIMESTAMP(6), completing_session = NULL, run_at = queue_run_at, queue_run_at = NULL, queue_state = 2
    WHERE id IN (…);
(SELECT ? AS lookup, queue_run_at FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_live)
    WHERE live_schedule IS NULL AND queue_state = 0 AND kind = ? AND partition_key = ? AND blocked = 0 AND status = 'pending'
    ORDER BY queue_rank, queue_run_at LIMIT ?);
(SELECT ? AS lookup, id, run_at, partition_key, expires_at, bytes AS bytes, CASE WHEN bytes <= ? THEN payload END AS payload, CASE WHEN bytes <= ? THEN checkpoint END AS checkpoint, created_at, task_key, attempts, max_attempts, recoveries, serial_key, metadata, schedule_name, scheduled_for, workflow, parent_id IS NOT NULL OR has_dependents IS TRUE AS is_awaited
    FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_status)
    WHERE status = 'pending' AND blocked = 0 AND kind = ? AND claim_rank = ? AND run_at <= ? AND recoveries < ? AND (expires_at IS NULL OR expires_at > UTC_TIMESTAMP(6))
    ORDER BY run_at, id LIMIT ? FOR UPDATE SKIP LOCKED);
UPDATE taskwheel_tasks FORCE INDEX (PRIMARY)
    SET status = 'processing', token = ?, lease = ?, consumer = ?, started_at = UTC_TIMESTAMP(6), completing_session = NULL
    WHERE id IN (?);
INSERT INTO taskwheel_partitions (kind, partition_key, paused, has_limits, concurrency, rate_count, rate_period_micros, paced_until, next_turn, is_held)
    VALUES (?,?,?,?,?,?,?,?,?,?)
    ON DUPLICATE KEY UPDATE paused = VALUES(paused), has_limits = VALUES(has_limits), concurrency = VALUES(concurrency), rate_count = VALUES(rate_count), rate_period_micros = VALUES(rate_period_micros), paced_until = VALUES(paced_until), next_turn = VALUES(next_turn), is_held = VALUES(is_held);
/*M! SET STATEMENT in_predicate_conversion_threshold = 0 FOR */ DELETE doomed
    FROM taskwheel_partitions doomed FORCE INDEX (PRIMARY)
    WHERE LENGTH(paused) >= 0 AND kind = ? AND partition_key IN (?);
SELECT partition_key, paused, has_limits, concurrency, rate_count, rate_period_micros, paced_until, next_turn, is_held, UTC_TIMESTAMP(6) AS now
    FROM taskwheel_partitions FORCE INDEX (taskwheel_partitions_turn)
    WHERE kind = ? AND next_turn <= UTC_TIMESTAMP(6) + INTERVAL ? MICROSECOND AND partition_key <> ''
    ORDER BY next_turn LIMIT ? FOR UPDATE SKIP LOCKED;
SELECT kind, paused, concurrency, rate_count, rate_period_micros, paced_until, partition_concurrency, partition_rate_count, partition_rate_period_micros, UTC_TIMESTAMP(6) AS now, (SELECT next_turn
    FROM taskwheel_partitions FORCE INDEX (taskwheel_partitions_turn)
    WHERE kind = kinds.kind AND next_turn IS NOT NULL AND partition_key <> ''
    ORDER BY next_turn LIMIT 1) AS next_turn, (SELECT is_held
    FROM taskwheel_partitions FORCE INDEX (taskwheel_partitions_held)
    WHERE kind = kinds.kind AND is_held > FALSE AND partition_key <> '' ORDER BY is_held LIMIT 1) AS is_any_held
    FROM taskwheel_kinds kinds WHERE kind IN (?);
COMMIT;
SET wait_timeout = @taskwheel_idle, innodb_lock_wait_timeout = @taskwheel_lock, sql_safe_updates = @taskwheel_safe;

-- Settle a task with a partition
SET @taskwheel_idle = @@wait_timeout, @taskwheel_lock = @@innodb_lock_wait_timeout, @taskwheel_safe = @@sql_safe_updates;
SET wait_timeout = 10, innodb_lock_wait_timeout = 1, sql_safe_updates = 0;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
START TRANSACTION;
UPDATE taskwheel_tasks FORCE INDEX (PRIMARY)
    SET lease = NULL, status = 'succeeded', finished_at = UTC_TIMESTAMP(6), cancel_requested = FALSE, expires_at = NULL, queue_state = NULL, attempts = CASE WHEN attempts < 2147483647 THEN attempts + 1 ELSE attempts END, output = ?
    WHERE id = ? AND token = ? AND status = 'processing' AND serial_key IS NULL AND partition_key IS NULL AND parent_id IS NULL AND has_dependents IS NOT TRUE;
UPDATE taskwheel_tasks FORCE INDEX (PRIMARY)
    SET lease = NULL, status = 'succeeded', finished_at = UTC_TIMESTAMP(6), cancel_requested = FALSE, expires_at = NULL, queue_state = NULL, attempts = CASE WHEN attempts < 2147483647 THEN attempts + 1 ELSE attempts END, output = ?
    WHERE id = ? AND token = ? AND status = 'processing';
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks FORCE INDEX (PRIMARY)
    WHERE id IN (?) AND NOT (serial_key IS NULL AND partition_key IS NULL AND parent_id IS NULL AND has_dependents IS NOT TRUE);
INSERT INTO taskwheel_arrivals (kind, partition_key, due_at) VALUES (?,?,?);
COMMIT;
SET wait_timeout = @taskwheel_idle, innodb_lock_wait_timeout = @taskwheel_lock, sql_safe_updates = @taskwheel_safe;

-- Chart a crowded kind
ROLLBACK;
SELECT UTC_TIMESTAMP(6) AS now;
SELECT 1 FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_status)
    WHERE status = 'pending' AND blocked = 0 AND kind = ? LIMIT 1 OFFSET ?;
SELECT 1 FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_status)
    WHERE status = 'pending' AND blocked > 0 AND kind = ? LIMIT 1 OFFSET ?;
SELECT status, TIMESTAMPDIFF(SECOND, '1970-01-01', CASE WHEN COALESCE(queue_run_at, run_at) > ? OR created_at > ? THEN NULL WHEN COALESCE(queue_run_at, run_at) < ? AND created_at < ? THEN ? WHEN COALESCE(queue_run_at, run_at) > created_at THEN COALESCE(queue_run_at, run_at) ELSE created_at END ) DIV 3600 AS due_step, TIMESTAMPDIFF(SECOND, '1970-01-01', finished_at ) DIV 3600 AS finished_step, COUNT(*) AS tasks
    FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_status)
    WHERE status = 'pending' AND blocked > 0 AND kind = ? GROUP BY 1, 2, 3;
SELECT 1 FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_status)
    WHERE status = 'processing' AND kind = ? LIMIT 1 OFFSET ?;
SELECT status, TIMESTAMPDIFF(SECOND, '1970-01-01', CASE WHEN COALESCE(queue_run_at, run_at) > ? OR created_at > ? THEN NULL WHEN COALESCE(queue_run_at, run_at) < ? AND created_at < ? THEN ? WHEN COALESCE(queue_run_at, run_at) > created_at THEN COALESCE(queue_run_at, run_at) ELSE created_at END ) DIV 3600 AS due_step, TIMESTAMPDIFF(SECOND, '1970-01-01', finished_at ) DIV 3600 AS finished_step, COUNT(*) AS tasks
    FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_status) WHERE status = 'processing' AND kind = ?
    GROUP BY 1, 2, 3;
SELECT 1 FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_finished)
    WHERE kind IN (?) AND final_status IN (?,?,?) AND keyed IN (0, 1) AND finished_at >= ? AND finished_at <= ? LIMIT 1 OFFSET ?;
SELECT status, TIMESTAMPDIFF(SECOND, '1970-01-01', CASE WHEN COALESCE(queue_run_at, run_at) > ? OR created_at > ? THEN NULL WHEN COALESCE(queue_run_at, run_at) < ? AND created_at < ? THEN ? WHEN COALESCE(queue_run_at, run_at) > created_at THEN COALESCE(queue_run_at, run_at) ELSE created_at END ) DIV 3600 AS due_step, TIMESTAMPDIFF(SECOND, '1970-01-01', finished_at ) DIV 3600 AS finished_step, COUNT(*) AS tasks
    FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_finished)
    WHERE kind IN (?) AND final_status IN (?,?,?) AND keyed IN (0, 1) AND finished_at >= ? AND finished_at <= ?
    GROUP BY 1, 2, 3;
SELECT (SELECT id FROM taskwheel_tasks FORCE INDEX (PRIMARY) WHERE id BETWEEN ? AND ?
    ORDER BY id ASC LIMIT 1) AS low , (SELECT id FROM taskwheel_tasks FORCE INDEX (PRIMARY)
    WHERE id BETWEEN ? AND ? ORDER BY id DESC LIMIT 1) AS high;
SELECT status, TIMESTAMPDIFF(SECOND, '1970-01-01', CASE WHEN COALESCE(queue_run_at, run_at) > ? OR created_at > ? THEN NULL WHEN COALESCE(queue_run_at, run_at) < ? AND created_at < ? THEN ? WHEN COALESCE(queue_run_at, run_at) > created_at THEN COALESCE(queue_run_at, run_at) ELSE created_at END ) DIV 3600 AS due_step, TIMESTAMPDIFF(SECOND, '1970-01-01', finished_at ) DIV 3600 AS finished_step, COUNT(*) AS tasks
    FROM taskwheel_tasks FORCE INDEX (PRIMARY)
    WHERE id IN (…) AND CASE WHEN status = 'pending' AND blocked = 0 AND kind = ? THEN 1 ELSE 0 END = 1
    GROUP BY 1, 2, 3; -- 3 times

-- List a rare kind
ROLLBACK;
SELECT (SELECT id FROM taskwheel_tasks FORCE INDEX (PRIMARY) WHERE id BETWEEN ? AND ?
    ORDER BY id ASC LIMIT 1) AS low , (SELECT id FROM taskwheel_tasks FORCE INDEX (PRIMARY)
    WHERE id BETWEEN ? AND ? ORDER BY id DESC LIMIT 1) AS high;
SELECT id FROM taskwheel_tasks FORCE INDEX (PRIMARY)
    WHERE id BETWEEN ? AND ? AND CASE WHEN kind = ? THEN 1 ELSE 0 END = 1 ORDER BY id DESC LIMIT ?;
SELECT 1 FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_finished)
    WHERE kind IN (?) AND final_status IN (?,?,?) AND keyed IN (0, 1) AND finished_at >= ? LIMIT 1 OFFSET ?;
SELECT 1 FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_status)
    WHERE status = 'pending' AND blocked = 0 AND kind = ? LIMIT 1 OFFSET ?;
SELECT 1 FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_status)
    WHERE status = 'pending' AND blocked > 0 AND kind = ? LIMIT 1 OFFSET ?;
SELECT 1 FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_status)
    WHERE status = 'processing' AND kind = ? LIMIT 1 OFFSET ?;
SELECT id FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_finished)
    WHERE kind IN (?) AND final_status IN (?,?,?) AND keyed IN (0, 1) AND finished_at >= ? AND CASE WHEN id BETWEEN ? AND ? THEN 1 ELSE 0 END = 1
    ORDER BY id + 0 DESC LIMIT ?;
SELECT id FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_status)
    WHERE status = 'pending' AND blocked = 0 AND kind = ? AND CASE WHEN id BETWEEN ? AND ? THEN 1 ELSE 0 END = 1
    ORDER BY id + 0 DESC LIMIT ?;
SELECT id FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_status)
    WHERE status = 'pending' AND blocked > 0 AND kind = ? AND CASE WHEN id BETWEEN ? AND ? THEN 1 ELSE 0 END = 1
    ORDER BY id + 0 DESC LIMIT ?;
SELECT id FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_status)
    WHERE status = 'processing' AND kind = ? AND CASE WHEN id BETWEEN ? AND ? THEN 1 ELSE 0 END = 1
    ORDER BY id + 0 DESC LIMIT ?;
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, SUBSTR(payload, 1, 204) AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks FORCE INDEX (PRIMARY) WHERE id IN (…);

-- List a schedule's pending tasks
ROLLBACK;
SELECT (SELECT id FROM taskwheel_tasks FORCE INDEX (PRIMARY) WHERE id BETWEEN ? AND ?
    ORDER BY id ASC LIMIT 1) AS low , (SELECT id FROM taskwheel_tasks FORCE INDEX (PRIMARY)
    WHERE id BETWEEN ? AND ? ORDER BY id DESC LIMIT 1) AS high;
SELECT id FROM taskwheel_tasks FORCE INDEX (PRIMARY)
    WHERE id BETWEEN ? AND ? AND CASE WHEN status IN (?) THEN 1 ELSE 0 END = 1 AND CASE WHEN schedule_name = ? THEN 1 ELSE 0 END = 1
    ORDER BY id DESC LIMIT ?;
SELECT 1 FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_schedule) WHERE schedule_name = ? LIMIT 1 OFFSET ?;
SELECT id FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_schedule)
    WHERE schedule_name = ? AND CASE WHEN id BETWEEN ? AND ? THEN 1 ELSE 0 END = 1 AND CASE WHEN status IN (?) THEN 1 ELSE 0 END = 1
    ORDER BY id + 0 DESC LIMIT ?;
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, SUBSTR(payload, 1, 204) AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks FORCE INDEX (PRIMARY) WHERE id IN (?);

-- List tasks by time
ROLLBACK;
SELECT (SELECT id FROM taskwheel_tasks FORCE INDEX (PRIMARY) WHERE id BETWEEN ? AND ?
    ORDER BY id ASC LIMIT 1) AS low , (SELECT id FROM taskwheel_tasks FORCE INDEX (PRIMARY)
    WHERE id BETWEEN ? AND ? ORDER BY id DESC LIMIT 1) AS high;
SELECT id FROM taskwheel_tasks FORCE INDEX (PRIMARY)
    WHERE id BETWEEN ? AND ? AND CASE WHEN created_at >= ? THEN 1 ELSE 0 END = 1 AND CASE WHEN created_at < ? THEN 1 ELSE 0 END = 1
    ORDER BY id DESC LIMIT ?;
SELECT COALESCE((SELECT MIN(stored_at) FROM taskwheel_imports
    WHERE last_id >= task.id AND first_id <= task.id), task.created_at) AS stored_at FROM ( SELECT id, created_at
    FROM taskwheel_tasks FORCE INDEX (PRIMARY) WHERE id >= ? ORDER BY id LIMIT 1) task; -- 24 times
SELECT MIN(first_id) AS low, MAX(last_id) AS high FROM taskwheel_imports WHERE latest >= ? AND earliest < ?;
SELECT (SELECT id FROM taskwheel_tasks FORCE INDEX (PRIMARY) WHERE id BETWEEN ? AND ?
    ORDER BY id ASC LIMIT 1) AS low , (SELECT id FROM taskwheel_tasks FORCE INDEX (PRIMARY)
    WHERE id BETWEEN ? AND ? ORDER BY id DESC LIMIT 1) AS high;
SELECT id FROM taskwheel_tasks FORCE INDEX (PRIMARY)
    WHERE id BETWEEN ? AND ? AND CASE WHEN created_at >= ? THEN 1 ELSE 0 END = 1 AND CASE WHEN created_at < ? THEN 1 ELSE 0 END = 1
    ORDER BY id DESC LIMIT ?;

-- List tasks by time of finish
ROLLBACK;
SELECT (SELECT id FROM taskwheel_tasks FORCE INDEX (PRIMARY) WHERE id BETWEEN ? AND ?
    ORDER BY id ASC LIMIT 1) AS low , (SELECT id FROM taskwheel_tasks FORCE INDEX (PRIMARY)
    WHERE id BETWEEN ? AND ? ORDER BY id DESC LIMIT 1) AS high;
SELECT id FROM taskwheel_tasks FORCE INDEX (PRIMARY)
    WHERE id BETWEEN ? AND ? AND CASE WHEN finished_at >= ? THEN 1 ELSE 0 END = 1 AND CASE WHEN finished_at < ? THEN 1 ELSE 0 END = 1
    ORDER BY id DESC LIMIT ?;
SELECT kind FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_finished) WHERE TRUE ORDER BY kind LIMIT 1;
SELECT kind FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_finished) WHERE TRUE AND kind > ?
    ORDER BY kind LIMIT 1; -- 26 times
SELECT 1 FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_finished)
    WHERE kind IN (?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?) AND final_status IN (?,?,?) AND keyed IN (0, 1) AND finished_at >= ? AND finished_at < ? LIMIT 1 OFFSET ?;
SELECT id FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_finished)
    WHERE kind IN (?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?) AND final_status IN (?,?,?) AND keyed IN (0, 1) AND finished_at >= ? AND finished_at < ? AND CASE WHEN id BETWEEN ? AND ? THEN 1 ELSE 0 END = 1 AND CASE WHEN finished_at >= ? THEN 1 ELSE 0 END = 1 AND CASE WHEN finished_at < ? THEN 1 ELSE 0 END = 1
    ORDER BY id + 0 DESC LIMIT ?;

-- List the tasks that wait to retry
ROLLBACK;
SELECT (SELECT id FROM taskwheel_tasks FORCE INDEX (PRIMARY) WHERE id BETWEEN ? AND ?
    ORDER BY id ASC LIMIT 1) AS low , (SELECT id FROM taskwheel_tasks FORCE INDEX (PRIMARY)
    WHERE id BETWEEN ? AND ? ORDER BY id DESC LIMIT 1) AS high;
SELECT id FROM taskwheel_tasks FORCE INDEX (PRIMARY)
    WHERE id BETWEEN ? AND ? AND CASE WHEN status IN (?) THEN 1 ELSE 0 END = 1 AND CASE WHEN status <> 'pending' OR blocked = 0 AND COALESCE(queue_run_at, run_at) > UTC_TIMESTAMP(6) AND parked_at IS NULL AND attempts > 0 THEN 1 ELSE 0 END = 1
    ORDER BY id DESC LIMIT ?;
SELECT 1 FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_status)
    WHERE status = 'pending' AND blocked = 0 AND run_at > UTC_TIMESTAMP(6) LIMIT 1 OFFSET ?;
SELECT id FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_status)
    WHERE status = 'pending' AND blocked = 0 AND run_at > UTC_TIMESTAMP(6) AND CASE WHEN id BETWEEN ? AND ? THEN 1 ELSE 0 END = 1 AND CASE WHEN status <> 'pending' OR blocked = 0 AND COALESCE(queue_run_at, run_at) > UTC_TIMESTAMP(6) AND parked_at IS NULL AND attempts > 0 THEN 1 ELSE 0 END = 1
    ORDER BY id + 0 DESC LIMIT ?;
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, SUBSTR(payload, 1, 204) AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks FORCE INDEX (PRIMARY) WHERE id IN (?);

-- List tasks by error
ROLLBACK;
SELECT (SELECT id FROM taskwheel_tasks FORCE INDEX (PRIMARY) WHERE id BETWEEN ? AND ?
    ORDER BY id ASC LIMIT 1) AS low , (SELECT id FROM taskwheel_tasks FORCE INDEX (PRIMARY)
    WHERE id BETWEEN ? AND ? ORDER BY id DESC LIMIT 1) AS high;
SELECT id FROM taskwheel_tasks FORCE INDEX (PRIMARY)
    WHERE id BETWEEN ? AND ? AND CASE WHEN last_error IS NOT NULL THEN 1 ELSE 0 END = 1 ORDER BY id DESC LIMIT ?;
SELECT (SELECT id FROM taskwheel_tasks FORCE INDEX (PRIMARY) WHERE id BETWEEN ? AND ?
    ORDER BY id ASC LIMIT 1) AS low , (SELECT id FROM taskwheel_tasks FORCE INDEX (PRIMARY)
    WHERE id BETWEEN ? AND ? ORDER BY id DESC LIMIT 1) AS high;
SELECT id FROM taskwheel_tasks FORCE INDEX (PRIMARY)
    WHERE id BETWEEN ? AND ? AND CASE WHEN last_error IS NOT NULL THEN 1 ELSE 0 END = 1 ORDER BY id DESC LIMIT ?;
SELECT id, last_error FROM taskwheel_tasks FORCE INDEX (PRIMARY) WHERE id IN (…);
SELECT (SELECT id FROM taskwheel_tasks FORCE INDEX (PRIMARY) WHERE id BETWEEN ? AND ?
    ORDER BY id ASC LIMIT 1) AS low , (SELECT id FROM taskwheel_tasks FORCE INDEX (PRIMARY)
    WHERE id BETWEEN ? AND ? ORDER BY id DESC LIMIT 1) AS high;
SELECT id FROM taskwheel_tasks FORCE INDEX (PRIMARY)
    WHERE id BETWEEN ? AND ? AND CASE WHEN last_error IS NOT NULL THEN 1 ELSE 0 END = 1 ORDER BY id DESC LIMIT ?;
SELECT id, last_error FROM taskwheel_tasks FORCE INDEX (PRIMARY) WHERE id IN (…);

-- Import tasks
SELECT MAX(version) AS version, MAX(COALESCE(usable_from, version)) AS usable_from FROM taskwheel_migrations;
SELECT UTC_TIMESTAMP(6) AS now;
SET @taskwheel_idle = @@wait_timeout, @taskwheel_lock = @@innodb_lock_wait_timeout, @taskwheel_safe = @@sql_safe_updates;
SET wait_timeout = 10, innodb_lock_wait_timeout = 1, sql_safe_updates = 0;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
START TRANSACTION;
SELECT UTC_TIMESTAMP(6) AS now;
INSERT INTO taskwheel_tasks (kind, payload, task_key, run_at, status, created_at, finished_at, attempts, last_error, batch)
    VALUES (?,?,?,?,?,?,?,?,?,?),(?,?,?,?,?,?,?,?,?,?) ON DUPLICATE KEY UPDATE batch = batch;
SELECT id, kind, task_key FROM taskwheel_tasks FORCE INDEX (PRIMARY) WHERE id >= ? AND batch = ?
    ORDER BY id LIMIT ?;
INSERT INTO taskwheel_imports (first_id, last_id, earliest, latest, stored_at) VALUES (?, ?, ?, ?, ?);
COMMIT;
SET wait_timeout = @taskwheel_idle, innodb_lock_wait_timeout = @taskwheel_lock, sql_safe_updates = @taskwheel_safe;

-- Empty payloads
SELECT MAX(version) AS version, MAX(COALESCE(usable_from, version)) AS usable_from FROM taskwheel_migrations;
SELECT name FROM taskwheel_cursors WHERE terms LIKE ? OR earlier_terms LIKE ?;
(SELECT id, schedule_name, finished_at FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_schedule)
    WHERE schedule_name BETWEEN ? AND ? ORDER BY schedule_name DESC, id DESC LIMIT 1);
SELECT UTC_TIMESTAMP(6) AS now, UTC_TIMESTAMP(6) - INTERVAL ? MICROSECOND AS cutoff, (SELECT COUNT(*)
    FROM taskwheel_imports) AS imports, (SELECT done_before FROM taskwheel_emptied
    WHERE kind = ? AND keyed = ? AND imports = (SELECT COUNT(*) FROM taskwheel_imports)) AS done_before;
SELECT finished_at FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_finished)
    WHERE kind = ? AND final_status = 'succeeded' AND keyed = ? AND finished_at >= ? AND finished_at <= ?
    ORDER BY finished_at LIMIT 1 OFFSET 2000;
SELECT id FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_finished)
    WHERE kind = ? AND final_status = 'succeeded' AND keyed = ? AND finished_at >= ? AND finished_at <= ? AND CASE WHEN payload <> 'null' THEN 1 ELSE 0 END = 1 LIMIT ?;
INSERT INTO taskwheel_emptied (kind, keyed, done_before, imports) VALUES (?, ?, ?, ?)
    ON DUPLICATE KEY UPDATE done_before = VALUES(done_before), imports = VALUES(imports);
SELECT UTC_TIMESTAMP(6) AS now, UTC_TIMESTAMP(6) - INTERVAL ? MICROSECOND AS cutoff, (SELECT COUNT(*)
    FROM taskwheel_imports) AS imports, (SELECT done_before FROM taskwheel_emptied
    WHERE kind = ? AND keyed = ? AND imports = (SELECT COUNT(*) FROM taskwheel_imports)) AS done_before;
SELECT finished_at FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_finished)
    WHERE kind = ? AND final_status = 'succeeded' AND keyed = ? AND finished_at >= ? AND finished_at <= ?
    ORDER BY finished_at LIMIT 1 OFFSET 2000;
SELECT id FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_finished)
    WHERE kind = ? AND final_status = 'succeeded' AND keyed = ? AND finished_at >= ? AND finished_at <= ? AND CASE WHEN payload <> 'null' THEN 1 ELSE 0 END = 1 LIMIT ?;
SET @taskwheel_idle = @@wait_timeout, @taskwheel_lock = @@innodb_lock_wait_timeout, @taskwheel_safe = @@sql_safe_updates;
SET wait_timeout = 10, innodb_lock_wait_timeout = 1, sql_safe_updates = 0;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
START TRANSACTION;
UPDATE taskwheel_tasks FORCE INDEX (PRIMARY) SET payload = 'null' WHERE id IN (?);
COMMIT;
SET wait_timeout = @taskwheel_idle, innodb_lock_wait_timeout = @taskwheel_lock, sql_safe_updates = @taskwheel_safe;
INSERT INTO taskwheel_emptied (kind, keyed, done_before, imports) VALUES (?, ?, ?, ?)
    ON DUPLICATE KEY UPDATE done_before = VALUES(done_before), imports = VALUES(imports);

-- Renew a lease
UPDATE taskwheel_leases
    SET renewed_at = UTC_TIMESTAMP(6), expires_at = UTC_TIMESTAMP(6) + INTERVAL ? MICROSECOND
    WHERE id = ? AND expires_at > UTC_TIMESTAMP(6);
SELECT id FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_cancelled)
    WHERE cancel_requested = 1 AND lease = ? AND status = 'processing';

-- Close a lease
DELETE FROM taskwheel_leases WHERE id = ?;
