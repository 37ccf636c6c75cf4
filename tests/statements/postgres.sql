-- What each operation sends, in order. The test `statements` writes and checks this file.
-- Only the line breaks differ from what is sent, and `…` stands for numbers that vary.

-- Migrate an empty database
SELECT current_setting('server_encoding') || ' ' || current_setting('server_version') AS server;
SELECT COUNT(*) AS found FROM pg_class WHERE relname = 'taskwheel_migrations' AND pg_table_is_visible(oid);
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SELECT COALESCE(pg_try_advisory_xact_lock(hashtext('taskwheel ' || current_schema())), TRUE)::INT::BIGINT AS locked;
SELECT 1;
SELECT current_setting('server_encoding') || ' ' || current_setting('server_version') AS server;
SELECT COUNT(*) AS found FROM pg_class WHERE relname = 'taskwheel_migrations' AND pg_table_is_visible(oid);
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
/* A part of what `taskwheel migrate --print` shows. */
COMMIT;
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SET LOCAL statement_timeout = 0;
SET LOCAL lock_timeout = '3s';
LOCK taskwheel_tasks IN SHARE UPDATE EXCLUSIVE MODE;
SET LOCAL lock_timeout = '250ms';
/* A part of what `taskwheel migrate --print` shows. */
COMMIT;
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SET LOCAL statement_timeout = 0;
SET LOCAL lock_timeout = '3s';
LOCK taskwheel_tasks IN SHARE UPDATE EXCLUSIVE MODE;
SET LOCAL lock_timeout = '250ms';
/* A part of what `taskwheel migrate --print` shows. */
COMMIT;
SELECT (SELECT indisvalid::INT::BIGINT FROM pg_index
    WHERE indexrelid = to_regclass($1)) AS valid, (SELECT 1::BIGINT
    FROM taskwheel_tasks LIMIT 1 OFFSET 10000) AS large;
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SET LOCAL statement_timeout = 0;
SET LOCAL lock_timeout = '3s';
LOCK taskwheel_tasks IN SHARE UPDATE EXCLUSIVE MODE;
SET LOCAL lock_timeout = '250ms';
/* A part of what `taskwheel migrate --print` shows. */
COMMIT;
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SET LOCAL statement_timeout = 0;
SET LOCAL lock_timeout = '3s';
LOCK taskwheel_tasks IN SHARE UPDATE EXCLUSIVE MODE;
SET LOCAL lock_timeout = '250ms';
/* A part of what `taskwheel migrate --print` shows. */
COMMIT;
SELECT (SELECT indisvalid::INT::BIGINT FROM pg_index
    WHERE indexrelid = to_regclass($1)) AS valid, (SELECT 1::BIGINT
    FROM taskwheel_tasks LIMIT 1 OFFSET 10000) AS large;
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SET LOCAL statement_timeout = 0;
SET LOCAL lock_timeout = '3s';
LOCK taskwheel_tasks IN SHARE UPDATE EXCLUSIVE MODE;
SET LOCAL lock_timeout = '250ms';
/* A part of what `taskwheel migrate --print` shows. */
COMMIT;
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SET LOCAL statement_timeout = 0;
SET LOCAL lock_timeout = '3s';
LOCK taskwheel_tasks IN SHARE UPDATE EXCLUSIVE MODE;
SET LOCAL lock_timeout = '250ms';
/* A part of what `taskwheel migrate --print` shows. */
COMMIT;
SELECT (SELECT indisvalid::INT::BIGINT FROM pg_index
    WHERE indexrelid = to_regclass($1)) AS valid, (SELECT 1::BIGINT
    FROM taskwheel_nudges LIMIT 1 OFFSET 10000) AS large;
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SET LOCAL statement_timeout = 0;
SET LOCAL lock_timeout = '3s';
LOCK taskwheel_tasks IN SHARE UPDATE EXCLUSIVE MODE;
SET LOCAL lock_timeout = '250ms';
/* A part of what `taskwheel migrate --print` shows. */
COMMIT;
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SET LOCAL statement_timeout = 0;
SET LOCAL lock_timeout = '3s';
LOCK taskwheel_tasks IN SHARE UPDATE EXCLUSIVE MODE;
SET LOCAL lock_timeout = '250ms';
/* A part of what `taskwheel migrate --print` shows. */
COMMIT;
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SET LOCAL statement_timeout = 0;
SET LOCAL lock_timeout = '3s';
LOCK taskwheel_tasks IN SHARE UPDATE EXCLUSIVE MODE;
SET LOCAL lock_timeout = '250ms';
DROP TRIGGER IF EXISTS taskwheel_join_line ON taskwheel_tasks;
CREATE TRIGGER taskwheel_join_line BEFORE INSERT ON taskwheel_tasks FOR EACH ROW WHEN (NEW.serial_key IS NOT NULL AND NEW.blocked = 0 AND NEW.status = 'pending') EXECUTE FUNCTION taskwheel_join_line();
COMMIT;
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SET LOCAL statement_timeout = 0;
SET LOCAL lock_timeout = '3s';
LOCK taskwheel_tasks IN SHARE UPDATE EXCLUSIVE MODE;
SET LOCAL lock_timeout = '250ms';
/* A part of what `taskwheel migrate --print` shows. */
COMMIT;
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SET LOCAL statement_timeout = 0;
SET LOCAL lock_timeout = '3s';
LOCK taskwheel_tasks IN SHARE UPDATE EXCLUSIVE MODE;
SET LOCAL lock_timeout = '250ms';
/* A part of what `taskwheel migrate --print` shows. */
COMMIT;
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SET LOCAL statement_timeout = 0;
SET LOCAL lock_timeout = '3s';
LOCK taskwheel_tasks IN SHARE UPDATE EXCLUSIVE MODE;
SET LOCAL lock_timeout = '250ms';
/* A part of what `taskwheel migrate --print` shows. */
COMMIT;
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SET LOCAL statement_timeout = 0;
SET LOCAL lock_timeout = '3s';
LOCK taskwheel_tasks IN SHARE UPDATE EXCLUSIVE MODE;
SET LOCAL lock_timeout = '250ms';
/* A part of what `taskwheel migrate --print` shows. */
COMMIT;
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SET LOCAL statement_timeout = 0;
SET LOCAL lock_timeout = '3s';
LOCK taskwheel_tasks IN SHARE UPDATE EXCLUSIVE MODE;
SET LOCAL lock_timeout = '250ms';
/* A part of what `taskwheel migrate --print` shows. */
COMMIT;
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SET LOCAL statement_timeout = 0;
SET LOCAL lock_timeout = '3s';
LOCK taskwheel_tasks IN SHARE UPDATE EXCLUSIVE MODE;
SET LOCAL lock_timeout = '250ms';
/* A part of what `taskwheel migrate --print` shows. */
COMMIT;
SELECT (SELECT indisvalid::INT::BIGINT FROM pg_index
    WHERE indexrelid = to_regclass($1)) AS valid, (SELECT 1::BIGINT
    FROM taskwheel_keys LIMIT 1 OFFSET 10000) AS large;
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SET LOCAL statement_timeout = 0;
SET LOCAL lock_timeout = '3s';
LOCK taskwheel_tasks IN SHARE UPDATE EXCLUSIVE MODE;
SET LOCAL lock_timeout = '250ms';
/* A part of what `taskwheel migrate --print` shows. */
COMMIT;
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SET LOCAL statement_timeout = 0;
SET LOCAL lock_timeout = '3s';
LOCK taskwheel_tasks IN SHARE UPDATE EXCLUSIVE MODE;
SET LOCAL lock_timeout = '250ms';
/* A part of what `taskwheel migrate --print` shows. */
COMMIT;
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SET LOCAL statement_timeout = 0;
SET LOCAL lock_timeout = '3s';
LOCK taskwheel_tasks IN SHARE UPDATE EXCLUSIVE MODE;
SET LOCAL lock_timeout = '250ms';
/* A part of what `taskwheel migrate --print` shows. */
COMMIT;
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SET LOCAL statement_timeout = 0;
SET LOCAL lock_timeout = '3s';
LOCK taskwheel_tasks IN SHARE UPDATE EXCLUSIVE MODE;
SET LOCAL lock_timeout = '250ms';
/* A part of what `taskwheel migrate --print` shows. */
COMMIT;
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SET LOCAL statement_timeout = 0;
SET LOCAL lock_timeout = '3s';
LOCK taskwheel_tasks IN SHARE UPDATE EXCLUSIVE MODE;
SET LOCAL lock_timeout = '250ms';
/* A part of what `taskwheel migrate --print` shows. */
COMMIT;
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SET LOCAL statement_timeout = 0;
SET LOCAL lock_timeout = '3s';
LOCK taskwheel_tasks IN SHARE UPDATE EXCLUSIVE MODE;
SET LOCAL lock_timeout = '250ms';
/* A part of what `taskwheel migrate --print` shows. */
COMMIT;
SELECT (SELECT indisvalid::INT::BIGINT FROM pg_index
    WHERE indexrelid = to_regclass($1)) AS valid, (SELECT 1::BIGINT
    FROM taskwheel_dependencies LIMIT 1 OFFSET 10000) AS large;
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SET LOCAL statement_timeout = 0;
SET LOCAL lock_timeout = '3s';
LOCK taskwheel_tasks IN SHARE UPDATE EXCLUSIVE MODE;
SET LOCAL lock_timeout = '250ms';
/* A part of what `taskwheel migrate --print` shows. */
COMMIT;
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SET LOCAL statement_timeout = 0;
SET LOCAL lock_timeout = '3s';
LOCK taskwheel_tasks IN SHARE UPDATE EXCLUSIVE MODE;
SET LOCAL lock_timeout = '250ms';
/* A part of what `taskwheel migrate --print` shows. */
COMMIT;
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SET LOCAL statement_timeout = 0;
SET LOCAL lock_timeout = '3s';
LOCK taskwheel_tasks IN SHARE UPDATE EXCLUSIVE MODE;
SET LOCAL lock_timeout = '250ms';
/* A part of what `taskwheel migrate --print` shows. */
COMMIT;
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SET LOCAL statement_timeout = 0;
SET LOCAL lock_timeout = '3s';
LOCK taskwheel_tasks IN SHARE UPDATE EXCLUSIVE MODE;
SET LOCAL lock_timeout = '250ms';
/* A part of what `taskwheel migrate --print` shows. */
COMMIT;
SELECT (SELECT indisvalid::INT::BIGINT FROM pg_index
    WHERE indexrelid = to_regclass($1)) AS valid, (SELECT 1::BIGINT
    FROM taskwheel_partitions LIMIT 1 OFFSET 10000) AS large;
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SET LOCAL statement_timeout = 0;
SET LOCAL lock_timeout = '3s';
LOCK taskwheel_tasks IN SHARE UPDATE EXCLUSIVE MODE;
SET LOCAL lock_timeout = '250ms';
/* A part of what `taskwheel migrate --print` shows. */
COMMIT;
SELECT (SELECT indisvalid::INT::BIGINT FROM pg_index
    WHERE indexrelid = to_regclass($1)) AS valid, (SELECT 1::BIGINT
    FROM taskwheel_partitions LIMIT 1 OFFSET 10000) AS large;
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SET LOCAL statement_timeout = 0;
SET LOCAL lock_timeout = '3s';
LOCK taskwheel_tasks IN SHARE UPDATE EXCLUSIVE MODE;
SET LOCAL lock_timeout = '250ms';
/* A part of what `taskwheel migrate --print` shows. */
COMMIT;
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SET LOCAL statement_timeout = 0;
SET LOCAL lock_timeout = '3s';
LOCK taskwheel_tasks IN SHARE UPDATE EXCLUSIVE MODE;
SET LOCAL lock_timeout = '250ms';
/* A part of what `taskwheel migrate --print` shows. */
COMMIT;
SELECT (SELECT indisvalid::INT::BIGINT FROM pg_index
    WHERE indexrelid = to_regclass($1)) AS valid, (SELECT 1::BIGINT
    FROM taskwheel_arrivals LIMIT 1 OFFSET 10000) AS large;
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SET LOCAL statement_timeout = 0;
SET LOCAL lock_timeout = '3s';
LOCK taskwheel_tasks IN SHARE UPDATE EXCLUSIVE MODE;
SET LOCAL lock_timeout = '250ms';
/* A part of what `taskwheel migrate --print` shows. */
COMMIT;
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SET LOCAL statement_timeout = 0;
SET LOCAL lock_timeout = '3s';
LOCK taskwheel_tasks IN SHARE UPDATE EXCLUSIVE MODE;
SET LOCAL lock_timeout = '250ms';
/* A part of what `taskwheel migrate --print` shows. */
COMMIT;
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SET LOCAL statement_timeout = 0;
SET LOCAL lock_timeout = '3s';
LOCK taskwheel_tasks IN SHARE UPDATE EXCLUSIVE MODE;
SET LOCAL lock_timeout = '250ms';
/* A part of what `taskwheel migrate --print` shows. */
COMMIT;
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SET LOCAL statement_timeout = 0;
SET LOCAL lock_timeout = '3s';
LOCK taskwheel_tasks IN SHARE UPDATE EXCLUSIVE MODE;
SET LOCAL lock_timeout = '250ms';
INSERT INTO taskwheel_migrations (version, usable_from) VALUES (2, 1) ON CONFLICT DO NOTHING;
COMMIT;
SELECT proname::TEXT AS name FROM pg_proc WHERE proname LIKE 'taskwheel%' AND pg_function_is_visible(oid)
    UNION ALL SELECT tgname::TEXT FROM pg_trigger WHERE tgname LIKE 'taskwheel%' AND pg_table_is_visible(tgrelid)
    UNION ALL SELECT unnest(ARRAY[relname::TEXT, relname || '.' || attname])
    FROM pg_class JOIN pg_attribute ON attrelid = oid LEFT JOIN pg_index ON indexrelid = oid
    WHERE relname LIKE 'taskwheel%' AND pg_table_is_visible(oid) AND attnum > 0 AND indisvalid IS NOT FALSE;
ROLLBACK;
SELECT current_setting('server_encoding') || ' ' || current_setting('server_version') AS server;
SELECT COUNT(*) AS found FROM pg_class WHERE relname = 'taskwheel_migrations' AND pg_table_is_visible(oid);
SELECT MAX(version) AS version, MAX(COALESCE(usable_from, version)) AS usable_from FROM taskwheel_migrations;
SELECT proname::TEXT AS name FROM pg_proc WHERE proname LIKE 'taskwheel%' AND pg_function_is_visible(oid)
    UNION ALL SELECT tgname::TEXT FROM pg_trigger WHERE tgname LIKE 'taskwheel%' AND pg_table_is_visible(tgrelid)
    UNION ALL SELECT unnest(ARRAY[relname::TEXT, relname || '.' || attname])
    FROM pg_class JOIN pg_attribute ON attrelid = oid LEFT JOIN pg_index ON indexrelid = oid
    WHERE relname LIKE 'taskwheel%' AND pg_table_is_visible(oid) AND attnum > 0 AND indisvalid IS NOT FALSE;
SELECT * FROM ( SELECT proname::TEXT AS name, 'EXECUTE ON ALL FUNCTIONS' AS rights FROM pg_proc
    WHERE proname LIKE 'taskwheel%' AND pg_function_is_visible(oid) AND prorettype <> 'trigger'::REGTYPE AND NOT has_function_privilege(oid, 'EXECUTE')
    UNION ALL SELECT name, 'SELECT, INSERT, UPDATE, DELETE ON ALL TABLES' FROM unnest($1) name
    WHERE NOT has_table_privilege(to_regclass(name), 'SELECT') ) lacking
    WHERE has_table_privilege(to_regclass('taskwheel_tasks'), 'UPDATE') ORDER BY rights, name;

-- Migrate a current database
SELECT current_setting('server_encoding') || ' ' || current_setting('server_version') AS server;
SELECT COUNT(*) AS found FROM pg_class WHERE relname = 'taskwheel_migrations' AND pg_table_is_visible(oid);
SELECT MAX(version) AS version, MAX(COALESCE(usable_from, version)) AS usable_from FROM taskwheel_migrations;
SELECT proname::TEXT AS name FROM pg_proc WHERE proname LIKE 'taskwheel%' AND pg_function_is_visible(oid)
    UNION ALL SELECT tgname::TEXT FROM pg_trigger WHERE tgname LIKE 'taskwheel%' AND pg_table_is_visible(tgrelid)
    UNION ALL SELECT unnest(ARRAY[relname::TEXT, relname || '.' || attname])
    FROM pg_class JOIN pg_attribute ON attrelid = oid LEFT JOIN pg_index ON indexrelid = oid
    WHERE relname LIKE 'taskwheel%' AND pg_table_is_visible(oid) AND attnum > 0 AND indisvalid IS NOT FALSE;

-- Open a lease
INSERT INTO taskwheel_leases (id, host, consumer, kinds, schema_version, renewed_at, expires_at)
    VALUES ($1, $2, $3, $4, 2, statement_timestamp(), statement_timestamp() + $5 * INTERVAL '1 microsecond')
    ON CONFLICT (id) DO UPDATE SET renewed_at = excluded.renewed_at, expires_at = excluded.expires_at;

-- Enqueue a task
WITH added AS ( INSERT INTO taskwheel_tasks (kind, payload)
    VALUES ($1,$2) RETURNING id) SELECT string_agg(int8send(id), '') AS ids FROM added;

-- Enqueue with a key
INSERT INTO taskwheel_tasks (kind, payload, task_key) VALUES ($1,$2,$3) ON CONFLICT (kind, task_key)
    WHERE task_key IS NOT NULL DO NOTHING RETURNING id, kind, task_key;

-- Enqueue a duplicate
INSERT INTO taskwheel_tasks (kind, payload, task_key) VALUES ($1,$2,$3) ON CONFLICT (kind, task_key)
    WHERE task_key IS NOT NULL DO NOTHING RETURNING id, kind, task_key;
SELECT * FROM taskwheel_holders($1, $2) holder (id, status, task_key);

-- Enqueue with every option
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SELECT statement_timestamp() AS now;
INSERT INTO taskwheel_tasks (kind, payload, task_key, run_at, priority, max_attempts, serial_key, blocked, metadata)
    VALUES ($1,$2,$3,$4,$5,$6,$7,$8,$9) ON CONFLICT (kind, task_key)
    WHERE task_key IS NOT NULL DO NOTHING RETURNING id, kind, task_key;
INSERT INTO taskwheel_nudges (serial_key, kind, due_at) VALUES ($1,$2,$3);
COMMIT;

-- Enqueue a batch
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
WITH added AS ( INSERT INTO taskwheel_tasks (kind, payload) SELECT unnest($1), unnest($2) RETURNING id) SELECT string_agg(int8send(id), '') AS ids
    FROM added;
COMMIT;

-- Enqueue a batch with keys
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
INSERT INTO taskwheel_tasks (id, kind, payload, task_key) SELECT *
    FROM ( SELECT nextval('taskwheel_tasks_id_seq'), *
    FROM ( SELECT unnest($1), unnest($2), unnest($3) ) given (kind, payload, task_key) OFFSET 0) numbered
    ORDER BY kind COLLATE "C", task_key COLLATE "C" ON CONFLICT (kind, task_key)
    WHERE task_key IS NOT NULL DO NOTHING RETURNING id, kind, task_key;
