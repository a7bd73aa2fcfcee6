CREATE TABLE IF NOT EXISTS orbit_inbox (
  id      BIGINT NOT NULL AUTO_INCREMENT COMMENT '收件箱编号 / The inbox',
  purpose VARBINARY(255) NOT NULL COMMENT '消费用途，不同用途互不影响 / What the events are used for; purposes are independent',
  queue   VARBINARY(255) NOT NULL COMMENT '事件所属的队列 / The queue that the events come from',
  horizon BIGINT NOT NULL DEFAULT 0 COMMENT '早于此时刻（Unix 微秒）的事件可能已被清理 / Events before this Unix microsecond may have been pruned',
  PRIMARY KEY (id),
  UNIQUE KEY by_purpose (purpose, queue)
) ENGINE=InnoDB COMMENT='每个用途和队列一行 / One row for each purpose and queue';

CREATE TABLE IF NOT EXISTS orbit_inbox_tasks (
  task_id    VARBINARY(255) NOT NULL COMMENT '任务编号 / The task',
  inbox_id   BIGINT NOT NULL COMMENT '收件箱编号 / The inbox',
  event_time BIGINT NOT NULL COMMENT '最新事件的时间（Unix 微秒） / The Unix microsecond of its newest event',
  PRIMARY KEY (task_id, inbox_id)
) ENGINE=InnoDB COMMENT='处理某任务的事件前先锁定它的行 / The row to lock before handling an event of a task';

CREATE TABLE IF NOT EXISTS orbit_inbox_events (
  task_id    VARBINARY(255) NOT NULL COMMENT '任务编号 / The task',
  inbox_id   BIGINT NOT NULL COMMENT '收件箱编号 / The inbox',
  version    BIGINT NOT NULL COMMENT '事件中的任务版本 / The version of the task in the event',
  event_id   VARBINARY(255) NOT NULL COMMENT '事件编号 / The event',
  digest     VARBINARY(64) NOT NULL COMMENT '规范化事件的 SHA-256（十六进制） / SHA-256 of the canonical event, in hexadecimal',
  event_time BIGINT NOT NULL COMMENT '事件时间（Unix 微秒） / The Unix microsecond of the event',
  PRIMARY KEY (task_id, inbox_id, version),
  UNIQUE KEY by_event (event_id, inbox_id)
) ENGINE=InnoDB COMMENT='已接收的事件，与业务变更在同一事务中提交 / Events received, each committed together with its effect';
