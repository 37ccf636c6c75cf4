-- The tables of the old system. Its times are local, at +08:00, and its keys ignore case.

CREATE TABLE sys_task_config (
    task_name       VARCHAR(64) NOT NULL PRIMARY KEY,
    cron_expression VARCHAR(32) NOT NULL,
    task_status     TINYINT NOT NULL DEFAULT 1,
    remark          VARCHAR(255)
) CHARACTER SET utf8mb4 COLLATE utf8mb4_general_ci;

-- The status is PENDING, PROCESSING, SUCCESS or FAILED.
CREATE TABLE activity_task_record (
    id              BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
    biz_key         VARCHAR(128) NOT NULL UNIQUE,
    payload         TEXT NOT NULL,
    status          VARCHAR(16) NOT NULL,
    retry_count     INT NOT NULL DEFAULT 0,
    last_error      VARCHAR(512),
    next_retry_time DATETIME,
    update_time     DATETIME NOT NULL
) CHARACTER SET utf8mb4 COLLATE utf8mb4_general_ci;

CREATE TABLE reward_ledger (
    id      BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
    user_id BIGINT NOT NULL,
    points  BIGINT NOT NULL
);