SELECT * FROM taskwheel_holders($1, $2) holder (id, status, task_key);
COMMIT;

-- Set a kind's limits
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
INSERT INTO taskwheel_kinds (kind) VALUES ($1) ON CONFLICT (kind) DO UPDATE SET kind = excluded.kind;
SELECT kind, paused, concurrency, rate_count, rate_period_micros, paced_until, partition_concurrency, partition_rate_count, partition_rate_period_micros, limits_set, declared_limits, failure_hook
    FROM taskwheel_kinds WHERE kind = $1;
UPDATE taskwheel_kinds
    SET paused = $1, limits_set = $2, concurrency = $3, rate_count = $4, rate_period_micros = $5, partition_concurrency = $6, partition_rate_count = $7, partition_rate_period_micros = $8, declared_limits = $9
    WHERE kind = $10;
COMMIT;

-- Pause a kind
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
INSERT INTO taskwheel_kinds (kind) VALUES ($1) ON CONFLICT (kind) DO UPDATE SET kind = excluded.kind;
SELECT kind, paused, concurrency, rate_count, rate_period_micros, paced_until, partition_concurrency, partition_rate_count, partition_rate_period_micros, limits_set, declared_limits, failure_hook
    FROM taskwheel_kinds WHERE kind = $1;
UPDATE taskwheel_kinds
    SET paused = $1, limits_set = $2, concurrency = $3, rate_count = $4, rate_period_micros = $5, partition_concurrency = $6, partition_rate_count = $7, partition_rate_period_micros = $8, declared_limits = $9
    WHERE kind = $10;
COMMIT;

-- Claim tasks with serial keys
SELECT statement_timestamp() AS now;
SELECT statement_timestamp() AS now, * FROM taskwheel_claim($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, 2);
SELECT *, NULL::text AS kind FROM taskwheel_heads($1, $2, $3, $4) ready (lookup, number, run_at)
    UNION ALL SELECT -1, (SELECT COUNT(*) FROM taskwheel_leases
    WHERE id = $5 AND expires_at > statement_timestamp()), statement_timestamp(), NULL
    UNION ALL SELECT -2, (SELECT MIN(id) FROM taskwheel_nudges), NULL, NULL UNION ALL SELECT -7, (SELECT MIN(id)
    FROM taskwheel_reviews), NULL, NULL UNION ALL SELECT -4, (SELECT MIN(task_id)
    FROM taskwheel_set_aside), NULL, NULL UNION ALL SELECT -6, MAX(COALESCE(usable_from, version)), NULL, NULL
    FROM taskwheel_migrations
    UNION ALL SELECT -3, CASE WHEN paused THEN 1 ELSE 0 END + CASE WHEN has_partitions THEN 2 ELSE 0 END + CASE WHEN concurrency IS NOT NULL OR rate_count IS NOT NULL THEN 4 ELSE 0 END, NULL, kind
    FROM taskwheel_kinds WHERE paused OR has_partitions OR concurrency IS NOT NULL OR rate_count IS NOT NULL
    UNION ALL SELECT -8, (SELECT id FROM taskwheel_arrivals WHERE kind IN ( $6 ) LIMIT 1), NULL, NULL;
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SELECT id, serial_key, kind, due_at FROM taskwheel_nudges ORDER BY id LIMIT $1 FOR UPDATE SKIP LOCKED;
DELETE FROM taskwheel_nudges WHERE id = ANY($1);
SELECT id, serial_key, status FROM taskwheel_tasks
    WHERE serial_key = ANY($1) AND serial_key IS NOT NULL AND blocked = 0 AND finished_at IS NULL;
SELECT found.*
    FROM unnest($1, $2, $3) WITH ORDINALITY lookup (name, number, most, place), LATERAL ( SELECT id, serial_key, status
    FROM taskwheel_tasks WHERE blocked > 0 AND serial_key = lookup.name ORDER BY id LIMIT lookup.most ) found;
SELECT id, kind, status, partition_key FROM taskwheel_tasks
    WHERE id = ANY($1) AND blocked + 0 > 0 FOR UPDATE SKIP LOCKED;
UPDATE taskwheel_tasks SET blocked = 0 WHERE id = ANY($1);
SELECT found.*
    FROM unnest($1, $2, $3) WITH ORDINALITY lookup (name, number, most, place), LATERAL ( SELECT id, serial_key, status
    FROM taskwheel_tasks WHERE blocked > 0 AND serial_key = lookup.name ORDER BY id LIMIT lookup.most ) found;
COMMIT;
SELECT *, NULL::text AS kind FROM taskwheel_heads($1, $2, $3, $4) ready (lookup, number, run_at)
    UNION ALL SELECT -1, (SELECT COUNT(*) FROM taskwheel_leases
    WHERE id = $5 AND expires_at > statement_timestamp()), statement_timestamp(), NULL
    UNION ALL SELECT -2, (SELECT MIN(id) FROM taskwheel_nudges), NULL, NULL UNION ALL SELECT -7, (SELECT MIN(id)
    FROM taskwheel_reviews), NULL, NULL UNION ALL SELECT -4, (SELECT MIN(task_id)
    FROM taskwheel_set_aside), NULL, NULL UNION ALL SELECT -6, MAX(COALESCE(usable_from, version)), NULL, NULL
    FROM taskwheel_migrations
    UNION ALL SELECT -3, CASE WHEN paused THEN 1 ELSE 0 END + CASE WHEN has_partitions THEN 2 ELSE 0 END + CASE WHEN concurrency IS NOT NULL OR rate_count IS NOT NULL THEN 4 ELSE 0 END, NULL, kind
    FROM taskwheel_kinds WHERE paused OR has_partitions OR concurrency IS NOT NULL OR rate_count IS NOT NULL
    UNION ALL SELECT -8, (SELECT id FROM taskwheel_arrivals WHERE kind IN ( $6 ) LIMIT 1), NULL, NULL;
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SELECT found.*
    FROM unnest($1, $2, $3) WITH ORDINALITY lookup (name, number, most, place), LATERAL ( SELECT lookup.place - 1 AS lookup, id, run_at, partition_key, expires_at, (octet_length(payload) + COALESCE(octet_length(checkpoint), 0)) AS bytes, CASE WHEN (octet_length(payload) + COALESCE(octet_length(checkpoint), 0)) <= $4 THEN payload END AS payload, CASE WHEN (octet_length(payload) + COALESCE(octet_length(checkpoint), 0)) <= $5 THEN checkpoint END AS checkpoint, created_at, task_key, attempts, max_attempts, recoveries, serial_key, metadata, schedule_name, scheduled_for, workflow, parent_id IS NOT NULL OR has_dependents IS TRUE AS is_awaited
    FROM taskwheel_tasks
    WHERE status = 'pending' AND blocked = 0 AND kind = lookup.name AND (0 - priority) = lookup.number AND run_at <= $6 AND recoveries < $7 AND (expires_at IS NULL OR expires_at > statement_timestamp())
    ORDER BY run_at, id LIMIT lookup.most FOR UPDATE SKIP LOCKED ) found;
UPDATE taskwheel_tasks
    SET status = 'processing', token = $1, lease = $2, consumer = $3, started_at = statement_timestamp()
    WHERE id = ANY($4);
COMMIT;

-- Claim no kind
SELECT statement_timestamp() AS now;

-- Claim when nothing is due
SELECT statement_timestamp() AS now;
SELECT statement_timestamp() AS now, * FROM taskwheel_claim($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, 2);

-- Claim tasks of two kinds
SELECT statement_timestamp() AS now, * FROM taskwheel_claim($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, 2);

-- Claim more than the first look shows
SELECT statement_timestamp() AS now, * FROM taskwheel_claim($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, 2);

-- Claim tasks of a kind with limits
SELECT statement_timestamp() AS now, * FROM taskwheel_claim($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, 2);
SELECT *, NULL::text AS kind FROM taskwheel_heads($1, $2, $3, $4) ready (lookup, number, run_at)
    UNION ALL SELECT -1, (SELECT COUNT(*) FROM taskwheel_leases
    WHERE id = $5 AND expires_at > statement_timestamp()), statement_timestamp(), NULL
    UNION ALL SELECT -2, (SELECT MIN(id) FROM taskwheel_nudges), NULL, NULL UNION ALL SELECT -7, (SELECT MIN(id)
    FROM taskwheel_reviews), NULL, NULL UNION ALL SELECT -4, (SELECT MIN(task_id)
    FROM taskwheel_set_aside), NULL, NULL UNION ALL SELECT -6, MAX(COALESCE(usable_from, version)), NULL, NULL
    FROM taskwheel_migrations
    UNION ALL SELECT -3, CASE WHEN paused THEN 1 ELSE 0 END + CASE WHEN has_partitions THEN 2 ELSE 0 END + CASE WHEN concurrency IS NOT NULL OR rate_count IS NOT NULL THEN 4 ELSE 0 END, NULL, kind
    FROM taskwheel_kinds WHERE paused OR has_partitions OR concurrency IS NOT NULL OR rate_count IS NOT NULL
    UNION ALL SELECT -8, (SELECT id FROM taskwheel_arrivals WHERE kind IN ( $6 ) LIMIT 1), NULL, NULL;
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SELECT kind, paused, concurrency, rate_count, rate_period_micros, paced_until, partition_concurrency, partition_rate_count, partition_rate_period_micros
    FROM taskwheel_kinds WHERE kind = ANY($1) ORDER BY kind FOR UPDATE;
SELECT kind, COUNT(*) AS running, statement_timestamp() AS now FROM taskwheel_tasks
    WHERE status = 'processing' AND kind = ANY($1) GROUP BY kind UNION ALL SELECT NULL, 0, statement_timestamp();
SELECT found.*
    FROM unnest($1, $2, $3) WITH ORDINALITY lookup (name, number, most, place), LATERAL ( SELECT lookup.place - 1 AS lookup, id, run_at, partition_key, expires_at, (octet_length(payload) + COALESCE(octet_length(checkpoint), 0)) AS bytes, CASE WHEN (octet_length(payload) + COALESCE(octet_length(checkpoint), 0)) <= $4 THEN payload END AS payload, CASE WHEN (octet_length(payload) + COALESCE(octet_length(checkpoint), 0)) <= $5 THEN checkpoint END AS checkpoint, created_at, task_key, attempts, max_attempts, recoveries, serial_key, metadata, schedule_name, scheduled_for, workflow, parent_id IS NOT NULL OR has_dependents IS TRUE AS is_awaited
    FROM taskwheel_tasks
    WHERE status = 'pending' AND blocked = 0 AND kind = lookup.name AND (0 - priority) = lookup.number AND run_at <= $6 AND recoveries < $7 AND (expires_at IS NULL OR expires_at > statement_timestamp())
    ORDER BY run_at, id LIMIT lookup.most FOR UPDATE SKIP LOCKED ) found;
UPDATE taskwheel_tasks
    SET status = 'processing', token = $1, lease = $2, consumer = $3, started_at = statement_timestamp()
    WHERE id = ANY($4);
UPDATE taskwheel_kinds SET paced_until = $1 WHERE kind = $2;
COMMIT;

-- Claim a large task
SELECT statement_timestamp() AS now;
SELECT statement_timestamp() AS now, * FROM taskwheel_claim($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, 2);
SELECT *, NULL::text AS kind FROM taskwheel_heads($1, $2, $3, $4) ready (lookup, number, run_at)
    UNION ALL SELECT -1, (SELECT COUNT(*) FROM taskwheel_leases
    WHERE id = $5 AND expires_at > statement_timestamp()), statement_timestamp(), NULL
    UNION ALL SELECT -2, (SELECT MIN(id) FROM taskwheel_nudges), NULL, NULL UNION ALL SELECT -7, (SELECT MIN(id)
    FROM taskwheel_reviews), NULL, NULL UNION ALL SELECT -4, (SELECT MIN(task_id)
    FROM taskwheel_set_aside), NULL, NULL UNION ALL SELECT -6, MAX(COALESCE(usable_from, version)), NULL, NULL
    FROM taskwheel_migrations
    UNION ALL SELECT -3, CASE WHEN paused THEN 1 ELSE 0 END + CASE WHEN has_partitions THEN 2 ELSE 0 END + CASE WHEN concurrency IS NOT NULL OR rate_count IS NOT NULL THEN 4 ELSE 0 END, NULL, kind
    FROM taskwheel_kinds WHERE paused OR has_partitions OR concurrency IS NOT NULL OR rate_count IS NOT NULL
    UNION ALL SELECT -8, (SELECT id FROM taskwheel_arrivals WHERE kind IN ( $6 ) LIMIT 1), NULL, NULL;
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SELECT found.*
    FROM unnest($1, $2, $3) WITH ORDINALITY lookup (name, number, most, place), LATERAL ( SELECT lookup.place - 1 AS lookup, id, run_at, partition_key, expires_at, (octet_length(payload) + COALESCE(octet_length(checkpoint), 0)) AS bytes, CASE WHEN (octet_length(payload) + COALESCE(octet_length(checkpoint), 0)) <= $4 THEN payload END AS payload, CASE WHEN (octet_length(payload) + COALESCE(octet_length(checkpoint), 0)) <= $5 THEN checkpoint END AS checkpoint, created_at, task_key, attempts, max_attempts, recoveries, serial_key, metadata, schedule_name, scheduled_for, workflow, parent_id IS NOT NULL OR has_dependents IS TRUE AS is_awaited
    FROM taskwheel_tasks
    WHERE status = 'pending' AND blocked = 0 AND kind = lookup.name AND (0 - priority) = lookup.number AND run_at <= $6 AND recoveries < $7 AND (expires_at IS NULL OR expires_at > statement_timestamp())
    ORDER BY run_at, id LIMIT lookup.most FOR UPDATE SKIP LOCKED ) found;
UPDATE taskwheel_tasks
    SET status = 'processing', token = $1, lease = $2, consumer = $3, started_at = statement_timestamp()
    WHERE id = ANY($4);
SELECT id, payload, checkpoint FROM taskwheel_tasks WHERE id = ANY($1);
COMMIT;

-- Find a task by key
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, payload, checkpoint, output
    FROM taskwheel_tasks WHERE kind = $1 AND task_key = $2;
SELECT task_id AS id, token, done, total FROM taskwheel_progress WHERE task_id = ANY($1);
COMMIT;

-- Find a task by id
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, payload, checkpoint, output
    FROM taskwheel_tasks WHERE id = ANY($1);
SELECT task_id AS id, token, done, total FROM taskwheel_progress WHERE task_id = ANY($1);
COMMIT;

-- Find a line's head
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, SUBSTR(payload, 1, 204) AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks WHERE serial_key = $1 AND serial_key IS NOT NULL AND blocked = 0 AND finished_at IS NULL;
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, SUBSTR(payload, 1, 204) AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks WHERE serial_key = $1 AND blocked > 0 ORDER BY id LIMIT 1;
COMMIT;

-- List the consumers
SELECT MAX(version) AS version, MAX(COALESCE(usable_from, version)) AS usable_from FROM taskwheel_migrations;
SELECT id, consumer, host, kinds, schema_version, renewed_at, expires_at FROM taskwheel_leases
    WHERE expires_at > statement_timestamp();

-- List the kinds
SELECT kind, paused, concurrency, rate_count, rate_period_micros, paced_until, partition_concurrency, partition_rate_count, partition_rate_period_micros, limits_set, declared_limits, failure_hook
    FROM taskwheel_kinds ORDER BY kind;

-- Count the tasks
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SELECT statement_timestamp() AS now;
SELECT 0 AS part, kind, COUNT(*) AS tasks, COUNT(CASE WHEN run_at <= $1 THEN 1 END) AS due, MIN(run_at) AS oldest
    FROM taskwheel_tasks WHERE status = 'pending' AND blocked = 0 GROUP BY kind
    UNION ALL SELECT 1, kind, COUNT(*), 0, MIN(run_at) FROM taskwheel_tasks
    WHERE status = 'pending' AND blocked > 0 GROUP BY kind UNION ALL SELECT 2, kind, COUNT(*), 0, NULL
    FROM taskwheel_tasks WHERE status = 'processing' GROUP BY kind
    UNION ALL SELECT 3, kind, COUNT(*), 0, MIN(queue_run_at) FROM taskwheel_tasks
    WHERE queue_state IS NOT NULL AND queue_state IN (0, 1) AND status IS NOT DISTINCT
    FROM 'pending' AND (blocked + 0) = 0 AND queue_run_at <= $2 GROUP BY kind
    UNION ALL SELECT 4, kind, COUNT(*), 0, MIN(queue_run_at) FROM taskwheel_tasks
    WHERE queue_state IS NOT NULL AND queue_state IN (0, 1) AND status IS NOT DISTINCT
    FROM 'pending' AND (blocked + 0) > 0 AND queue_run_at <= $3 GROUP BY kind;
SELECT found.*
    FROM unnest($1, $2, $3) WITH ORDINALITY lookup (name, number, most, place), LATERAL ( SELECT lookup.place - 1 AS lookup, COUNT(parked_at) AS parked, COUNT(CASE WHEN attempts > 0 AND parked_at IS NULL THEN 1 END) AS retrying
    FROM ( SELECT attempts, parked_at FROM taskwheel_tasks
    WHERE status = 'pending' AND blocked = 0 AND kind = lookup.name AND run_at > $4 AND COALESCE(queue_run_at, run_at) > $5
    ORDER BY (0 - priority), run_at LIMIT 20000 ) not_due ) found;
SELECT kind FROM taskwheel_tasks WHERE finished_at IS NOT NULL ORDER BY kind LIMIT 1;
SELECT kind FROM taskwheel_tasks WHERE finished_at IS NOT NULL AND kind > $1 ORDER BY kind LIMIT 1;
SELECT found.*
    FROM unnest($1, $2, $3) WITH ORDINALITY lookup (name, number, most, place), LATERAL ( SELECT lookup.place - 1 AS lookup, COUNT(*) AS tasks, MAX(finished_at) AS last_finished_at
    FROM (SELECT finished_at FROM taskwheel_tasks
    WHERE kind = lookup.name AND status = 'succeeded' AND num_nonnulls(task_key) = lookup.number AND finished_at >= $4
    ORDER BY finished_at DESC LIMIT 50000) latest ) found;
SELECT found.*
    FROM unnest($1, $2, $3) WITH ORDINALITY lookup (name, number, most, place), LATERAL ( SELECT lookup.place - 1 AS lookup, MAX(id) AS id
    FROM (SELECT id, recoveries FROM taskwheel_tasks
    WHERE kind = lookup.name AND status = 'succeeded' AND num_nonnulls(task_key) = lookup.number AND finished_at >= $4
    ORDER BY finished_at DESC LIMIT 1000) latest WHERE recoveries > 0 ) found;
SELECT found.*
    FROM unnest($1, $2, $3) WITH ORDINALITY lookup (name, number, most, place), LATERAL ( SELECT lookup.place - 1 AS lookup, COUNT(*) AS tasks, MAX(finished_at) AS last_finished_at
    FROM (SELECT finished_at FROM taskwheel_tasks
    WHERE kind = lookup.name AND status = 'failed' AND num_nonnulls(task_key) = lookup.number AND finished_at >= $4
    ORDER BY finished_at DESC LIMIT 50000) latest ) found;
