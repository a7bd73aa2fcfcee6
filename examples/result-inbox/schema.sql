CREATE TABLE IF NOT EXISTS task_results (
  task_id        VARBINARY(255) NOT NULL COMMENT '任务编号 / The task',
  business_key   VARBINARY(255) NOT NULL COMMENT '业务单号 / Your own reference',
  state          VARCHAR(32) NOT NULL COMMENT '任务状态 / The state of the task',
  version        BIGINT NOT NULL COMMENT '已应用的最高任务版本 / The highest version applied',
  result         MEDIUMTEXT NOT NULL COMMENT '任务结果，原样保存的 JSON / The result, as the JSON text that was sent',
  error          TEXT NOT NULL COMMENT '失败原因 / Why the task did not succeed',
  applied_events BIGINT NOT NULL COMMENT '已应用的事件数，重复事件不计入 / How many events were applied; duplicates do not count',
  PRIMARY KEY (task_id),
  KEY by_business_key (business_key)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COMMENT='每个任务的最新结果 / The latest result of each task'
