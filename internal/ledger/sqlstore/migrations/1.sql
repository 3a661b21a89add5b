CREATE TABLE agent_ledger_records (
	trace_id       {key} NOT NULL,
	record_id      {key} NOT NULL,
	time_unix_nano BIGINT NOT NULL,
	event          TEXT NOT NULL,
	covered        BOOLEAN NOT NULL,
	span_id        TEXT NOT NULL,
	tenant         TEXT NOT NULL,
	service        TEXT NOT NULL,
	dimensions     TEXT NOT NULL,
	attributes     TEXT NOT NULL,
	facts          {bytes},
	PRIMARY KEY (trace_id, record_id)
) {clustered};
CREATE INDEX agent_ledger_records_time ON agent_ledger_records (time_unix_nano);
CREATE TABLE agent_ledger_retention (deleted_before_unix_nano BIGINT NOT NULL);
INSERT INTO agent_ledger_retention VALUES (0);