SELECT found.*
    FROM unnest($1, $2, $3) WITH ORDINALITY lookup (name, number, most, place), LATERAL ( SELECT lookup.place - 1 AS lookup, COUNT(*) AS tasks, MAX(finished_at) AS last_finished_at
    FROM (SELECT finished_at FROM taskwheel_tasks
    WHERE kind = lookup.name AND status = 'cancelled' AND num_nonnulls(task_key) = lookup.number AND finished_at >= $4
    ORDER BY finished_at DESC LIMIT 50000) latest ) found;
COMMIT;

-- Chart the tasks
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SELECT statement_timestamp() AS now;
SELECT kind FROM taskwheel_tasks WHERE finished_at IS NOT NULL ORDER BY kind LIMIT 1;
SELECT kind FROM taskwheel_tasks WHERE finished_at IS NOT NULL AND kind > $1 ORDER BY kind LIMIT 1;
SELECT 1 FROM taskwheel_tasks WHERE status = 'pending' AND blocked = 0 LIMIT 1 OFFSET $1;
SELECT status, FLOOR(date_part('epoch', CASE WHEN COALESCE(queue_run_at, run_at) > $1 OR created_at > $2 THEN NULL WHEN COALESCE(queue_run_at, run_at) < $3 AND created_at < $4 THEN $5 WHEN COALESCE(queue_run_at, run_at) > created_at THEN COALESCE(queue_run_at, run_at) ELSE created_at END ))::BIGINT / 3600 AS due_step, FLOOR(date_part('epoch', finished_at ))::BIGINT / 3600 AS finished_step, COUNT(*) AS tasks
    FROM taskwheel_tasks WHERE status = 'pending' AND blocked = 0 GROUP BY 1, 2, 3;
SELECT 1 FROM taskwheel_tasks WHERE status = 'pending' AND blocked > 0 LIMIT 1 OFFSET $1;
SELECT status, FLOOR(date_part('epoch', CASE WHEN COALESCE(queue_run_at, run_at) > $1 OR created_at > $2 THEN NULL WHEN COALESCE(queue_run_at, run_at) < $3 AND created_at < $4 THEN $5 WHEN COALESCE(queue_run_at, run_at) > created_at THEN COALESCE(queue_run_at, run_at) ELSE created_at END ))::BIGINT / 3600 AS due_step, FLOOR(date_part('epoch', finished_at ))::BIGINT / 3600 AS finished_step, COUNT(*) AS tasks
    FROM taskwheel_tasks WHERE status = 'pending' AND blocked > 0 GROUP BY 1, 2, 3;
SELECT 1 FROM taskwheel_tasks WHERE status = 'processing' LIMIT 1 OFFSET $1;
SELECT status, FLOOR(date_part('epoch', CASE WHEN COALESCE(queue_run_at, run_at) > $1 OR created_at > $2 THEN NULL WHEN COALESCE(queue_run_at, run_at) < $3 AND created_at < $4 THEN $5 WHEN COALESCE(queue_run_at, run_at) > created_at THEN COALESCE(queue_run_at, run_at) ELSE created_at END ))::BIGINT / 3600 AS due_step, FLOOR(date_part('epoch', finished_at ))::BIGINT / 3600 AS finished_step, COUNT(*) AS tasks
    FROM taskwheel_tasks WHERE status = 'processing' GROUP BY 1, 2, 3;
SELECT 1 FROM taskwheel_tasks
    WHERE kind = ANY($1) AND status = ANY($2) AND num_nonnulls(task_key) IN (0, 1) AND finished_at >= $3 AND finished_at <= $4 LIMIT 1 OFFSET $5;
SELECT status, FLOOR(date_part('epoch', CASE WHEN COALESCE(queue_run_at, run_at) > $1 OR created_at > $2 THEN NULL WHEN COALESCE(queue_run_at, run_at) < $3 AND created_at < $4 THEN $5 WHEN COALESCE(queue_run_at, run_at) > created_at THEN COALESCE(queue_run_at, run_at) ELSE created_at END ))::BIGINT / 3600 AS due_step, FLOOR(date_part('epoch', finished_at ))::BIGINT / 3600 AS finished_step, COUNT(*) AS tasks
    FROM taskwheel_tasks
    WHERE kind = ANY($6) AND status = ANY($7) AND num_nonnulls(task_key) IN (0, 1) AND finished_at >= $8 AND finished_at <= $9
    GROUP BY 1, 2, 3;
COMMIT;

-- List tasks
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SELECT (SELECT id FROM taskwheel_tasks WHERE id BETWEEN $1 AND $2 ORDER BY id ASC LIMIT 1) AS low , (SELECT id
    FROM taskwheel_tasks WHERE id BETWEEN $3 AND $4 ORDER BY id DESC LIMIT 1) AS high;
SELECT id FROM taskwheel_tasks WHERE id BETWEEN $1 AND $2 ORDER BY id DESC LIMIT $3;
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, SUBSTR(payload, 1, 204) AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks WHERE id = ANY($1);
SELECT task_id AS id, token, done, total FROM taskwheel_progress WHERE task_id = ANY($1);
COMMIT;

-- List tasks by id
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SELECT id FROM taskwheel_tasks WHERE id = ANY($1) AND CASE WHEN id BETWEEN $2 AND $3 THEN 1 ELSE 0 END = 1
    ORDER BY id + 0 DESC LIMIT $4;
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, SUBSTR(payload, 1, 204) AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks WHERE id = ANY($1);
SELECT task_id AS id, token, done, total FROM taskwheel_progress WHERE task_id = ANY($1);
COMMIT;

-- List tasks by key
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SELECT kind FROM taskwheel_tasks WHERE task_key IS NOT NULL ORDER BY kind LIMIT 1;
SELECT kind FROM taskwheel_tasks WHERE task_key IS NOT NULL AND kind > $1 ORDER BY kind LIMIT 1;
SELECT id FROM taskwheel_tasks
    WHERE kind = ANY($1) AND task_key = $2 AND CASE WHEN id BETWEEN $3 AND $4 THEN 1 ELSE 0 END = 1 AND CASE WHEN COALESCE(task_key, policy_key) = $5 THEN 1 ELSE 0 END = 1
    ORDER BY id + 0 DESC LIMIT $6;
SELECT id FROM taskwheel_tasks WHERE id IN (SELECT task_id FROM taskwheel_keys
    WHERE task_key = $1 ) AND CASE WHEN id BETWEEN $2 AND $3 THEN 1 ELSE 0 END = 1 AND CASE WHEN COALESCE(task_key, policy_key) = $4 THEN 1 ELSE 0 END = 1
    ORDER BY id + 0 DESC LIMIT $5;
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, SUBSTR(payload, 1, 204) AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks WHERE id = ANY($1);
SELECT task_id AS id, token, done, total FROM taskwheel_progress WHERE task_id = ANY($1);
COMMIT;

-- Save a checkpoint
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
UPDATE taskwheel_tasks SET recoveries = CASE WHEN checkpoint = $1 THEN recoveries ELSE 0 END, checkpoint = $2
    WHERE id = $3 AND token = $4 AND status IS NOT DISTINCT FROM 'processing';
COMMIT;

-- Settle successes
SELECT * FROM taskwheel_succeed($1, $2, $3, $4) id;

-- Settle successes again
SELECT * FROM taskwheel_succeed($1, $2, $3, $4) id;
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
UPDATE taskwheel_tasks
    SET lease = NULL, status = 'succeeded', finished_at = statement_timestamp(), cancel_requested = FALSE, expires_at = NULL, queue_state = NULL, attempts = CASE WHEN attempts < 2147483647 THEN attempts + 1 ELSE attempts END, output = $1
    WHERE id = ANY($2) AND token = $3 AND status IS NOT DISTINCT FROM 'processing';
ROLLBACK;
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks WHERE id = ANY($1) AND status IS NOT DISTINCT FROM 'processing' FOR UPDATE SKIP LOCKED;
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks WHERE id = ANY($1);
SELECT statement_timestamp() AS now;
COMMIT;

-- Settle a success with a serial key
SELECT * FROM taskwheel_succeed($1, $2, $3, $4) id;
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
UPDATE taskwheel_tasks
    SET lease = NULL, status = 'succeeded', finished_at = statement_timestamp(), cancel_requested = FALSE, expires_at = NULL, queue_state = NULL, attempts = CASE WHEN attempts < 2147483647 THEN attempts + 1 ELSE attempts END, output = $1
    WHERE id = $2 AND token = $3 AND status IS NOT DISTINCT FROM 'processing';
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks
    WHERE id = ANY($1) AND NOT (serial_key IS NULL AND partition_key IS NULL AND parent_id IS NULL AND has_dependents IS NOT TRUE);
INSERT INTO taskwheel_nudges (serial_key, kind, due_at) VALUES ($1,$2,$3);
COMMIT;

-- Settle one of each other outcome
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks WHERE id = ANY($1) AND status IS NOT DISTINCT FROM 'processing' FOR UPDATE SKIP LOCKED;
SELECT statement_timestamp() AS now;
SELECT kind, failure_hook FROM taskwheel_kinds WHERE kind = ANY($1) AND failure_hook IS NOT NULL;
UPDATE taskwheel_tasks
    SET run_at = ($1)[width_bucket(id, $2)], status = ($3)[width_bucket(id, $4)], finished_at = ($5)[width_bucket(id, $6)], attempts = ($7)[width_bucket(id, $8)], last_error = ($9)[width_bucket(id, $10)], failures = ($11)[width_bucket(id, $12)], lease = $13, output = ($14)[width_bucket(id, $15)], failure_cause = ($16)[width_bucket(id, $17)]
    WHERE id = ANY($18);
COMMIT;

-- Settle successes, one stale
SELECT * FROM taskwheel_succeed($1, $2, $3, $4) id;
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
UPDATE taskwheel_tasks
    SET lease = NULL, status = 'succeeded', finished_at = statement_timestamp(), cancel_requested = FALSE, expires_at = NULL, queue_state = NULL, attempts = CASE WHEN attempts < 2147483647 THEN attempts + 1 ELSE attempts END, output = $1
    WHERE id = $2 AND token = $3 AND status IS NOT DISTINCT FROM 'processing';
ROLLBACK;
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks WHERE id = ANY($1) AND status IS NOT DISTINCT FROM 'processing' FOR UPDATE SKIP LOCKED;
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks WHERE id = ANY($1);
SELECT statement_timestamp() AS now;
COMMIT;

-- Abandon a claim
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SELECT id FROM taskwheel_tasks WHERE status = 'processing' AND token = ANY($1);
COMMIT;
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks WHERE id = ANY($1) ORDER BY id FOR UPDATE;
SELECT statement_timestamp() AS now;
UPDATE taskwheel_tasks SET status = $1, lease = $2, token = $3 WHERE id = ANY($4);
COMMIT;

-- Save progress
SELECT DISTINCT lease FROM taskwheel_progress WHERE lease NOT IN (SELECT id FROM taskwheel_leases);
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
DELETE FROM taskwheel_progress WHERE lease = ANY($1);
INSERT INTO taskwheel_progress (lease, task_id, token, done, total) SELECT unnest($1), unnest($2), unnest($3), unnest($4), unnest($5);
COMMIT;

-- Find a running task
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, payload, checkpoint, output
    FROM taskwheel_tasks WHERE id = ANY($1);
SELECT task_id AS id, token, done, total FROM taskwheel_progress WHERE task_id = ANY($1);
COMMIT;

-- Enqueue in the caller's transaction
WITH added AS ( INSERT INTO taskwheel_tasks (kind, payload)
    VALUES ($1,$2) RETURNING id) SELECT string_agg(int8send(id), '') AS ids FROM added;

-- Complete in the caller's transaction
SELECT * FROM taskwheel_succeed($1, $2, $3, $4) id;

-- Complete in the caller's transaction, with a serial key
SELECT * FROM taskwheel_succeed($1, $2, $3, $4) id;
UPDATE taskwheel_tasks
    SET lease = NULL, status = 'succeeded', finished_at = statement_timestamp(), cancel_requested = FALSE, expires_at = NULL, queue_state = NULL, attempts = CASE WHEN attempts < 2147483647 THEN attempts + 1 ELSE attempts END, output = $1
    WHERE id = $2 AND token = $3 AND status IS NOT DISTINCT
    FROM 'processing' RETURNING pg_advisory_xact_lock_shared(token);
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks
    WHERE id = ANY($1) AND NOT (serial_key IS NULL AND partition_key IS NULL AND parent_id IS NULL AND has_dependents IS NOT TRUE);
INSERT INTO taskwheel_nudges (serial_key, kind, due_at) VALUES ($1,$2,$3);

-- Complete a batch in the caller's transaction
SAVEPOINT taskwheel_batch;
SELECT * FROM taskwheel_succeed($1, $2, $3, $4) id;

-- Recover when every lease lives
SELECT MAX(version) AS version, MAX(COALESCE(usable_from, version)) AS usable_from FROM taskwheel_migrations;
SELECT 0 AS finding, lease AS id FROM taskwheel_leases_in_use() in_use WHERE lease NOT IN (SELECT id
    FROM taskwheel_leases) UNION ALL SELECT 1, id FROM taskwheel_leases WHERE expires_at <= statement_timestamp()
    UNION ALL SELECT 3, CASE WHEN taskwheel_first_expiry() <= statement_timestamp() THEN 1 END
    UNION ALL SELECT 4, MIN(task_id) FROM taskwheel_waiters UNION ALL SELECT 5, MIN(id) FROM taskwheel_reviews
    UNION ALL SELECT 6, MIN(id) FROM taskwheel_arrivals UNION ALL SELECT 7, NULLIF(COUNT(*), 0)
    FROM taskwheel_kinds WHERE has_partitions UNION ALL SELECT 2, MIN(task_id) FROM taskwheel_set_aside
    WHERE tried_at <= statement_timestamp() - $1 * INTERVAL '1 microsecond';
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SELECT serial_key FROM taskwheel_tasks WHERE blocked > 0 AND serial_key > $1 ORDER BY serial_key LIMIT 500;
COMMIT;
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SELECT id, serial_key, status FROM taskwheel_tasks
    WHERE serial_key = ANY($1) AND serial_key IS NOT NULL AND blocked = 0 AND finished_at IS NULL;
COMMIT;

-- Recover two tasks
SELECT MAX(version) AS version, MAX(COALESCE(usable_from, version)) AS usable_from FROM taskwheel_migrations;
SELECT 0 AS finding, lease AS id FROM taskwheel_leases_in_use() in_use WHERE lease NOT IN (SELECT id
    FROM taskwheel_leases) UNION ALL SELECT 1, id FROM taskwheel_leases WHERE expires_at <= statement_timestamp()
    UNION ALL SELECT 3, CASE WHEN taskwheel_first_expiry() <= statement_timestamp() THEN 1 END
    UNION ALL SELECT 4, MIN(task_id) FROM taskwheel_waiters UNION ALL SELECT 5, MIN(id) FROM taskwheel_reviews
    UNION ALL SELECT 6, MIN(id) FROM taskwheel_arrivals UNION ALL SELECT 7, NULLIF(COUNT(*), 0)
    FROM taskwheel_kinds WHERE has_partitions UNION ALL SELECT 2, MIN(task_id) FROM taskwheel_set_aside
    WHERE tried_at <= statement_timestamp() - $1 * INTERVAL '1 microsecond';
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SELECT id FROM taskwheel_tasks
    WHERE status = 'processing' AND COALESCE(lease, 0) = ANY($1) AND COALESCE(lease, 0) NOT IN (SELECT id
    FROM taskwheel_leases) AND id NOT IN (SELECT task_id FROM taskwheel_set_aside);
COMMIT;
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks WHERE id = ANY($1) AND status IS NOT DISTINCT
    FROM 'processing' AND COALESCE(lease, 0) = ANY($2) AND COALESCE(lease, 0) NOT IN (SELECT id
    FROM taskwheel_leases) ORDER BY id LIMIT $3 FOR UPDATE SKIP LOCKED;
SELECT statement_timestamp() AS now;
UPDATE taskwheel_tasks
    SET status = $1, recoveries = $2, last_error = $3, failures = $4, lease = $5, token = $6 WHERE id = ANY($7);
COMMIT;
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SELECT serial_key FROM taskwheel_tasks WHERE blocked > 0 AND serial_key > $1 ORDER BY serial_key LIMIT 500;
COMMIT;
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SELECT id, serial_key, status FROM taskwheel_tasks
    WHERE serial_key = ANY($1) AND serial_key IS NOT NULL AND blocked = 0 AND finished_at IS NULL;
COMMIT;

-- Prune
SELECT MAX(version) AS version, MAX(COALESCE(usable_from, version)) AS usable_from FROM taskwheel_migrations;
SELECT name FROM taskwheel_cursors WHERE terms LIKE $1 OR earlier_terms LIKE $2;
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SELECT id FROM taskwheel_tasks
    WHERE kind = ANY($1) AND num_nonnulls(task_key) = $2 AND status IN ('succeeded', 'cancelled') AND finished_at <= statement_timestamp() - $3 * INTERVAL '1 microsecond' AND CASE WHEN (COALESCE(policy, '') <> 'throttle' OR finished_at <= statement_timestamp() - policy_micros * INTERVAL '1 microsecond') AND (hook IS NULL OR NOT EXISTS ( SELECT 1
    FROM taskwheel_tasks called
    WHERE called.id = taskwheel_tasks.hook AND called.finished_at IS NULL)) AND (parent_id IS NULL OR NOT EXISTS ( SELECT 1
    FROM taskwheel_tasks waiter
    WHERE waiter.id = taskwheel_tasks.parent_id AND waiter.status NOT IN ('succeeded', 'cancelled'))) AND NOT EXISTS ( SELECT 1
    FROM taskwheel_dependencies link
    WHERE link.target_id = taskwheel_tasks.id AND ( SELECT waiter.status NOT IN ('succeeded', 'cancelled')
    FROM taskwheel_tasks waiter
    WHERE waiter.id = link.task_id)) THEN 1 ELSE 0 END = 1 AND id NOT IN (SELECT task_id
    FROM taskwheel_set_aside) LIMIT $4;
COMMIT;
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SELECT id, policy, SUBSTR(workflow, 1, 1) AS workflow FROM taskwheel_tasks
    WHERE id = ANY($1) AND CASE WHEN status IN ('succeeded', 'cancelled') AND finished_at <= statement_timestamp() - $2 * INTERVAL '1 microsecond' AND CASE WHEN (COALESCE(policy, '') <> 'throttle' OR finished_at <= statement_timestamp() - policy_micros * INTERVAL '1 microsecond') AND (hook IS NULL OR NOT EXISTS ( SELECT 1
    FROM taskwheel_tasks called
    WHERE called.id = taskwheel_tasks.hook AND called.finished_at IS NULL)) AND (parent_id IS NULL OR NOT EXISTS ( SELECT 1
    FROM taskwheel_tasks waiter
    WHERE waiter.id = taskwheel_tasks.parent_id AND waiter.status NOT IN ('succeeded', 'cancelled'))) AND NOT EXISTS ( SELECT 1
    FROM taskwheel_dependencies link
    WHERE link.target_id = taskwheel_tasks.id AND ( SELECT waiter.status NOT IN ('succeeded', 'cancelled')
    FROM taskwheel_tasks waiter
    WHERE waiter.id = link.task_id)) THEN 1 ELSE 0 END = 1 THEN 1 ELSE 0 END = 1 FOR UPDATE SKIP LOCKED;
DELETE FROM taskwheel_tasks WHERE id = ANY($1);
DELETE FROM taskwheel_steps WHERE task_id = ANY($1);
COMMIT;
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SELECT id FROM taskwheel_tasks
    WHERE kind = ANY($1) AND num_nonnulls(task_key) = $2 AND status IN ('failed') AND blocked + 0 = 0 AND finished_at <= statement_timestamp() - $3 * INTERVAL '1 microsecond' AND CASE WHEN (COALESCE(policy, '') <> 'throttle' OR finished_at <= statement_timestamp() - policy_micros * INTERVAL '1 microsecond') AND (hook IS NULL OR NOT EXISTS ( SELECT 1
    FROM taskwheel_tasks called
    WHERE called.id = taskwheel_tasks.hook AND called.finished_at IS NULL)) AND (parent_id IS NULL OR NOT EXISTS ( SELECT 1
    FROM taskwheel_tasks waiter
    WHERE waiter.id = taskwheel_tasks.parent_id AND waiter.status NOT IN ('succeeded', 'cancelled'))) AND NOT EXISTS ( SELECT 1
    FROM taskwheel_dependencies link
    WHERE link.target_id = taskwheel_tasks.id AND ( SELECT waiter.status NOT IN ('succeeded', 'cancelled')
    FROM taskwheel_tasks waiter
    WHERE waiter.id = link.task_id)) THEN 1 ELSE 0 END = 1 AND id NOT IN (SELECT task_id
    FROM taskwheel_set_aside) LIMIT $4;
COMMIT;
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SELECT id FROM taskwheel_tasks
    WHERE kind = ANY($1) AND num_nonnulls(task_key) = $2 AND status IN ('succeeded', 'cancelled') AND finished_at <= statement_timestamp() - $3 * INTERVAL '1 microsecond' AND CASE WHEN (COALESCE(policy, '') <> 'throttle' OR finished_at <= statement_timestamp() - policy_micros * INTERVAL '1 microsecond') AND (hook IS NULL OR NOT EXISTS ( SELECT 1
    FROM taskwheel_tasks called
    WHERE called.id = taskwheel_tasks.hook AND called.finished_at IS NULL)) AND (parent_id IS NULL OR NOT EXISTS ( SELECT 1
    FROM taskwheel_tasks waiter
    WHERE waiter.id = taskwheel_tasks.parent_id AND waiter.status NOT IN ('succeeded', 'cancelled'))) AND NOT EXISTS ( SELECT 1
    FROM taskwheel_dependencies link
    WHERE link.target_id = taskwheel_tasks.id AND ( SELECT waiter.status NOT IN ('succeeded', 'cancelled')
    FROM taskwheel_tasks waiter
    WHERE waiter.id = link.task_id)) THEN 1 ELSE 0 END = 1 AND id NOT IN (SELECT task_id
    FROM taskwheel_set_aside) LIMIT $4;
COMMIT;
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SELECT id FROM taskwheel_tasks
    WHERE kind = ANY($1) AND num_nonnulls(task_key) = $2 AND status IN ('failed') AND blocked + 0 = 0 AND finished_at <= statement_timestamp() - $3 * INTERVAL '1 microsecond' AND CASE WHEN (COALESCE(policy, '') <> 'throttle' OR finished_at <= statement_timestamp() - policy_micros * INTERVAL '1 microsecond') AND (hook IS NULL OR NOT EXISTS ( SELECT 1
    FROM taskwheel_tasks called
    WHERE called.id = taskwheel_tasks.hook AND called.finished_at IS NULL)) AND (parent_id IS NULL OR NOT EXISTS ( SELECT 1
    FROM taskwheel_tasks waiter
    WHERE waiter.id = taskwheel_tasks.parent_id AND waiter.status NOT IN ('succeeded', 'cancelled'))) AND NOT EXISTS ( SELECT 1
    FROM taskwheel_dependencies link
    WHERE link.target_id = taskwheel_tasks.id AND ( SELECT waiter.status NOT IN ('succeeded', 'cancelled')
    FROM taskwheel_tasks waiter
    WHERE waiter.id = link.task_id)) THEN 1 ELSE 0 END = 1 AND id NOT IN (SELECT task_id
    FROM taskwheel_set_aside) LIMIT $4;
COMMIT;

-- Declare a schedule
SELECT name, cron, dialect, timezone, enabled, kind, payload, max_attempts, group_name, description, overlap, misfire, starts_at, ends_at, exclusions, jitter, shards, declaration
    FROM taskwheel_schedules WHERE name = ANY($1);
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SELECT name, cron, dialect, timezone, enabled, kind, payload, max_attempts, group_name, description, overlap, misfire, starts_at, ends_at, exclusions, jitter, shards, declaration
    FROM taskwheel_schedules WHERE name = $1 FOR UPDATE;
INSERT INTO taskwheel_schedules (name, cron, dialect, timezone, enabled, kind, payload, max_attempts, group_name, description, overlap, misfire, starts_at, ends_at, exclusions, jitter, shards, declaration)
    VALUES ($1,$2,$3,$4,$5,$6,$7,$8,$9,$10,$11,$12,$13,$14,$15,$16,$17,$18);
SELECT statement_timestamp() AS now;
INSERT INTO taskwheel_cursors (name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before)
    VALUES ($1,$2,$3,$4,$5,$6,$7,$8,$9,$10,$11) ON CONFLICT (name) DO UPDATE SET name = excluded.name;
SELECT name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before
    FROM taskwheel_cursors WHERE name = ANY($1);
INSERT INTO taskwheel_cursors (name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before)
    VALUES ($1,$2,$3,$4,$5,$6,$7,$8,$9,$10,$11) ON CONFLICT (name) DO UPDATE
    SET version = excluded.version, terms = excluded.terms, since = excluded.since, fired_through = excluded.fired_through, skips = excluded.skips, earlier_terms = excluded.earlier_terms, refusal = excluded.refusal, edit_timing = excluded.edit_timing, edit_at = excluded.edit_at, edit_not_before = excluded.edit_not_before;
COMMIT;

-- Edit a schedule
SELECT name, cron, dialect, timezone, enabled, kind, payload, max_attempts, group_name, description, overlap, misfire, starts_at, ends_at, exclusions, jitter, shards, declaration
    FROM taskwheel_schedules WHERE name = ANY($1);
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SELECT name, cron, dialect, timezone, enabled, kind, payload, max_attempts, group_name, description, overlap, misfire, starts_at, ends_at, exclusions, jitter, shards, declaration
    FROM taskwheel_schedules WHERE name = $1 FOR UPDATE;
UPDATE taskwheel_schedules
    SET name = $1, cron = $2, dialect = $3, timezone = $4, enabled = $5, kind = $6, payload = $7, max_attempts = $8, group_name = $9, description = $10, overlap = $11, misfire = $12, starts_at = $13, ends_at = $14, exclusions = $15, jitter = $16, shards = $17, declaration = $18
    WHERE name = $19;
SELECT statement_timestamp() AS now;
INSERT INTO taskwheel_cursors (name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before)
    VALUES ($1,$2,$3,$4,$5,$6,$7,$8,$9,$10,$11) ON CONFLICT (name) DO UPDATE SET name = excluded.name;
SELECT name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before
    FROM taskwheel_cursors WHERE name = ANY($1);
INSERT INTO taskwheel_cursors (name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before)
    VALUES ($1,$2,$3,$4,$5,$6,$7,$8,$9,$10,$11) ON CONFLICT (name) DO UPDATE
    SET version = excluded.version, terms = excluded.terms, since = excluded.since, fired_through = excluded.fired_through, skips = excluded.skips, earlier_terms = excluded.earlier_terms, refusal = excluded.refusal, edit_timing = excluded.edit_timing, edit_at = excluded.edit_at, edit_not_before = excluded.edit_not_before;
COMMIT;

-- Read the schedules
SELECT name, cron, dialect, timezone, enabled, kind, payload, max_attempts, group_name, description, overlap, misfire, starts_at, ends_at, exclusions, jitter, shards, declaration
    FROM taskwheel_schedules ORDER BY name;

-- Look for edits to schedules
SELECT COALESCE(SUM(hashtext(xmin::text || ctid::text)), 0) AS revision FROM taskwheel_schedules;

-- Delete a schedule
SELECT name, cron, dialect, timezone, enabled, kind, payload, max_attempts, group_name, description, overlap, misfire, starts_at, ends_at, exclusions, jitter, shards, declaration
    FROM taskwheel_schedules WHERE name = ANY($1);
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SELECT name, cron, dialect, timezone, enabled, kind, payload, max_attempts, group_name, description, overlap, misfire, starts_at, ends_at, exclusions, jitter, shards, declaration
    FROM taskwheel_schedules WHERE name = $1 FOR UPDATE;
DELETE FROM taskwheel_schedules WHERE name = $1;
SELECT statement_timestamp() AS now;
INSERT INTO taskwheel_cursors (name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before)
    VALUES ($1,$2,$3,$4,$5,$6,$7,$8,$9,$10,$11) ON CONFLICT (name) DO UPDATE SET name = excluded.name;
SELECT name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before
    FROM taskwheel_cursors WHERE name = ANY($1);
INSERT INTO taskwheel_cursors (name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before)
    VALUES ($1,$2,$3,$4,$5,$6,$7,$8,$9,$10,$11) ON CONFLICT (name) DO UPDATE
    SET version = excluded.version, terms = excluded.terms, since = excluded.since, fired_through = excluded.fired_through, skips = excluded.skips, earlier_terms = excluded.earlier_terms, refusal = excluded.refusal, edit_timing = excluded.edit_timing, edit_at = excluded.edit_at, edit_not_before = excluded.edit_not_before;
COMMIT;

-- Edit a schedule in a user's table
SELECT CAST("name" AS TEXT) COLLATE "C" AS name, CAST("cron" AS TEXT) COLLATE "C" AS "cron", CAST("status" AS TEXT) COLLATE "C" AS "enabled"
    FROM "jobs" WHERE 1 = 1;
SELECT attname::text AS name, format_type(atttypid, -1) AS type, CASE WHEN atttypid IN ('varchar'::regtype, 'bpchar'::regtype) AND atttypmod > 4 THEN atttypmod - 4 END::bigint AS max_chars, NOT attnotnull AS nullable, atthasdef OR attidentity <> '' AS has_default
    FROM pg_attribute WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped;
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
INSERT INTO taskwheel_cursors (name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before)
    VALUES ($1,$2,$3,$4,$5,$6,$7,$8,$9,$10,$11) ON CONFLICT (name) DO UPDATE SET name = excluded.name;
SELECT name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before
    FROM taskwheel_cursors WHERE name = ANY($1);
SELECT CAST("name" AS TEXT) COLLATE "C" AS name, CAST("cron" AS TEXT) COLLATE "C" AS "cron", CAST("status" AS TEXT) COLLATE "C" AS "enabled"
    FROM "jobs" WHERE 1 = 1 FOR UPDATE;
UPDATE "jobs" SET "status" = CAST($1 AS smallint) WHERE COALESCE(CAST("name" AS TEXT) COLLATE "C", '') = $2;
SELECT CAST("name" AS TEXT) COLLATE "C" AS name, CAST("cron" AS TEXT) COLLATE "C" AS "cron", CAST("status" AS TEXT) COLLATE "C" AS "enabled"
    FROM "jobs" WHERE 1 = 1 FOR UPDATE;
SELECT statement_timestamp() AS now;
INSERT INTO taskwheel_cursors (name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before)
    VALUES ($1,$2,$3,$4,$5,$6,$7,$8,$9,$10,$11) ON CONFLICT (name) DO UPDATE SET name = excluded.name;
SELECT name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before
    FROM taskwheel_cursors WHERE name = ANY($1);
INSERT INTO taskwheel_cursors (name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before)
    VALUES ($1,$2,$3,$4,$5,$6,$7,$8,$9,$10,$11) ON CONFLICT (name) DO UPDATE
    SET version = excluded.version, terms = excluded.terms, since = excluded.since, fired_through = excluded.fired_through, skips = excluded.skips, earlier_terms = excluded.earlier_terms, refusal = excluded.refusal, edit_timing = excluded.edit_timing, edit_at = excluded.edit_at, edit_not_before = excluded.edit_not_before;
COMMIT;

-- Record a scheduler
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
INSERT INTO taskwheel_schedulers (id, seen_at, expires_at, profile) VALUES ($1, $2, $3, $4)
    ON CONFLICT (id) DO UPDATE
    SET seen_at = excluded.seen_at, expires_at = excluded.expires_at, profile = excluded.profile;
COMMIT;

-- Read the schedulers
SELECT id, seen_at, expires_at, profile FROM taskwheel_schedulers;

-- Forget a scheduler
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
DELETE FROM taskwheel_schedulers WHERE id = ANY($1);
COMMIT;

-- Remove deleted schedules' cursors
SELECT name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before
    FROM taskwheel_cursors WHERE (terms = $1 OR edit_timing = $2) AND name NOT IN (SELECT name
    FROM taskwheel_schedules);
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
INSERT INTO taskwheel_cursors (name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before)
    VALUES ($1,$2,$3,$4,$5,$6,$7,$8,$9,$10,$11) ON CONFLICT (name) DO UPDATE SET name = excluded.name;
SELECT name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before
    FROM taskwheel_cursors WHERE name = ANY($1);
DELETE FROM taskwheel_cursors WHERE name = ANY($1);
COMMIT;

-- Fire two schedules
SELECT MAX(version) AS version, MAX(COALESCE(usable_from, version)) AS usable_from FROM taskwheel_migrations;
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
INSERT INTO taskwheel_cursors (name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before) SELECT unnest($1), unnest($2), unnest($3), unnest($4), unnest($5), unnest($6), unnest($7), unnest($8), unnest($9), unnest($10), unnest($11)
    ON CONFLICT (name) DO UPDATE SET name = excluded.name;
SELECT name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before
    FROM taskwheel_cursors WHERE name = ANY($1);
SELECT statement_timestamp() AS now;
INSERT INTO taskwheel_cursors (name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before) SELECT unnest($1), unnest($2), unnest($3), unnest($4), unnest($5), unnest($6), unnest($7), unnest($8), unnest($9), unnest($10), unnest($11)
    ON CONFLICT (name) DO UPDATE
    SET version = excluded.version, terms = excluded.terms, since = excluded.since, fired_through = excluded.fired_through, skips = excluded.skips, earlier_terms = excluded.earlier_terms, refusal = excluded.refusal, edit_timing = excluded.edit_timing, edit_at = excluded.edit_at, edit_not_before = excluded.edit_not_before;
WITH added AS ( INSERT INTO taskwheel_tasks (kind, payload, schedule_name, scheduled_for) SELECT unnest($1), unnest($2), unnest($3), unnest($4) RETURNING id) SELECT string_agg(int8send(id), '') AS ids
    FROM added;
COMMIT;

-- Fire, and skip for an earlier run
SELECT MAX(version) AS version, MAX(COALESCE(usable_from, version)) AS usable_from FROM taskwheel_migrations;
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
INSERT INTO taskwheel_cursors (name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before)
    VALUES ($1,$2,$3,$4,$5,$6,$7,$8,$9,$10,$11) ON CONFLICT (name) DO UPDATE SET name = excluded.name;
SELECT name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before
    FROM taskwheel_cursors WHERE name = ANY($1);
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks
    WHERE schedule_name = ANY($1) AND schedule_name IS NOT NULL AND finished_at IS NULL AND CASE WHEN COALESCE(serial_key, '') NOT LIKE 'taskwheel:backfill:%' THEN 1 ELSE 0 END = 1;
SELECT statement_timestamp() AS now;
INSERT INTO taskwheel_cursors (name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before)
    VALUES ($1,$2,$3,$4,$5,$6,$7,$8,$9,$10,$11) ON CONFLICT (name) DO UPDATE
    SET version = excluded.version, terms = excluded.terms, since = excluded.since, fired_through = excluded.fired_through, skips = excluded.skips, earlier_terms = excluded.earlier_terms, refusal = excluded.refusal, edit_timing = excluded.edit_timing, edit_at = excluded.edit_at, edit_not_before = excluded.edit_not_before;
COMMIT;

-- Fire, and replace an earlier run
SELECT MAX(version) AS version, MAX(COALESCE(usable_from, version)) AS usable_from FROM taskwheel_migrations;
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
INSERT INTO taskwheel_cursors (name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before)
    VALUES ($1,$2,$3,$4,$5,$6,$7,$8,$9,$10,$11) ON CONFLICT (name) DO UPDATE SET name = excluded.name;
SELECT name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before
    FROM taskwheel_cursors WHERE name = ANY($1);
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks
    WHERE schedule_name = ANY($1) AND schedule_name IS NOT NULL AND finished_at IS NULL AND CASE WHEN COALESCE(serial_key, '') NOT LIKE 'taskwheel:backfill:%' THEN 1 ELSE 0 END = 1;
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks WHERE id = ANY($1) FOR UPDATE SKIP LOCKED;
SELECT statement_timestamp() AS now;
INSERT INTO taskwheel_cursors (name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before)
    VALUES ($1,$2,$3,$4,$5,$6,$7,$8,$9,$10,$11) ON CONFLICT (name) DO UPDATE
    SET version = excluded.version, terms = excluded.terms, since = excluded.since, fired_through = excluded.fired_through, skips = excluded.skips, earlier_terms = excluded.earlier_terms, refusal = excluded.refusal, edit_timing = excluded.edit_timing, edit_at = excluded.edit_at, edit_not_before = excluded.edit_not_before;
UPDATE taskwheel_tasks SET status = $1, finished_at = $2 WHERE id = ANY($3);
WITH added AS ( INSERT INTO taskwheel_tasks (kind, payload, schedule_name, scheduled_for)
    VALUES ($1,$2,$3,$4) RETURNING id) SELECT string_agg(int8send(id), '') AS ids FROM added;
COMMIT;

-- Run now, and replace an earlier run
SELECT MAX(version) AS version, MAX(COALESCE(usable_from, version)) AS usable_from FROM taskwheel_migrations;
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
INSERT INTO taskwheel_cursors (name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before)
    VALUES ($1,$2,$3,$4,$5,$6,$7,$8,$9,$10,$11) ON CONFLICT (name) DO UPDATE SET name = excluded.name;
SELECT name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before
    FROM taskwheel_cursors WHERE name = ANY($1);
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks
    WHERE schedule_name = ANY($1) AND schedule_name IS NOT NULL AND finished_at IS NULL AND CASE WHEN COALESCE(serial_key, '') NOT LIKE 'taskwheel:backfill:%' THEN 1 ELSE 0 END = 1;
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks WHERE id = ANY($1) FOR UPDATE;
SELECT statement_timestamp() AS now;
UPDATE taskwheel_tasks SET status = $1, finished_at = $2 WHERE id = ANY($3);
WITH added AS ( INSERT INTO taskwheel_tasks (kind, payload, schedule_name, scheduled_for)
    VALUES ($1,$2,$3,$4) RETURNING id) SELECT string_agg(int8send(id), '') AS ids FROM added;
COMMIT;

-- Fire three schedules, and supersede a run of each
SELECT MAX(version) AS version, MAX(COALESCE(usable_from, version)) AS usable_from FROM taskwheel_migrations;
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
INSERT INTO taskwheel_cursors (name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before) SELECT unnest($1), unnest($2), unnest($3), unnest($4), unnest($5), unnest($6), unnest($7), unnest($8), unnest($9), unnest($10), unnest($11)
    ON CONFLICT (name) DO UPDATE SET name = excluded.name;
SELECT name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before
    FROM taskwheel_cursors WHERE name = ANY($1);
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks
    WHERE schedule_name = ANY($1) AND schedule_name IS NOT NULL AND finished_at IS NULL AND CASE WHEN COALESCE(serial_key, '') NOT LIKE 'taskwheel:backfill:%' THEN 1 ELSE 0 END = 1;
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks WHERE id = ANY($1) FOR UPDATE SKIP LOCKED;
SELECT statement_timestamp() AS now;
INSERT INTO taskwheel_cursors (name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before) SELECT unnest($1), unnest($2), unnest($3), unnest($4), unnest($5), unnest($6), unnest($7), unnest($8), unnest($9), unnest($10), unnest($11)
    ON CONFLICT (name) DO UPDATE
    SET version = excluded.version, terms = excluded.terms, since = excluded.since, fired_through = excluded.fired_through, skips = excluded.skips, earlier_terms = excluded.earlier_terms, refusal = excluded.refusal, edit_timing = excluded.edit_timing, edit_at = excluded.edit_at, edit_not_before = excluded.edit_not_before;
SELECT kind, failure_hook FROM taskwheel_kinds WHERE kind = ANY($1) AND failure_hook IS NOT NULL;
UPDATE taskwheel_tasks SET status = $1, finished_at = $2, last_error = $3, failure_cause = $4
    WHERE id = ANY($5);
WITH added AS ( INSERT INTO taskwheel_tasks (kind, payload, schedule_name, scheduled_for) SELECT unnest($1), unnest($2), unnest($3), unnest($4) RETURNING id) SELECT string_agg(int8send(id), '') AS ids
    FROM added;
COMMIT;

-- Read cursors
SELECT MAX(version) AS version, MAX(COALESCE(usable_from, version)) AS usable_from FROM taskwheel_migrations;
SELECT name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before
    FROM taskwheel_cursors WHERE name = ANY($1);
SELECT statement_timestamp() AS now;

-- Read the cursor of a fixed delay
SELECT MAX(version) AS version, MAX(COALESCE(usable_from, version)) AS usable_from FROM taskwheel_migrations;
SELECT name, version, terms, since, fired_through, skips, earlier_terms, refusal, edit_timing, edit_at, edit_not_before
    FROM taskwheel_cursors WHERE name = ANY($1);
SELECT found.*
    FROM unnest($1, $2, $3) WITH ORDINALITY lookup (name, number, most, place), LATERAL ( SELECT id, schedule_name, finished_at
    FROM taskwheel_tasks WHERE schedule_name BETWEEN lookup.name AND lookup.name
    ORDER BY schedule_name DESC, id DESC LIMIT 1 ) found;
SELECT statement_timestamp() AS now;

-- Read schedules' latest tasks
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SELECT found.*
    FROM unnest($1, $2, $3) WITH ORDINALITY lookup (name, number, most, place), LATERAL ( SELECT id, schedule_name, finished_at
    FROM taskwheel_tasks WHERE schedule_name BETWEEN lookup.name AND lookup.name
    ORDER BY schedule_name DESC, id DESC LIMIT 4 ) found;
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, SUBSTR(payload, 1, 204) AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks WHERE id = ANY($1);
COMMIT;

-- Cancel a task
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks WHERE id = ANY($1) FOR UPDATE SKIP LOCKED;
SELECT statement_timestamp() AS now;
DELETE FROM taskwheel_set_aside WHERE task_id = ANY($1);
UPDATE taskwheel_tasks SET status = $1, finished_at = $2, blocked = $3 WHERE id = ANY($4);
INSERT INTO taskwheel_nudges (serial_key, kind, due_at) VALUES ($1,$2,$3);
COMMIT;

-- Retry a task
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks WHERE id = ANY($1) FOR UPDATE SKIP LOCKED;
SELECT statement_timestamp() AS now;
DELETE FROM taskwheel_set_aside WHERE task_id = ANY($1);
UPDATE taskwheel_tasks SET run_at = $1, status = $2, finished_at = $3, blocked = $4 WHERE id = ANY($5);
INSERT INTO taskwheel_nudges (serial_key, kind, due_at) VALUES ($1,$2,$3);
COMMIT;

-- Delete tasks, one of them missing
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks WHERE id = ANY($1) FOR UPDATE SKIP LOCKED;
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks WHERE id = ANY($1);
SELECT statement_timestamp() AS now;
DELETE FROM taskwheel_set_aside WHERE task_id = ANY($1);
DELETE FROM taskwheel_tasks WHERE id = ANY($1);
DELETE FROM taskwheel_steps WHERE task_id = ANY($1);
INSERT INTO taskwheel_nudges (serial_key, kind, due_at) VALUES ($1,$2,$3);
COMMIT;

-- Enqueue with the first key policy, and raise the fence
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
INSERT INTO taskwheel_keys (task_key, kind, former_id) VALUES ($1,$2,$3)
    ON CONFLICT (task_key, kind, former_id) DO UPDATE
    SET former_id = excluded.former_id RETURNING task_key, kind, task_id, previous_id, statement_timestamp() AS now;
WITH added AS ( INSERT INTO taskwheel_tasks (kind, payload, policy, policy_key, policy_micros, run_at, serial_key, blocked)
    VALUES ($1,$2,$3,$4,$5,$6,$7,$8) RETURNING id) SELECT string_agg(int8send(id), '') AS ids FROM added;
INSERT INTO taskwheel_nudges (serial_key, kind, due_at) VALUES ($1,$2,$3);
INSERT INTO taskwheel_keys (task_key, kind, former_id, task_id, previous_id) VALUES ($1,$2,$3,$4,$5)
    ON CONFLICT (task_key, kind, former_id) DO UPDATE
    SET task_id = excluded.task_id, previous_id = excluded.previous_id;
COMMIT;

-- Replace a waiting task
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
INSERT INTO taskwheel_keys (task_key, kind, former_id) VALUES ($1,$2,$3)
    ON CONFLICT (task_key, kind, former_id) DO UPDATE
    SET former_id = excluded.former_id RETURNING task_key, kind, task_id, previous_id, statement_timestamp() AS now;
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, SUBSTR(checkpoint, 1, 1) AS checkpoint, NULL AS output
    FROM taskwheel_tasks WHERE id = ANY($1) AND status = 'pending' AND has_steps IS NOT TRUE FOR UPDATE;
UPDATE taskwheel_tasks SET run_at = $1, payload = $2, priority = $3 WHERE id = ANY($4);
COMMIT;

-- Enqueue a successor
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
INSERT INTO taskwheel_keys (task_key, kind, former_id) VALUES ($1,$2,$3)
    ON CONFLICT (task_key, kind, former_id) DO UPDATE
    SET former_id = excluded.former_id RETURNING task_key, kind, task_id, previous_id, statement_timestamp() AS now;
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, SUBSTR(checkpoint, 1, 1) AS checkpoint, NULL AS output
    FROM taskwheel_tasks WHERE id = ANY($1) AND status = 'pending' AND has_steps IS NOT TRUE FOR UPDATE;
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks WHERE id = ANY($1);
WITH added AS ( INSERT INTO taskwheel_tasks (kind, payload, policy, policy_key, policy_micros, run_at, serial_key, blocked)
    VALUES ($1,$2,$3,$4,$5,$6,$7,$8) RETURNING id) SELECT string_agg(int8send(id), '') AS ids FROM added;
INSERT INTO taskwheel_nudges (serial_key, kind, due_at) VALUES ($1,$2,$3);
INSERT INTO taskwheel_keys (task_key, kind, former_id, task_id, previous_id) SELECT unnest($1), unnest($2), unnest($3), unnest($4), unnest($5)
    ON CONFLICT (task_key, kind, former_id) DO UPDATE
    SET task_id = excluded.task_id, previous_id = excluded.previous_id;
COMMIT;

-- Claim, and let a task give way to its successor
SELECT statement_timestamp() AS now;
SELECT statement_timestamp() AS now, * FROM taskwheel_claim($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, 2);
SELECT *, NULL::text AS kind FROM taskwheel_heads($1, $2, $3, $4) ready (lookup, number, run_at)
    UNION ALL SELECT -1, (SELECT COUNT(*) FROM taskwheel_leases
    WHERE id = $5 AND expires_at > statement_timestamp()), statement_timestamp(), NULL
    UNION ALL SELECT -2, (SELECT MIN(id) FROM taskwheel_nudges), NULL, NULL UNION ALL SELECT -7, (SELECT MIN(id)
    FROM taskwheel_reviews), NULL, NULL UNION ALL SELECT -4, (SELECT MIN(task_id)
    FROM taskwheel_set_aside), NULL, NULL UNION ALL SELECT -6, MAX(COALESCE(usable_from, version)), NULL, NULL
    FROM taskwheel_migrations
    UNION ALL SELECT -3, CASE WHEN paused THEN 1 ELSE 0 END + CASE WHEN has_partitions THEN 2 ELSE 0 END + CASE WHEN concurrency IS NOT NULL OR rate_count IS NOT NULL THEN 4 ELSE 0 END, NULL, kind
    FROM taskwheel_kinds WHERE paused OR has_partitions OR concurrency IS NOT NULL OR rate_count IS NOT NULL
    UNION ALL SELECT -8, (SELECT id FROM taskwheel_arrivals WHERE kind IN ( $6 ) LIMIT 1), NULL, NULL;
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SELECT id, serial_key, kind, due_at FROM taskwheel_nudges ORDER BY id LIMIT $1 FOR UPDATE SKIP LOCKED;
DELETE FROM taskwheel_nudges WHERE id = ANY($1);
SELECT id, serial_key, status FROM taskwheel_tasks
    WHERE serial_key = ANY($1) AND serial_key IS NOT NULL AND blocked = 0 AND finished_at IS NULL;
SELECT found.*
    FROM unnest($1, $2, $3) WITH ORDINALITY lookup (name, number, most, place), LATERAL ( SELECT id, serial_key, status
    FROM taskwheel_tasks WHERE blocked > 0 AND serial_key = lookup.name ORDER BY id LIMIT lookup.most ) found;
SELECT id, kind, status, partition_key FROM taskwheel_tasks
    WHERE id = ANY($1) AND blocked + 0 > 0 FOR UPDATE SKIP LOCKED;
UPDATE taskwheel_tasks SET blocked = 0 WHERE id = ANY($1);
SELECT found.*
    FROM unnest($1, $2, $3) WITH ORDINALITY lookup (name, number, most, place), LATERAL ( SELECT id, serial_key, status
    FROM taskwheel_tasks WHERE blocked > 0 AND serial_key = lookup.name ORDER BY id LIMIT lookup.most ) found;
COMMIT;
SELECT *, NULL::text AS kind FROM taskwheel_heads($1, $2, $3, $4) ready (lookup, number, run_at)
    UNION ALL SELECT -1, (SELECT COUNT(*) FROM taskwheel_leases
    WHERE id = $5 AND expires_at > statement_timestamp()), statement_timestamp(), NULL
    UNION ALL SELECT -2, (SELECT MIN(id) FROM taskwheel_nudges), NULL, NULL UNION ALL SELECT -7, (SELECT MIN(id)
    FROM taskwheel_reviews), NULL, NULL UNION ALL SELECT -4, (SELECT MIN(task_id)
    FROM taskwheel_set_aside), NULL, NULL UNION ALL SELECT -6, MAX(COALESCE(usable_from, version)), NULL, NULL
    FROM taskwheel_migrations
    UNION ALL SELECT -3, CASE WHEN paused THEN 1 ELSE 0 END + CASE WHEN has_partitions THEN 2 ELSE 0 END + CASE WHEN concurrency IS NOT NULL OR rate_count IS NOT NULL THEN 4 ELSE 0 END, NULL, kind
    FROM taskwheel_kinds WHERE paused OR has_partitions OR concurrency IS NOT NULL OR rate_count IS NOT NULL
    UNION ALL SELECT -8, (SELECT id FROM taskwheel_arrivals WHERE kind IN ( $6 ) LIMIT 1), NULL, NULL;

-- Find the latest task of a key
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, payload, checkpoint, output
    FROM taskwheel_tasks WHERE kind = $1 AND task_key = $2;
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, payload, checkpoint, output
    FROM taskwheel_tasks WHERE id = (SELECT MAX(task_id + 0) FROM taskwheel_keys
    WHERE task_key = $1 AND kind = $2 );
COMMIT;

-- Cancel by key
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
INSERT INTO taskwheel_keys (task_key, kind, former_id) VALUES ($1,$2,$3)
    ON CONFLICT (task_key, kind, former_id) DO UPDATE
    SET former_id = excluded.former_id RETURNING task_key, kind, task_id, previous_id, statement_timestamp() AS now;
SELECT id FROM taskwheel_tasks WHERE kind = $1 AND task_key = $2;
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks WHERE id = ANY($1) AND finished_at IS NULL ORDER BY id FOR UPDATE;
UPDATE taskwheel_tasks SET status = $1, finished_at = $2 WHERE id = ANY($3);
INSERT INTO taskwheel_nudges (serial_key, kind, due_at) VALUES ($1,$2,$3);
COMMIT;

-- Cancel by a free key
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
INSERT INTO taskwheel_keys (task_key, kind, former_id) VALUES ($1,$2,$3)
    ON CONFLICT (task_key, kind, former_id) DO UPDATE
    SET former_id = excluded.former_id RETURNING task_key, kind, task_id, previous_id, statement_timestamp() AS now;
DELETE FROM taskwheel_keys WHERE task_key = $1 AND kind = $2 AND former_id = 0;
SELECT id FROM taskwheel_tasks WHERE kind = $1 AND task_key = $2;
COMMIT;

-- Delete a task with a key policy
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks WHERE id = ANY($1) FOR UPDATE SKIP LOCKED;
SELECT statement_timestamp() AS now;
SELECT task_id AS id, former_id, previous_id FROM taskwheel_keys WHERE task_id = ANY($1);
SELECT task_id AS id, former_id, previous_id FROM taskwheel_keys
    WHERE task_id = ANY($1) FOR UPDATE SKIP LOCKED;
DELETE FROM taskwheel_set_aside WHERE task_id = ANY($1);
SELECT previous_id AS id FROM taskwheel_keys
    WHERE task_id = ANY($1) AND previous_id IS NOT NULL AND (SELECT started_at FROM taskwheel_tasks
    WHERE id = task_id) IS NULL;
DELETE FROM taskwheel_keys WHERE task_id = ANY($1);
UPDATE taskwheel_keys SET former_id = 0 WHERE task_id = ANY($1);
DELETE FROM taskwheel_tasks WHERE id = ANY($1);
DELETE FROM taskwheel_steps WHERE task_id = ANY($1);
INSERT INTO taskwheel_nudges (serial_key, kind, due_at) VALUES ($1,$2,$3);
COMMIT;

-- Set a failure hook
INSERT INTO taskwheel_kinds (kind, failure_hook) VALUES ($1, $2) ON CONFLICT (kind) DO UPDATE
    SET failure_hook = excluded.failure_hook;

-- Enqueue with an expiry
SELECT statement_timestamp() AS now;
WITH added AS ( INSERT INTO taskwheel_tasks (kind, payload, run_at, expires_at)
    VALUES ($1,$2,$3,$4) RETURNING id) SELECT string_agg(int8send(id), '') AS ids FROM added;

-- Fail an expired task, and add its hook
SELECT MAX(version) AS version, MAX(COALESCE(usable_from, version)) AS usable_from FROM taskwheel_migrations;
SELECT 0 AS finding, lease AS id FROM taskwheel_leases_in_use() in_use WHERE lease NOT IN (SELECT id
    FROM taskwheel_leases) UNION ALL SELECT 1, id FROM taskwheel_leases WHERE expires_at <= statement_timestamp()
    UNION ALL SELECT 3, CASE WHEN taskwheel_first_expiry() <= statement_timestamp() THEN 1 END
    UNION ALL SELECT 4, MIN(task_id) FROM taskwheel_waiters UNION ALL SELECT 5, MIN(id) FROM taskwheel_reviews
    UNION ALL SELECT 6, MIN(id) FROM taskwheel_arrivals UNION ALL SELECT 7, NULLIF(COUNT(*), 0)
    FROM taskwheel_kinds WHERE has_partitions UNION ALL SELECT 2, MIN(task_id) FROM taskwheel_set_aside
    WHERE tried_at <= statement_timestamp() - $1 * INTERVAL '1 microsecond';
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SELECT id FROM taskwheel_tasks
    WHERE expires_at IS NOT NULL AND expires_at <= statement_timestamp() AND status <> 'processing' AND id NOT IN (SELECT task_id
    FROM taskwheel_set_aside) ORDER BY expires_at LIMIT $1;
COMMIT;
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks WHERE id = ANY($1) FOR UPDATE SKIP LOCKED;
SELECT statement_timestamp() AS now;
SELECT kind, failure_hook FROM taskwheel_kinds WHERE kind = ANY($1) AND failure_hook IS NOT NULL;
WITH added AS ( INSERT INTO taskwheel_tasks (kind, payload, hook_for)
    VALUES ($1,$2,$3) RETURNING id) SELECT string_agg(int8send(id), '') AS ids FROM added;
UPDATE taskwheel_tasks
    SET status = $1, finished_at = $2, last_error = $3, expires_at = $4, failure_cause = $5, hook = $6
    WHERE id = ANY($7);
COMMIT;
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SELECT serial_key FROM taskwheel_tasks WHERE blocked > 0 AND serial_key > $1 ORDER BY serial_key LIMIT 500;
COMMIT;
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SELECT id, serial_key, status FROM taskwheel_tasks
    WHERE serial_key = ANY($1) AND serial_key IS NOT NULL AND blocked = 0 AND finished_at IS NULL;
COMMIT;

-- Enqueue a dependent
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SELECT id, kind FROM taskwheel_tasks WHERE id = ANY($1);
SELECT statement_timestamp() AS now;
WITH added AS ( INSERT INTO taskwheel_tasks (kind, payload, run_at, parked_at, workflow)
    VALUES ($1,$2,$3,$4,$5) RETURNING id) SELECT string_agg(int8send(id), '') AS ids FROM added;
INSERT INTO taskwheel_dependencies (task_id, target_id) VALUES ($1,$2);
INSERT INTO taskwheel_reviews (task_id, of_dependents, postponed) VALUES ($1,$2,$3);
COMMIT;

-- Read a task's steps
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SELECT task_id, name, step_kind, started_at, finished_at, step_value FROM taskwheel_steps WHERE task_id = $1;
COMMIT;

-- Save a step
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
UPDATE taskwheel_tasks SET has_steps = TRUE, attempts = 0, recoveries = 0
    WHERE id = $1 AND token = $2 AND status IS NOT DISTINCT FROM 'processing';
INSERT INTO taskwheel_steps (task_id, name, step_kind, started_at, finished_at, step_value)
    VALUES ($1, $2, $3, statement_timestamp() - $4 * INTERVAL '1 microsecond', statement_timestamp(), $5)
    ON CONFLICT DO NOTHING;
COMMIT;

-- Spawn children
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks WHERE id = ANY($1) FOR UPDATE;
SELECT task_id, name, step_kind, started_at, finished_at, step_value FROM taskwheel_steps
    WHERE task_id = $1 AND name = $2;
SELECT statement_timestamp() AS now;
WITH added AS ( INSERT INTO taskwheel_tasks (kind, payload, run_at, parent_id)
    VALUES ($1,$2,$3,$4) RETURNING id) SELECT string_agg(int8send(id), '') AS ids FROM added;
INSERT INTO taskwheel_steps (task_id, name, step_kind, started_at, finished_at, step_value)
    VALUES ($1,$2,$3,$4,$5,$6) ON CONFLICT (task_id, name, step_kind) DO UPDATE
    SET finished_at = excluded.finished_at, step_value = excluded.step_value;
UPDATE taskwheel_tasks SET workflow = $1 WHERE id = ANY($2);
COMMIT;

-- Count children
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SELECT found.*
    FROM unnest($1, $2, $3) WITH ORDINALITY lookup (name, number, most, place), LATERAL ( SELECT lookup.place - 1 AS lookup, kind, status, COUNT(*) AS tasks
    FROM taskwheel_tasks
    WHERE id BETWEEN lookup.number AND lookup.number + lookup.most AND CASE WHEN parent_id = $4 THEN 1 ELSE 0 END = 1
    GROUP BY kind, status ) found;
COMMIT;

-- List children
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SELECT task_id, name, step_kind, started_at, finished_at, CASE WHEN step_kind = 'children' THEN step_value END AS step_value
    FROM taskwheel_steps WHERE task_id = ANY($1) AND step_kind IN ('signal', 'children');
SELECT id FROM taskwheel_tasks
    WHERE id BETWEEN $1 AND $2 AND CASE WHEN id BETWEEN $3 AND $4 THEN 1 ELSE 0 END = 1 AND CASE WHEN parent_id = $5 THEN 1 ELSE 0 END = 1
    ORDER BY id + 0 DESC LIMIT $6;
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, SUBSTR(payload, 1, 204) AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks WHERE id = ANY($1);
COMMIT;

-- List dependents
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SELECT id FROM taskwheel_tasks WHERE id IN (SELECT task_id FROM taskwheel_dependencies
    WHERE target_id = $1) AND CASE WHEN id BETWEEN $2 AND $3 THEN 1 ELSE 0 END = 1 AND CASE WHEN id IN (SELECT task_id
    FROM taskwheel_dependencies WHERE target_id = $4) THEN 1 ELSE 0 END = 1 ORDER BY id + 0 DESC LIMIT $5;
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, SUBSTR(payload, 1, 204) AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks WHERE id = ANY($1);
COMMIT;

-- Send a signal
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SELECT id, kind, status, (SELECT COUNT(*) FROM taskwheel_steps WHERE task_id = $1) AS steps
    FROM taskwheel_tasks WHERE id = ANY($2);
INSERT INTO taskwheel_steps (task_id, name, step_kind, started_at, finished_at, step_value)
    VALUES ($1, $2, $3, statement_timestamp() - $4 * INTERVAL '1 microsecond', statement_timestamp(), $5)
    ON CONFLICT DO NOTHING;
INSERT INTO taskwheel_reviews (task_id, of_dependents, postponed) VALUES ($1,$2,$3);
COMMIT;

-- Park a task
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks WHERE id = ANY($1) AND status IS NOT DISTINCT FROM 'processing' FOR UPDATE SKIP LOCKED;
SELECT statement_timestamp() AS now;
UPDATE taskwheel_tasks SET run_at = $1, status = $2, lease = $3, parked_at = $4, workflow = $5
    WHERE id = ANY($6);
INSERT INTO taskwheel_reviews (task_id, of_dependents, postponed) VALUES ($1,$2,$3);
COMMIT;

-- Claim, and review a parent and a dependent
SELECT *, NULL::text AS kind FROM taskwheel_heads($1, $2, $3, $4) ready (lookup, number, run_at)
    UNION ALL SELECT -1, (SELECT COUNT(*) FROM taskwheel_leases
    WHERE id = $5 AND expires_at > statement_timestamp()), statement_timestamp(), NULL
    UNION ALL SELECT -2, (SELECT MIN(id) FROM taskwheel_nudges), NULL, NULL UNION ALL SELECT -7, (SELECT MIN(id)
    FROM taskwheel_reviews), NULL, NULL UNION ALL SELECT -4, (SELECT MIN(task_id)
    FROM taskwheel_set_aside), NULL, NULL UNION ALL SELECT -6, MAX(COALESCE(usable_from, version)), NULL, NULL
    FROM taskwheel_migrations
    UNION ALL SELECT -3, CASE WHEN paused THEN 1 ELSE 0 END + CASE WHEN has_partitions THEN 2 ELSE 0 END + CASE WHEN concurrency IS NOT NULL OR rate_count IS NOT NULL THEN 4 ELSE 0 END, NULL, kind
    FROM taskwheel_kinds WHERE paused OR has_partitions OR concurrency IS NOT NULL OR rate_count IS NOT NULL
    UNION ALL SELECT -8, (SELECT id FROM taskwheel_arrivals WHERE kind IN ( $6 ) LIMIT 1), NULL, NULL;
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SELECT id, task_id, of_dependents, postponed FROM taskwheel_reviews
    ORDER BY id LIMIT $1 FOR UPDATE SKIP LOCKED;
DELETE FROM taskwheel_reviews WHERE id = ANY($1);
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks WHERE id = ANY($1) FOR UPDATE SKIP LOCKED;
SELECT statement_timestamp() AS now;
SELECT task_id, name, step_kind, started_at, finished_at, CASE WHEN step_kind = 'children' THEN step_value END AS step_value
    FROM taskwheel_steps WHERE task_id = ANY($1) AND step_kind IN ('signal', 'children');
SELECT id, status, finished_at, has_dependents FROM taskwheel_tasks WHERE id = ANY($1);
INSERT INTO taskwheel_waiters (task_id) SELECT unnest($1) ON CONFLICT DO NOTHING;
UPDATE taskwheel_tasks SET has_dependents = $1 WHERE id = ANY($2);
COMMIT;
SELECT *, NULL::text AS kind FROM taskwheel_heads($1, $2, $3, $4) ready (lookup, number, run_at)
    UNION ALL SELECT -1, (SELECT COUNT(*) FROM taskwheel_leases
    WHERE id = $5 AND expires_at > statement_timestamp()), statement_timestamp(), NULL
    UNION ALL SELECT -2, (SELECT MIN(id) FROM taskwheel_nudges), NULL, NULL UNION ALL SELECT -7, (SELECT MIN(id)
    FROM taskwheel_reviews), NULL, NULL UNION ALL SELECT -4, (SELECT MIN(task_id)
    FROM taskwheel_set_aside), NULL, NULL UNION ALL SELECT -6, MAX(COALESCE(usable_from, version)), NULL, NULL
    FROM taskwheel_migrations
    UNION ALL SELECT -3, CASE WHEN paused THEN 1 ELSE 0 END + CASE WHEN has_partitions THEN 2 ELSE 0 END + CASE WHEN concurrency IS NOT NULL OR rate_count IS NOT NULL THEN 4 ELSE 0 END, NULL, kind
    FROM taskwheel_kinds WHERE paused OR has_partitions OR concurrency IS NOT NULL OR rate_count IS NOT NULL
    UNION ALL SELECT -8, (SELECT id FROM taskwheel_arrivals WHERE kind IN ( $6 ) LIMIT 1), NULL, NULL;

-- Recover, and review the waiters
SELECT MAX(version) AS version, MAX(COALESCE(usable_from, version)) AS usable_from FROM taskwheel_migrations;
SELECT 0 AS finding, lease AS id FROM taskwheel_leases_in_use() in_use WHERE lease NOT IN (SELECT id
    FROM taskwheel_leases) UNION ALL SELECT 1, id FROM taskwheel_leases WHERE expires_at <= statement_timestamp()
    UNION ALL SELECT 3, CASE WHEN taskwheel_first_expiry() <= statement_timestamp() THEN 1 END
    UNION ALL SELECT 4, MIN(task_id) FROM taskwheel_waiters UNION ALL SELECT 5, MIN(id) FROM taskwheel_reviews
    UNION ALL SELECT 6, MIN(id) FROM taskwheel_arrivals UNION ALL SELECT 7, NULLIF(COUNT(*), 0)
    FROM taskwheel_kinds WHERE has_partitions UNION ALL SELECT 2, MIN(task_id) FROM taskwheel_set_aside
    WHERE tried_at <= statement_timestamp() - $1 * INTERVAL '1 microsecond';
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SELECT task_id AS id FROM taskwheel_waiters WHERE task_id > $1 ORDER BY task_id LIMIT 100;
COMMIT;
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks WHERE id = ANY($1) FOR UPDATE SKIP LOCKED;
SELECT statement_timestamp() AS now;
SELECT task_id, name, step_kind, started_at, finished_at, CASE WHEN step_kind = 'children' THEN step_value END AS step_value
    FROM taskwheel_steps WHERE task_id = ANY($1) AND step_kind IN ('signal', 'children');
SELECT id, status, finished_at, has_dependents FROM taskwheel_tasks WHERE id = ANY($1);
INSERT INTO taskwheel_waiters (task_id) SELECT unnest($1) ON CONFLICT DO NOTHING;
COMMIT;
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SELECT serial_key FROM taskwheel_tasks WHERE blocked > 0 AND serial_key > $1 ORDER BY serial_key LIMIT 500;
COMMIT;
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SELECT id, serial_key, status FROM taskwheel_tasks
    WHERE serial_key = ANY($1) AND serial_key IS NOT NULL AND blocked = 0 AND finished_at IS NULL;
COMMIT;

-- Claim, and cancel a child and a dependent
SELECT *, NULL::text AS kind FROM taskwheel_heads($1, $2, $3, $4) ready (lookup, number, run_at)
    UNION ALL SELECT -1, (SELECT COUNT(*) FROM taskwheel_leases
    WHERE id = $5 AND expires_at > statement_timestamp()), statement_timestamp(), NULL
    UNION ALL SELECT -2, (SELECT MIN(id) FROM taskwheel_nudges), NULL, NULL UNION ALL SELECT -7, (SELECT MIN(id)
    FROM taskwheel_reviews), NULL, NULL UNION ALL SELECT -4, (SELECT MIN(task_id)
    FROM taskwheel_set_aside), NULL, NULL UNION ALL SELECT -6, MAX(COALESCE(usable_from, version)), NULL, NULL
    FROM taskwheel_migrations
    UNION ALL SELECT -3, CASE WHEN paused THEN 1 ELSE 0 END + CASE WHEN has_partitions THEN 2 ELSE 0 END + CASE WHEN concurrency IS NOT NULL OR rate_count IS NOT NULL THEN 4 ELSE 0 END, NULL, kind
    FROM taskwheel_kinds WHERE paused OR has_partitions OR concurrency IS NOT NULL OR rate_count IS NOT NULL
    UNION ALL SELECT -8, (SELECT id FROM taskwheel_arrivals WHERE kind IN ( $6 ) LIMIT 1), NULL, NULL;
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SELECT id, task_id, of_dependents, postponed FROM taskwheel_reviews
    ORDER BY id LIMIT $1 FOR UPDATE SKIP LOCKED;
DELETE FROM taskwheel_reviews WHERE id = ANY($1);
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks WHERE id = ANY($1) FOR UPDATE SKIP LOCKED;
SELECT statement_timestamp() AS now;
SELECT task_id, name, step_kind, started_at, finished_at, CASE WHEN step_kind = 'children' THEN step_value END AS step_value
    FROM taskwheel_steps WHERE task_id = ANY($1) AND step_kind IN ('signal', 'children');
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks WHERE id = ANY($1) FOR UPDATE SKIP LOCKED;
INSERT INTO taskwheel_steps (task_id, name, step_kind, started_at, finished_at, step_value)
    VALUES ($1,$2,$3,$4,$5,$6) ON CONFLICT (task_id, name, step_kind) DO UPDATE
    SET finished_at = excluded.finished_at, step_value = excluded.step_value;
DELETE FROM taskwheel_waiters WHERE task_id = ANY($1);
UPDATE taskwheel_tasks
    SET run_at = ($1)[width_bucket(id, $2)], status = $3, finished_at = $4, cancel_requested = $5, parked_at = $6
    WHERE id = ANY($7);
INSERT INTO taskwheel_reviews (task_id, of_dependents, postponed) SELECT unnest($1), unnest($2), unnest($3);
COMMIT;
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SELECT id, task_id, of_dependents, postponed FROM taskwheel_reviews
    ORDER BY id LIMIT $1 FOR UPDATE SKIP LOCKED;
DELETE FROM taskwheel_reviews WHERE id = ANY($1);
INSERT INTO taskwheel_reviews (task_id, of_dependents, postponed) SELECT task_id, FALSE, 0
    FROM taskwheel_dependencies WHERE target_id = ANY($1);
SELECT id, task_id, of_dependents, postponed FROM taskwheel_reviews
    ORDER BY id LIMIT $1 FOR UPDATE SKIP LOCKED;
DELETE FROM taskwheel_reviews WHERE id = ANY($1);
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks WHERE id = ANY($1) FOR UPDATE SKIP LOCKED;
SELECT statement_timestamp() AS now;
SELECT task_id, name, step_kind, started_at, finished_at, CASE WHEN step_kind = 'children' THEN step_value END AS step_value
    FROM taskwheel_steps WHERE task_id = ANY($1) AND step_kind IN ('signal', 'children');
DELETE FROM taskwheel_waiters WHERE task_id = ANY($1);
UPDATE taskwheel_tasks SET run_at = $1, status = $2, finished_at = $3, last_error = $4, parked_at = $5
    WHERE id = ANY($6);
COMMIT;
SELECT *, NULL::text AS kind FROM taskwheel_heads($1, $2, $3, $4) ready (lookup, number, run_at)
    UNION ALL SELECT -1, (SELECT COUNT(*) FROM taskwheel_leases
    WHERE id = $5 AND expires_at > statement_timestamp()), statement_timestamp(), NULL
    UNION ALL SELECT -2, (SELECT MIN(id) FROM taskwheel_nudges), NULL, NULL UNION ALL SELECT -7, (SELECT MIN(id)
    FROM taskwheel_reviews), NULL, NULL UNION ALL SELECT -4, (SELECT MIN(task_id)
    FROM taskwheel_set_aside), NULL, NULL UNION ALL SELECT -6, MAX(COALESCE(usable_from, version)), NULL, NULL
    FROM taskwheel_migrations
    UNION ALL SELECT -3, CASE WHEN paused THEN 1 ELSE 0 END + CASE WHEN has_partitions THEN 2 ELSE 0 END + CASE WHEN concurrency IS NOT NULL OR rate_count IS NOT NULL THEN 4 ELSE 0 END, NULL, kind
    FROM taskwheel_kinds WHERE paused OR has_partitions OR concurrency IS NOT NULL OR rate_count IS NOT NULL
    UNION ALL SELECT -8, (SELECT id FROM taskwheel_arrivals WHERE kind IN ( $6 ) LIMIT 1), NULL, NULL;

-- Read outputs
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, output
    FROM taskwheel_tasks WHERE id = ANY($1);
COMMIT;

-- Limit each partition
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
INSERT INTO taskwheel_kinds (kind) VALUES ($1) ON CONFLICT (kind) DO UPDATE SET kind = excluded.kind;
SELECT kind, paused, concurrency, rate_count, rate_period_micros, paced_until, partition_concurrency, partition_rate_count, partition_rate_period_micros, limits_set, declared_limits, failure_hook
    FROM taskwheel_kinds WHERE kind = $1;
UPDATE taskwheel_kinds
    SET paused = $1, limits_set = $2, concurrency = $3, rate_count = $4, rate_period_micros = $5, partition_concurrency = $6, partition_rate_count = $7, partition_rate_period_micros = $8, declared_limits = $9
    WHERE kind = $10;
INSERT INTO taskwheel_kinds (kind, has_partitions) VALUES ($1, TRUE) ON CONFLICT (kind) DO UPDATE
    SET has_partitions = excluded.has_partitions;
INSERT INTO taskwheel_partitions (kind, partition_key) VALUES ($1,$2)
    ON CONFLICT (kind, partition_key) DO UPDATE SET kind = excluded.kind;
UPDATE taskwheel_partitions SET next_turn = statement_timestamp(), is_held = FALSE
    WHERE kind = $1 AND is_held > FALSE;
COMMIT;

-- Pause a partition
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
INSERT INTO taskwheel_kinds (kind, has_partitions) VALUES ($1, TRUE) ON CONFLICT (kind) DO UPDATE
    SET has_partitions = excluded.has_partitions;
INSERT INTO taskwheel_partitions (kind, partition_key) VALUES ($1,$2)
    ON CONFLICT (kind, partition_key) DO UPDATE SET kind = excluded.kind; -- 2 times
SELECT partition_key, paused, has_limits, concurrency, rate_count, rate_period_micros, paced_until, next_turn, is_held, statement_timestamp() AS now
    FROM taskwheel_partitions WHERE kind = $1 AND partition_key = ANY($2) ORDER BY partition_key FOR UPDATE;
INSERT INTO taskwheel_partitions (kind, partition_key, paused, has_limits, concurrency, rate_count, rate_period_micros, paced_until, next_turn, is_held)
    VALUES ($1,$2,$3,$4,$5,$6,$7,$8,$9,$10) ON CONFLICT (kind, partition_key) DO UPDATE
    SET paused = excluded.paused, has_limits = excluded.has_limits, concurrency = excluded.concurrency, rate_count = excluded.rate_count, rate_period_micros = excluded.rate_period_micros, paced_until = excluded.paced_until, next_turn = excluded.next_turn, is_held = excluded.is_held;
COMMIT;

-- Enqueue with a partition
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SELECT statement_timestamp() AS now;
WITH added AS ( INSERT INTO taskwheel_tasks (kind, payload, run_at, partition_key, queue_state, queue_rank, queue_run_at) SELECT unnest($1), unnest($2), unnest($3), unnest($4), unnest($5), unnest($6), unnest($7) RETURNING id) SELECT string_agg(int8send(id), '') AS ids
    FROM added;
INSERT INTO taskwheel_arrivals (kind, partition_key, due_at) VALUES ($1,$2,$3);
COMMIT;

-- Reschedule a task with a partition
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks WHERE id = ANY($1) FOR UPDATE SKIP LOCKED;
SELECT statement_timestamp() AS now;
DELETE FROM taskwheel_set_aside WHERE task_id = ANY($1);
UPDATE taskwheel_tasks SET run_at = $1, queue_state = $2, queue_rank = $3, queue_run_at = $4
    WHERE id = ANY($5);
INSERT INTO taskwheel_arrivals (kind, partition_key, due_at) VALUES ($1,$2,$3);
COMMIT;

-- List the busiest partitions
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SELECT statement_timestamp() AS now;
SELECT partition_key, COUNT( CASE WHEN (blocked + 0) = 0 AND queue_run_at <= $1 THEN queue_run_at END ) AS due, MIN( CASE WHEN (blocked + 0) = 0 AND queue_run_at <= $2 THEN queue_run_at END ) AS oldest, COUNT(queue_run_at) AS pending, COUNT(CASE WHEN queue_state = 2 THEN 1 END) AS processing
    FROM taskwheel_tasks
    WHERE queue_state IS NOT NULL AND queue_state IN (0, 1, 2) AND kind = $3 AND partition_key <> '' AND finished_at IS NULL
    GROUP BY partition_key ORDER BY due DESC, processing DESC, pending DESC, partition_key LIMIT $4;
SELECT partition_key, COUNT(due_at) AS due, MIN(due_at) AS oldest, COUNT(*) AS pending
    FROM ( SELECT CASE WHEN blocked = 0 AND run_at <= $1 THEN run_at END AS due_at, partition_key
    FROM taskwheel_tasks WHERE status = 'pending' AND blocked = 0 AND run_at < $2 AND kind = $3 LIMIT 10000) page
    WHERE partition_key <> '' GROUP BY partition_key;
SELECT partition_key, COUNT(due_at) AS due, MIN(due_at) AS oldest, COUNT(*) AS pending
    FROM ( SELECT CASE WHEN blocked = 0 AND run_at <= $1 THEN run_at END AS due_at, partition_key
    FROM taskwheel_tasks WHERE status = 'pending' AND blocked > 0 AND run_at < $2 AND kind = $3 LIMIT 10000) page
    WHERE partition_key <> '' GROUP BY partition_key;
SELECT partition_key, paused, has_limits, concurrency, rate_count, rate_period_micros, paced_until, next_turn, is_held
    FROM taskwheel_partitions WHERE kind = $1 AND (paused OR has_limits) ORDER BY partition_key LIMIT $2;
COMMIT;

-- Claim by turns
SELECT statement_timestamp() AS now;
SELECT statement_timestamp() AS now, * FROM taskwheel_claim($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, 2);
SELECT *, NULL::text AS kind FROM taskwheel_heads($1, $2, $3, $4) ready (lookup, number, run_at)
    UNION ALL SELECT -1, (SELECT COUNT(*) FROM taskwheel_leases
    WHERE id = $5 AND expires_at > statement_timestamp()), statement_timestamp(), NULL
    UNION ALL SELECT -2, (SELECT MIN(id) FROM taskwheel_nudges), NULL, NULL UNION ALL SELECT -7, (SELECT MIN(id)
    FROM taskwheel_reviews), NULL, NULL UNION ALL SELECT -4, (SELECT MIN(task_id)
    FROM taskwheel_set_aside), NULL, NULL UNION ALL SELECT -6, MAX(COALESCE(usable_from, version)), NULL, NULL
    FROM taskwheel_migrations
    UNION ALL SELECT -3, CASE WHEN paused THEN 1 ELSE 0 END + CASE WHEN has_partitions THEN 2 ELSE 0 END + CASE WHEN concurrency IS NOT NULL OR rate_count IS NOT NULL THEN 4 ELSE 0 END, NULL, kind
    FROM taskwheel_kinds WHERE paused OR has_partitions OR concurrency IS NOT NULL OR rate_count IS NOT NULL
    UNION ALL SELECT -8, (SELECT id FROM taskwheel_arrivals WHERE kind IN ( $6 ) LIMIT 1), NULL, NULL;
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SELECT found.*
    FROM unnest($1, $2, $3) WITH ORDINALITY lookup (name, number, most, place), LATERAL ( SELECT id, kind, partition_key, due_at
    FROM taskwheel_arrivals WHERE kind = lookup.name
    ORDER BY (id + 0) ASC LIMIT lookup.most FOR UPDATE SKIP LOCKED ) found;
DELETE FROM taskwheel_arrivals WHERE id = ANY($1);
SELECT kind, paused, concurrency, rate_count, rate_period_micros, paced_until, partition_concurrency, partition_rate_count, partition_rate_period_micros
    FROM taskwheel_kinds WHERE kind = ANY($1) ORDER BY kind FOR UPDATE;
INSERT INTO taskwheel_partitions (kind, partition_key) VALUES ($1,$2)
    ON CONFLICT (kind, partition_key) DO UPDATE SET kind = excluded.kind;
SELECT partition_key, paused, has_limits, concurrency, rate_count, rate_period_micros, paced_until, next_turn, is_held, statement_timestamp() AS now
    FROM taskwheel_partitions WHERE kind = $1 AND partition_key = ANY($2) ORDER BY partition_key FOR UPDATE;
INSERT INTO taskwheel_partitions (kind, partition_key, paused, has_limits, concurrency, rate_count, rate_period_micros, paced_until, next_turn, is_held)
    VALUES ($1,$2,$3,$4,$5,$6,$7,$8,$9,$10) ON CONFLICT (kind, partition_key) DO UPDATE
    SET paused = excluded.paused, has_limits = excluded.has_limits, concurrency = excluded.concurrency, rate_count = excluded.rate_count, rate_period_micros = excluded.rate_period_micros, paced_until = excluded.paced_until, next_turn = excluded.next_turn, is_held = excluded.is_held;
COMMIT;
SELECT *, NULL::text AS kind FROM taskwheel_heads($1, $2, $3, $4) ready (lookup, number, run_at)
    UNION ALL SELECT -1, (SELECT COUNT(*) FROM taskwheel_leases
    WHERE id = $5 AND expires_at > statement_timestamp()), statement_timestamp(), NULL
    UNION ALL SELECT -2, (SELECT MIN(id) FROM taskwheel_nudges), NULL, NULL UNION ALL SELECT -7, (SELECT MIN(id)
    FROM taskwheel_reviews), NULL, NULL UNION ALL SELECT -4, (SELECT MIN(task_id)
    FROM taskwheel_set_aside), NULL, NULL UNION ALL SELECT -6, MAX(COALESCE(usable_from, version)), NULL, NULL
    FROM taskwheel_migrations
    UNION ALL SELECT -3, CASE WHEN paused THEN 1 ELSE 0 END + CASE WHEN has_partitions THEN 2 ELSE 0 END + CASE WHEN concurrency IS NOT NULL OR rate_count IS NOT NULL THEN 4 ELSE 0 END, NULL, kind
    FROM taskwheel_kinds WHERE paused OR has_partitions OR concurrency IS NOT NULL OR rate_count IS NOT NULL
    UNION ALL SELECT -8, (SELECT id FROM taskwheel_arrivals WHERE kind IN ( $6 ) LIMIT 1), NULL, NULL;
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SELECT kind, paused, concurrency, rate_count, rate_period_micros, paced_until, partition_concurrency, partition_rate_count, partition_rate_period_micros, statement_timestamp() AS now, (SELECT next_turn
    FROM taskwheel_partitions WHERE kind = kinds.kind AND next_turn IS NOT NULL AND partition_key <> ''
    ORDER BY next_turn LIMIT 1) AS next_turn, (SELECT is_held FROM taskwheel_partitions
    WHERE kind = kinds.kind AND is_held > FALSE AND partition_key <> '' ORDER BY is_held LIMIT 1) AS is_any_held
    FROM taskwheel_kinds kinds WHERE kind = ANY($1);
COMMIT;
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SELECT kind, paused, concurrency, rate_count, rate_period_micros, paced_until, partition_concurrency, partition_rate_count, partition_rate_period_micros
    FROM taskwheel_kinds WHERE kind = ANY($1) ORDER BY kind FOR UPDATE;
SELECT partition_key, paused, has_limits, concurrency, rate_count, rate_period_micros, paced_until, next_turn, is_held, statement_timestamp() AS now
    FROM taskwheel_partitions
    WHERE kind = $1 AND next_turn <= statement_timestamp() + $2 * INTERVAL '1 microsecond'
    ORDER BY next_turn LIMIT $3 FOR UPDATE SKIP LOCKED;
SELECT partition_key, paused, has_limits, concurrency, rate_count, rate_period_micros, paced_until, next_turn, is_held, statement_timestamp() AS now
    FROM taskwheel_partitions
    WHERE kind = $1 AND partition_key = '' AND (next_turn IS NULL OR next_turn > statement_timestamp() + $2 * INTERVAL '1 microsecond') FOR UPDATE SKIP LOCKED;
SELECT found.*
    FROM unnest($1, $2, $3) WITH ORDINALITY lookup (name, number, most, place), LATERAL ( SELECT lookup.place - 1 AS lookup, COUNT(*) AS running
    FROM taskwheel_tasks
    WHERE queue_state IS NOT NULL AND queue_state = 2 AND kind = $4 AND partition_key = lookup.name AND (blocked + 0) = 0 AND status IS NOT DISTINCT
    FROM 'processing' ) found;
SELECT COUNT(*) AS running FROM taskwheel_tasks
    WHERE status = 'processing' AND kind = $1 AND COALESCE(partition_key, '') = '';
SELECT found.*
    FROM unnest($1, $2, $3) WITH ORDINALITY lookup (name, number, most, place), LATERAL ( SELECT lookup.place - 1 AS lookup, id, queue_run_at
    FROM taskwheel_tasks
    WHERE queue_state IS NOT NULL AND queue_state = 1 AND kind = $4 AND partition_key = lookup.name AND (blocked + 0) = 0 AND status IS NOT DISTINCT
    FROM 'pending' AND queue_rank = 0 ORDER BY queue_run_at LIMIT lookup.most ) found;
SELECT found.*
    FROM unnest($1, $2, $3) WITH ORDINALITY lookup (name, number, most, place), LATERAL ( SELECT lookup.place - 1 AS lookup, id, queue_run_at
    FROM taskwheel_tasks
    WHERE queue_state IS NOT NULL AND queue_state = 1 AND kind = $4 AND partition_key = lookup.name AND (blocked + 0) = 0 AND status IS NOT DISTINCT
    FROM 'pending' AND queue_rank = 0 AND queue_run_at <= $5
    ORDER BY queue_run_at LIMIT lookup.most FOR UPDATE SKIP LOCKED ) found;
UPDATE taskwheel_tasks SET queue_state = 0, queue_rank = 0 - priority WHERE id = ANY($1);
SELECT found.*
    FROM unnest($1, $2, $3) WITH ORDINALITY lookup (name, number, most, place), LATERAL ( SELECT lookup.place - 1 AS lookup, id, queue_run_at
    FROM taskwheel_tasks
    WHERE queue_state IS NOT NULL AND queue_state = 1 AND kind = $4 AND partition_key = lookup.name AND (blocked + 0) = 0 AND status IS NOT DISTINCT
    FROM 'pending' AND queue_rank = 0 ORDER BY queue_run_at LIMIT lookup.most ) found;
SELECT found.*
    FROM unnest($1, $2, $3) WITH ORDINALITY lookup (name, number, most, place), LATERAL ( SELECT lookup.place - 1 AS lookup, id, queue_rank, queue_run_at AS run_at, partition_key, expires_at, (octet_length(payload) + COALESCE(octet_length(checkpoint), 0)) AS bytes, CASE WHEN (octet_length(payload) + COALESCE(octet_length(checkpoint), 0)) <= $4 THEN payload END AS payload, CASE WHEN (octet_length(payload) + COALESCE(octet_length(checkpoint), 0)) <= $5 THEN checkpoint END AS checkpoint, created_at, task_key, attempts, max_attempts, recoveries, serial_key, metadata, schedule_name, scheduled_for, workflow, parent_id IS NOT NULL OR has_dependents IS TRUE AS is_awaited
    FROM taskwheel_tasks
    WHERE queue_state IS NOT NULL AND queue_state = 0 AND kind = $6 AND partition_key = lookup.name AND (blocked + 0) = 0 AND status IS NOT DISTINCT
    FROM 'pending' AND recoveries < $7 AND (expires_at IS NULL OR expires_at > statement_timestamp())
    ORDER BY queue_rank, queue_run_at, id LIMIT lookup.most FOR UPDATE SKIP LOCKED ) found;
UPDATE taskwheel_tasks
    SET status = 'processing', token = $1, lease = $2, consumer = $3, started_at = statement_timestamp(), run_at = queue_run_at, queue_run_at = NULL, queue_state = 2
    WHERE id = ANY($4);
SELECT found.*
    FROM unnest($1, $2, $3) WITH ORDINALITY lookup (name, number, most, place), LATERAL ( SELECT lookup.place - 1 AS lookup, queue_run_at
    FROM taskwheel_tasks
    WHERE queue_state IS NOT NULL AND queue_state = 0 AND kind = $4 AND partition_key = lookup.name AND (blocked + 0) = 0 AND status IS NOT DISTINCT
    FROM 'pending' ORDER BY queue_rank, queue_run_at LIMIT lookup.most ) found;
SELECT found.*
    FROM unnest($1, $2, $3) WITH ORDINALITY lookup (name, number, most, place), LATERAL ( SELECT lookup.place - 1 AS lookup, id, run_at, partition_key, expires_at, (octet_length(payload) + COALESCE(octet_length(checkpoint), 0)) AS bytes, CASE WHEN (octet_length(payload) + COALESCE(octet_length(checkpoint), 0)) <= $4 THEN payload END AS payload, CASE WHEN (octet_length(payload) + COALESCE(octet_length(checkpoint), 0)) <= $5 THEN checkpoint END AS checkpoint, created_at, task_key, attempts, max_attempts, recoveries, serial_key, metadata, schedule_name, scheduled_for, workflow, parent_id IS NOT NULL OR has_dependents IS TRUE AS is_awaited
    FROM taskwheel_tasks
    WHERE status = 'pending' AND blocked = 0 AND kind = lookup.name AND (0 - priority) = lookup.number AND run_at <= $6 AND recoveries < $7 AND (expires_at IS NULL OR expires_at > statement_timestamp())
    ORDER BY run_at, id LIMIT lookup.most FOR UPDATE SKIP LOCKED ) found;
UPDATE taskwheel_tasks
    SET status = 'processing', token = $1, lease = $2, consumer = $3, started_at = statement_timestamp()
    WHERE id = ANY($4);
INSERT INTO taskwheel_partitions (kind, partition_key, paused, has_limits, concurrency, rate_count, rate_period_micros, paced_until, next_turn, is_held)
    VALUES ($1,$2,$3,$4,$5,$6,$7,$8,$9,$10) ON CONFLICT (kind, partition_key) DO UPDATE
    SET paused = excluded.paused, has_limits = excluded.has_limits, concurrency = excluded.concurrency, rate_count = excluded.rate_count, rate_period_micros = excluded.rate_period_micros, paced_until = excluded.paced_until, next_turn = excluded.next_turn, is_held = excluded.is_held;
DELETE FROM taskwheel_partitions WHERE kind = $1 AND partition_key = ANY($2);
SELECT partition_key, paused, has_limits, concurrency, rate_count, rate_period_micros, paced_until, next_turn, is_held, statement_timestamp() AS now
    FROM taskwheel_partitions
    WHERE kind = $1 AND next_turn <= statement_timestamp() + $2 * INTERVAL '1 microsecond' AND partition_key <> ''
    ORDER BY next_turn LIMIT $3 FOR UPDATE SKIP LOCKED;
SELECT kind, paused, concurrency, rate_count, rate_period_micros, paced_until, partition_concurrency, partition_rate_count, partition_rate_period_micros, statement_timestamp() AS now, (SELECT next_turn
    FROM taskwheel_partitions WHERE kind = kinds.kind AND next_turn IS NOT NULL AND partition_key <> ''
    ORDER BY next_turn LIMIT 1) AS next_turn, (SELECT is_held FROM taskwheel_partitions
    WHERE kind = kinds.kind AND is_held > FALSE AND partition_key <> '' ORDER BY is_held LIMIT 1) AS is_any_held
    FROM taskwheel_kinds kinds WHERE kind = ANY($1);
COMMIT;

-- Settle a task with a partition
SELECT * FROM taskwheel_succeed($1, $2, $3, $4) id;
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
UPDATE taskwheel_tasks
    SET lease = NULL, status = 'succeeded', finished_at = statement_timestamp(), cancel_requested = FALSE, expires_at = NULL, queue_state = NULL, attempts = CASE WHEN attempts < 2147483647 THEN attempts + 1 ELSE attempts END, output = $1
    WHERE id = $2 AND token = $3 AND status IS NOT DISTINCT FROM 'processing';
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, NULL AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks
    WHERE id = ANY($1) AND NOT (serial_key IS NULL AND partition_key IS NULL AND parent_id IS NULL AND has_dependents IS NOT TRUE);
INSERT INTO taskwheel_arrivals (kind, partition_key, due_at) VALUES ($1,$2,$3);
COMMIT;

-- Chart a crowded kind
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SELECT statement_timestamp() AS now;
SELECT 1 FROM taskwheel_tasks WHERE status = 'pending' AND blocked = 0 AND kind = $1 LIMIT 1 OFFSET $2;
SELECT 1 FROM taskwheel_tasks WHERE status = 'pending' AND blocked > 0 AND kind = $1 LIMIT 1 OFFSET $2;
SELECT status, FLOOR(date_part('epoch', CASE WHEN COALESCE(queue_run_at, run_at) > $1 OR created_at > $2 THEN NULL WHEN COALESCE(queue_run_at, run_at) < $3 AND created_at < $4 THEN $5 WHEN COALESCE(queue_run_at, run_at) > created_at THEN COALESCE(queue_run_at, run_at) ELSE created_at END ))::BIGINT / 3600 AS due_step, FLOOR(date_part('epoch', finished_at ))::BIGINT / 3600 AS finished_step, COUNT(*) AS tasks
    FROM taskwheel_tasks WHERE status = 'pending' AND blocked > 0 AND kind = $6 GROUP BY 1, 2, 3;
SELECT 1 FROM taskwheel_tasks WHERE status = 'processing' AND kind = $1 LIMIT 1 OFFSET $2;
SELECT status, FLOOR(date_part('epoch', CASE WHEN COALESCE(queue_run_at, run_at) > $1 OR created_at > $2 THEN NULL WHEN COALESCE(queue_run_at, run_at) < $3 AND created_at < $4 THEN $5 WHEN COALESCE(queue_run_at, run_at) > created_at THEN COALESCE(queue_run_at, run_at) ELSE created_at END ))::BIGINT / 3600 AS due_step, FLOOR(date_part('epoch', finished_at ))::BIGINT / 3600 AS finished_step, COUNT(*) AS tasks
    FROM taskwheel_tasks WHERE status = 'processing' AND kind = $6 GROUP BY 1, 2, 3;
SELECT 1 FROM taskwheel_tasks
    WHERE kind = ANY($1) AND status = ANY($2) AND num_nonnulls(task_key) IN (0, 1) AND finished_at >= $3 AND finished_at <= $4 LIMIT 1 OFFSET $5;
SELECT status, FLOOR(date_part('epoch', CASE WHEN COALESCE(queue_run_at, run_at) > $1 OR created_at > $2 THEN NULL WHEN COALESCE(queue_run_at, run_at) < $3 AND created_at < $4 THEN $5 WHEN COALESCE(queue_run_at, run_at) > created_at THEN COALESCE(queue_run_at, run_at) ELSE created_at END ))::BIGINT / 3600 AS due_step, FLOOR(date_part('epoch', finished_at ))::BIGINT / 3600 AS finished_step, COUNT(*) AS tasks
    FROM taskwheel_tasks
    WHERE kind = ANY($6) AND status = ANY($7) AND num_nonnulls(task_key) IN (0, 1) AND finished_at >= $8 AND finished_at <= $9
    GROUP BY 1, 2, 3;
SELECT (SELECT id FROM taskwheel_tasks WHERE id BETWEEN $1 AND $2 ORDER BY id ASC LIMIT 1) AS low , (SELECT id
    FROM taskwheel_tasks WHERE id BETWEEN $3 AND $4 ORDER BY id DESC LIMIT 1) AS high;
SELECT status, FLOOR(date_part('epoch', CASE WHEN COALESCE(queue_run_at, run_at) > $1 OR created_at > $2 THEN NULL WHEN COALESCE(queue_run_at, run_at) < $3 AND created_at < $4 THEN $5 WHEN COALESCE(queue_run_at, run_at) > created_at THEN COALESCE(queue_run_at, run_at) ELSE created_at END ))::BIGINT / 3600 AS due_step, FLOOR(date_part('epoch', finished_at ))::BIGINT / 3600 AS finished_step, COUNT(*) AS tasks
    FROM taskwheel_tasks
    WHERE id = ANY($6) AND CASE WHEN status = 'pending' AND blocked = 0 AND kind = $7 THEN 1 ELSE 0 END = 1
    GROUP BY 1, 2, 3; -- 3 times
COMMIT;

-- List a rare kind
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SELECT (SELECT id FROM taskwheel_tasks WHERE id BETWEEN $1 AND $2 ORDER BY id ASC LIMIT 1) AS low , (SELECT id
    FROM taskwheel_tasks WHERE id BETWEEN $3 AND $4 ORDER BY id DESC LIMIT 1) AS high;
SELECT id FROM taskwheel_tasks WHERE id BETWEEN $1 AND $2 AND CASE WHEN kind = $3 THEN 1 ELSE 0 END = 1
    ORDER BY id DESC LIMIT $4;
SELECT 1 FROM taskwheel_tasks
    WHERE kind = ANY($1) AND status = ANY($2) AND num_nonnulls(task_key) IN (0, 1) AND finished_at >= $3 LIMIT 1 OFFSET $4;
SELECT 1 FROM taskwheel_tasks WHERE status = 'pending' AND blocked = 0 AND kind = $1 LIMIT 1 OFFSET $2;
SELECT 1 FROM taskwheel_tasks WHERE status = 'pending' AND blocked > 0 AND kind = $1 LIMIT 1 OFFSET $2;
SELECT 1 FROM taskwheel_tasks WHERE status = 'processing' AND kind = $1 LIMIT 1 OFFSET $2;
SELECT id FROM taskwheel_tasks
    WHERE kind = ANY($1) AND status = ANY($2) AND num_nonnulls(task_key) IN (0, 1) AND finished_at >= $3 AND CASE WHEN id BETWEEN $4 AND $5 THEN 1 ELSE 0 END = 1
    ORDER BY id + 0 DESC LIMIT $6;
SELECT id FROM taskwheel_tasks
    WHERE status = 'pending' AND blocked = 0 AND kind = $1 AND CASE WHEN id BETWEEN $2 AND $3 THEN 1 ELSE 0 END = 1
    ORDER BY id + 0 DESC LIMIT $4;
SELECT id FROM taskwheel_tasks
    WHERE status = 'pending' AND blocked > 0 AND kind = $1 AND CASE WHEN id BETWEEN $2 AND $3 THEN 1 ELSE 0 END = 1
    ORDER BY id + 0 DESC LIMIT $4;
SELECT id FROM taskwheel_tasks
    WHERE status = 'processing' AND kind = $1 AND CASE WHEN id BETWEEN $2 AND $3 THEN 1 ELSE 0 END = 1
    ORDER BY id + 0 DESC LIMIT $4;
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, SUBSTR(payload, 1, 204) AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks WHERE id = ANY($1);
COMMIT;

-- List a schedule's pending tasks
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SELECT (SELECT id FROM taskwheel_tasks WHERE id BETWEEN $1 AND $2 ORDER BY id ASC LIMIT 1) AS low , (SELECT id
    FROM taskwheel_tasks WHERE id BETWEEN $3 AND $4 ORDER BY id DESC LIMIT 1) AS high;
SELECT id FROM taskwheel_tasks
    WHERE id BETWEEN $1 AND $2 AND CASE WHEN status = ANY($3) THEN 1 ELSE 0 END = 1 AND CASE WHEN schedule_name = $4 THEN 1 ELSE 0 END = 1
    ORDER BY id DESC LIMIT $5;
SELECT 1 FROM taskwheel_tasks WHERE schedule_name = $1 LIMIT 1 OFFSET $2;
SELECT id FROM taskwheel_tasks
    WHERE schedule_name = $1 AND CASE WHEN id BETWEEN $2 AND $3 THEN 1 ELSE 0 END = 1 AND CASE WHEN status = ANY($4) THEN 1 ELSE 0 END = 1
    ORDER BY id + 0 DESC LIMIT $5;
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, SUBSTR(payload, 1, 204) AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks WHERE id = ANY($1);
COMMIT;

-- List tasks by time
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SELECT (SELECT id FROM taskwheel_tasks WHERE id BETWEEN $1 AND $2 ORDER BY id ASC LIMIT 1) AS low , (SELECT id
    FROM taskwheel_tasks WHERE id BETWEEN $3 AND $4 ORDER BY id DESC LIMIT 1) AS high;
SELECT id FROM taskwheel_tasks
    WHERE id BETWEEN $1 AND $2 AND CASE WHEN created_at >= $3 THEN 1 ELSE 0 END = 1 AND CASE WHEN created_at < $4 THEN 1 ELSE 0 END = 1
    ORDER BY id DESC LIMIT $5;
SELECT COALESCE((SELECT MIN(stored_at) FROM taskwheel_imports
    WHERE last_id >= task.id AND first_id <= task.id), task.created_at) AS stored_at FROM ( SELECT id, created_at
    FROM taskwheel_tasks WHERE id >= $1 ORDER BY id LIMIT 1) task; -- 24 times
SELECT MIN(first_id) AS low, MAX(last_id) AS high FROM taskwheel_imports WHERE latest >= $1 AND earliest < $2;
SELECT (SELECT id FROM taskwheel_tasks WHERE id BETWEEN $1 AND $2 ORDER BY id ASC LIMIT 1) AS low , (SELECT id
    FROM taskwheel_tasks WHERE id BETWEEN $3 AND $4 ORDER BY id DESC LIMIT 1) AS high;
SELECT id FROM taskwheel_tasks
    WHERE id BETWEEN $1 AND $2 AND CASE WHEN created_at >= $3 THEN 1 ELSE 0 END = 1 AND CASE WHEN created_at < $4 THEN 1 ELSE 0 END = 1
    ORDER BY id DESC LIMIT $5;
COMMIT;

-- List tasks by time of finish
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SELECT (SELECT id FROM taskwheel_tasks WHERE id BETWEEN $1 AND $2 ORDER BY id ASC LIMIT 1) AS low , (SELECT id
    FROM taskwheel_tasks WHERE id BETWEEN $3 AND $4 ORDER BY id DESC LIMIT 1) AS high;
SELECT id FROM taskwheel_tasks
    WHERE id BETWEEN $1 AND $2 AND CASE WHEN finished_at >= $3 THEN 1 ELSE 0 END = 1 AND CASE WHEN finished_at < $4 THEN 1 ELSE 0 END = 1
    ORDER BY id DESC LIMIT $5;
SELECT kind FROM taskwheel_tasks WHERE finished_at IS NOT NULL ORDER BY kind LIMIT 1;
SELECT kind FROM taskwheel_tasks WHERE finished_at IS NOT NULL AND kind > $1 ORDER BY kind LIMIT 1; -- 14 times
SELECT 1 FROM taskwheel_tasks
    WHERE kind = ANY($1) AND status = ANY($2) AND num_nonnulls(task_key) IN (0, 1) AND finished_at >= $3 AND finished_at < $4 LIMIT 1 OFFSET $5;
SELECT id FROM taskwheel_tasks
    WHERE kind = ANY($1) AND status = ANY($2) AND num_nonnulls(task_key) IN (0, 1) AND finished_at >= $3 AND finished_at < $4 AND CASE WHEN id BETWEEN $5 AND $6 THEN 1 ELSE 0 END = 1 AND CASE WHEN finished_at >= $7 THEN 1 ELSE 0 END = 1 AND CASE WHEN finished_at < $8 THEN 1 ELSE 0 END = 1
    ORDER BY id + 0 DESC LIMIT $9;
COMMIT;

-- List the tasks that wait to retry
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SELECT (SELECT id FROM taskwheel_tasks WHERE id BETWEEN $1 AND $2 ORDER BY id ASC LIMIT 1) AS low , (SELECT id
    FROM taskwheel_tasks WHERE id BETWEEN $3 AND $4 ORDER BY id DESC LIMIT 1) AS high;
SELECT id FROM taskwheel_tasks
    WHERE id BETWEEN $1 AND $2 AND CASE WHEN status = ANY($3) THEN 1 ELSE 0 END = 1 AND CASE WHEN status <> 'pending' OR blocked = 0 AND COALESCE(queue_run_at, run_at) > statement_timestamp() AND parked_at IS NULL AND attempts > 0 THEN 1 ELSE 0 END = 1
    ORDER BY id DESC LIMIT $4;
SELECT 1 FROM taskwheel_tasks
    WHERE status = 'pending' AND blocked = 0 AND run_at > statement_timestamp() LIMIT 1 OFFSET $1;
SELECT id FROM taskwheel_tasks
    WHERE status = 'pending' AND blocked = 0 AND run_at > statement_timestamp() AND CASE WHEN id BETWEEN $1 AND $2 THEN 1 ELSE 0 END = 1 AND CASE WHEN status <> 'pending' OR blocked = 0 AND COALESCE(queue_run_at, run_at) > statement_timestamp() AND parked_at IS NULL AND attempts > 0 THEN 1 ELSE 0 END = 1
    ORDER BY id + 0 DESC LIMIT $3;
SELECT id, kind, task_key, priority, status, run_at, created_at, started_at, finished_at, attempts, max_attempts, recoveries, last_error, failures, consumer, lease, token, cancel_requested, serial_key, blocked, continue_on_failure, metadata, schedule_name, scheduled_for, policy, policy_key, policy_micros, expires_at, failure_cause, hook, hook_for, parent_id, parked_at, workflow, has_steps, has_dependents, partition_key, queue_run_at, SUBSTR(payload, 1, 204) AS payload, NULL AS checkpoint, NULL AS output
    FROM taskwheel_tasks WHERE id = ANY($1);
COMMIT;

-- List tasks by error
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SELECT (SELECT id FROM taskwheel_tasks WHERE id BETWEEN $1 AND $2 ORDER BY id ASC LIMIT 1) AS low , (SELECT id
    FROM taskwheel_tasks WHERE id BETWEEN $3 AND $4 ORDER BY id DESC LIMIT 1) AS high;
SELECT id FROM taskwheel_tasks
    WHERE id BETWEEN $1 AND $2 AND CASE WHEN last_error IS NOT NULL THEN 1 ELSE 0 END = 1
    ORDER BY id DESC LIMIT $3;
SELECT (SELECT id FROM taskwheel_tasks WHERE id BETWEEN $1 AND $2 ORDER BY id ASC LIMIT 1) AS low , (SELECT id
    FROM taskwheel_tasks WHERE id BETWEEN $3 AND $4 ORDER BY id DESC LIMIT 1) AS high;
SELECT id FROM taskwheel_tasks
    WHERE id BETWEEN $1 AND $2 AND CASE WHEN last_error IS NOT NULL THEN 1 ELSE 0 END = 1
    ORDER BY id DESC LIMIT $3;
SELECT id, last_error FROM taskwheel_tasks WHERE id = ANY($1);
SELECT (SELECT id FROM taskwheel_tasks WHERE id BETWEEN $1 AND $2 ORDER BY id ASC LIMIT 1) AS low , (SELECT id
    FROM taskwheel_tasks WHERE id BETWEEN $3 AND $4 ORDER BY id DESC LIMIT 1) AS high;
SELECT id FROM taskwheel_tasks
    WHERE id BETWEEN $1 AND $2 AND CASE WHEN last_error IS NOT NULL THEN 1 ELSE 0 END = 1
    ORDER BY id DESC LIMIT $3;
SELECT id, last_error FROM taskwheel_tasks WHERE id = ANY($1);
COMMIT;

-- Import tasks
SELECT MAX(version) AS version, MAX(COALESCE(usable_from, version)) AS usable_from FROM taskwheel_migrations;
SELECT statement_timestamp() AS now;
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SELECT statement_timestamp() AS now;
INSERT INTO taskwheel_tasks (id, kind, payload, task_key, run_at, status, created_at, finished_at, attempts, last_error) SELECT *
    FROM ( SELECT nextval('taskwheel_tasks_id_seq'), *
    FROM ( SELECT unnest($1), unnest($2), unnest($3), unnest($4), unnest($5), unnest($6), unnest($7), unnest($8), unnest($9) ) given (kind, payload, task_key, run_at, status, created_at, finished_at, attempts, last_error) OFFSET 0) numbered
    ORDER BY kind COLLATE "C", task_key COLLATE "C" ON CONFLICT (kind, task_key)
    WHERE task_key IS NOT NULL DO NOTHING RETURNING id, kind, task_key;
INSERT INTO taskwheel_imports (first_id, last_id, earliest, latest, stored_at) VALUES ($1, $2, $3, $4, $5);
COMMIT;

-- Empty payloads
SELECT MAX(version) AS version, MAX(COALESCE(usable_from, version)) AS usable_from FROM taskwheel_migrations;
SELECT name FROM taskwheel_cursors WHERE terms LIKE $1 OR earlier_terms LIKE $2;
SELECT found.*
    FROM unnest($1, $2, $3) WITH ORDINALITY lookup (name, number, most, place), LATERAL ( SELECT id, schedule_name, finished_at
    FROM taskwheel_tasks WHERE schedule_name BETWEEN lookup.name AND lookup.name
    ORDER BY schedule_name DESC, id DESC LIMIT 1 ) found;
SELECT statement_timestamp() AS now, statement_timestamp() - $1 * INTERVAL '1 microsecond' AS cutoff, (SELECT COUNT(*)
    FROM taskwheel_imports) AS imports, (SELECT done_before FROM taskwheel_emptied
    WHERE kind = $2 AND keyed = $3 AND imports = (SELECT COUNT(*) FROM taskwheel_imports)) AS done_before;
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SELECT finished_at FROM taskwheel_tasks
    WHERE kind = $1 AND status = 'succeeded' AND num_nonnulls(task_key) = $2 AND finished_at >= $3 AND finished_at <= $4
    ORDER BY finished_at LIMIT 1 OFFSET 2000;
COMMIT;
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SELECT id FROM taskwheel_tasks
    WHERE kind = $1 AND status = 'succeeded' AND num_nonnulls(task_key) = $2 AND finished_at >= $3 AND finished_at <= $4 AND CASE WHEN payload <> 'null' THEN 1 ELSE 0 END = 1 LIMIT $5;
COMMIT;
INSERT INTO taskwheel_emptied (kind, keyed, done_before, imports) VALUES ($1, $2, $3, $4)
    ON CONFLICT (kind, keyed) DO UPDATE SET done_before = excluded.done_before, imports = excluded.imports;
SELECT statement_timestamp() AS now, statement_timestamp() - $1 * INTERVAL '1 microsecond' AS cutoff, (SELECT COUNT(*)
    FROM taskwheel_imports) AS imports, (SELECT done_before FROM taskwheel_emptied
    WHERE kind = $2 AND keyed = $3 AND imports = (SELECT COUNT(*) FROM taskwheel_imports)) AS done_before;
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SELECT finished_at FROM taskwheel_tasks
    WHERE kind = $1 AND status = 'succeeded' AND num_nonnulls(task_key) = $2 AND finished_at >= $3 AND finished_at <= $4
    ORDER BY finished_at LIMIT 1 OFFSET 2000;
COMMIT;
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
SELECT id FROM taskwheel_tasks
    WHERE kind = $1 AND status = 'succeeded' AND num_nonnulls(task_key) = $2 AND finished_at >= $3 AND finished_at <= $4 AND CASE WHEN payload <> 'null' THEN 1 ELSE 0 END = 1 LIMIT $5;
COMMIT;
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), set_config('client_encoding', getdatabaseencoding(), TRUE);
UPDATE taskwheel_tasks SET payload = 'null' WHERE id = ANY($1);
COMMIT;
INSERT INTO taskwheel_emptied (kind, keyed, done_before, imports) VALUES ($1, $2, $3, $4)
    ON CONFLICT (kind, keyed) DO UPDATE SET done_before = excluded.done_before, imports = excluded.imports;

-- Renew a lease
UPDATE taskwheel_leases
    SET renewed_at = statement_timestamp(), expires_at = statement_timestamp() + $1 * INTERVAL '1 microsecond'
    WHERE id = $2 AND expires_at > statement_timestamp();
SELECT id FROM taskwheel_tasks WHERE cancel_requested AND lease = $1 AND status IS NOT DISTINCT
    FROM 'processing';

-- Close a lease
DELETE FROM taskwheel_leases WHERE id = $1;

-- Listen for wake-ups
SELECT 'taskwheel_' || 'taskwheel_tasks'::regclass::oid;
LISTEN "taskwheel_…";

-- Enqueue in the caller's transaction, and wake other processes
WITH added AS ( INSERT INTO taskwheel_tasks (kind, payload)
    VALUES ($1,$2) RETURNING id) SELECT string_agg(int8send(id), '') AS ids FROM added;
SELECT pg_notify('taskwheel_' || 'taskwheel_tasks'::regclass::oid, message) FROM unnest($1) message;

-- Enqueue, and wake other processes
WITH added AS ( INSERT INTO taskwheel_tasks (kind, payload)
    VALUES ($1,$2) RETURNING id) SELECT string_agg(int8send(id), '') AS ids FROM added;
SELECT pg_notify('taskwheel_' || 'taskwheel_tasks'::regclass::oid, message) FROM unnest($1) message;
