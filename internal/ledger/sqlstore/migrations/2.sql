-- Settling moves the records of version 1 to the inbox, a few thousand at a time, and then drops their table.
ALTER TABLE agent_ledger_records RENAME TO agent_ledger_records_v1;

-- Batches of records that have been acknowledged, and are not settled yet.
CREATE TABLE agent_ledger_inbox (id {serial}, records INTEGER NOT NULL, batch {bytes} NOT NULL);

-- One row. Whoever changes anything but the inbox raises generation.
CREATE TABLE agent_ledger_state (
	generation     BIGINT NOT NULL,
	next_id        BIGINT NOT NULL,
	closed_until   BIGINT NOT NULL,
	deleted_before BIGINT NOT NULL,
	-- Version 1 kept no totals of what it deleted.
	lost_before    BIGINT NOT NULL,
	prices         TEXT NOT NULL,
	priced_until   BIGINT NOT NULL
);
INSERT INTO agent_ledger_state SELECT 0, 1, 0, deleted_before_unix_nano, deleted_before_unix_nano, '', 9223372036854775807 FROM agent_ledger_retention;
DROP TABLE agent_ledger_retention;

CREATE TABLE agent_ledger_prices (digest {key} PRIMARY KEY, files {bytes} NOT NULL);
CREATE TABLE agent_ledger_closes (closed_until {id}, closed_at BIGINT NOT NULL, prices TEXT NOT NULL);

-- Traces are numbered in order of arrival, so that the tables below grow at their ends.
CREATE TABLE agent_ledger_traces (
	id         {id},
	trace_key  {key} NOT NULL UNIQUE,
	first_time BIGINT NOT NULL,
	last_time  BIGINT NOT NULL,
	-- When a trace that only states dimensions was stored, or 0.
	idle_since BIGINT NOT NULL
);
CREATE INDEX agent_ledger_traces_time ON agent_ledger_traces (last_time);
CREATE INDEX agent_ledger_traces_idle ON agent_ledger_traces (idle_since) WHERE idle_since > 0;

CREATE TABLE agent_ledger_records (
	id             {id},
	trace          BIGINT NOT NULL,
	trace_id       TEXT NOT NULL,
	record_id      TEXT NOT NULL,
	time_unix_nano BIGINT NOT NULL,
	event          TEXT NOT NULL,
	span_id        TEXT NOT NULL,
	tenant         TEXT NOT NULL,
	service        TEXT NOT NULL,
	dimensions     TEXT NOT NULL,
	attributes     TEXT NOT NULL,
	facts          {bytes}
);
CREATE INDEX agent_ledger_records_trace ON agent_ledger_records (trace);

-- The keys by which a new record finds the traces that it may bear on.
CREATE TABLE agent_ledger_far_keys (
	hash  BIGINT NOT NULL,
	side  INTEGER NOT NULL,
	trace BIGINT NOT NULL,
	day   INTEGER NOT NULL,
	PRIMARY KEY (hash, side, trace)
) {clustered};
CREATE TABLE agent_ledger_near_keys (minute BIGINT NOT NULL, postings {bytes} NOT NULL);
CREATE INDEX agent_ledger_near_keys_minute ON agent_ledger_near_keys (minute);

CREATE TABLE agent_ledger_groups (
	id         {id},
	digest     BIGINT UNIQUE,
	service    TEXT NOT NULL,
	agent      TEXT NOT NULL,
	provider   TEXT NOT NULL,
	model      TEXT NOT NULL,
	dimensions TEXT NOT NULL
);
CREATE TABLE agent_ledger_classes (
	id          {id},
	digest      BIGINT NOT NULL UNIQUE,
	priced      BOOLEAN NOT NULL,
	doubt       TEXT NOT NULL,
	tier        TEXT NOT NULL,
	usage_month TEXT NOT NULL,
	class       TEXT NOT NULL
);

-- A row of a closed month never changes. A later revision takes it back, with requests = -1.
CREATE TABLE agent_ledger_requests (
	trace              BIGINT NOT NULL,
	id                 BIGINT NOT NULL,
	revision           INTEGER NOT NULL,
	time_unix_nano     BIGINT NOT NULL,
	group_id           BIGINT NOT NULL,
	class_id           BIGINT NOT NULL,
	traced             BOOLEAN NOT NULL,
	requests           INTEGER NOT NULL,
	input_tokens       BIGINT NOT NULL,
	output_tokens      BIGINT NOT NULL,
	cache_read_tokens  BIGINT NOT NULL,
	cache_write_tokens BIGINT NOT NULL,
	reasoning_tokens   BIGINT NOT NULL,
	cost               {float} NOT NULL,
	response_id        TEXT NOT NULL,
	rest               {bytes} NOT NULL,
	PRIMARY KEY (trace, id, revision)
) {clustered};
CREATE INDEX agent_ledger_requests_time ON agent_ledger_requests (time_unix_nano);

-- The traces with requests on a day lie within these bounds.
CREATE TABLE agent_ledger_days (day {id}, first_trace BIGINT NOT NULL, last_trace BIGINT NOT NULL);

CREATE TABLE agent_ledger_totals (
	day                INTEGER NOT NULL,
	group_id           BIGINT NOT NULL,
	class_id           BIGINT NOT NULL,
	requests           BIGINT NOT NULL,
	input_tokens       BIGINT NOT NULL,
	output_tokens      BIGINT NOT NULL,
	cache_read_tokens  BIGINT NOT NULL,
	cache_write_tokens BIGINT NOT NULL,
	reasoning_tokens   BIGINT NOT NULL,
	cost               {float} NOT NULL,
	-- The whole row as one text, which is several times as fast to read as its columns.
	packed             TEXT NOT NULL,
	PRIMARY KEY (day, group_id, class_id)
) {clustered};

CREATE TABLE agent_ledger_calls (
	trace           BIGINT NOT NULL,
	id              BIGINT NOT NULL,
	time_unix_nano  BIGINT NOT NULL,
	group_id        BIGINT NOT NULL,
	traced          BOOLEAN NOT NULL,
	call_id         TEXT NOT NULL,
	name            TEXT NOT NULL,
	mcp_server      TEXT NOT NULL,
	-- It is empty in a row that is no call, and only carries a doubt.
	outcome         TEXT NOT NULL,
	failed          BOOLEAN NOT NULL,
	attempts        INTEGER NOT NULL,
	decided_by      TEXT NOT NULL,
	arguments       TEXT NOT NULL,
	findings        TEXT NOT NULL,
	doubts          INTEGER NOT NULL,
	answer_trace_id {key} NOT NULL,
	rest            {bytes} NOT NULL,
	PRIMARY KEY (trace, id)
) {clustered};
CREATE INDEX agent_ledger_calls_time ON agent_ledger_calls (time_unix_nano);
CREATE INDEX agent_ledger_calls_unusual ON agent_ledger_calls (time_unix_nano) WHERE outcome <> 'executed' OR findings <> '';
CREATE INDEX agent_ledger_calls_doubtful ON agent_ledger_calls (time_unix_nano) WHERE doubts <> 0;
CREATE INDEX agent_ledger_calls_answer ON agent_ledger_calls (answer_trace_id) WHERE answer_trace_id <> '';

CREATE TABLE agent_ledger_findings (
	trace          BIGINT NOT NULL,
	position       INTEGER NOT NULL,
	time_unix_nano BIGINT NOT NULL,
	group_id       BIGINT NOT NULL,
	rule           TEXT NOT NULL,
	level          TEXT NOT NULL,
	repaired       BOOLEAN NOT NULL,
	PRIMARY KEY (trace, position)
) {clustered};
CREATE INDEX agent_ledger_findings_time ON agent_ledger_findings (time_unix_nano, group_id, rule, level, repaired);

CREATE VIEW agent_requests AS
SELECT {request_id} AS request_id, {time} AS time, r.time_unix_nano,
	CASE WHEN r.traced THEN t.trace_key ELSE '' END AS trace_id, r.response_id,
	g.service, g.agent, g.provider, g.model, {dimensions} AS dimensions, c.tier,
	CASE WHEN c.doubt = 'record_damaged' THEN 0 ELSE r.requests END AS requests,
	r.input_tokens, r.output_tokens, r.cache_read_tokens, r.cache_write_tokens, r.reasoning_tokens,
	CASE WHEN c.priced THEN r.cost END AS cost, nullif(c.doubt, '') AS doubt,
	CASE WHEN c.usage_month = '' THEN {month} ELSE c.usage_month END AS usage_month
FROM agent_ledger_requests r
JOIN agent_ledger_traces t ON t.id = r.trace
JOIN agent_ledger_groups g ON g.id = r.group_id
JOIN agent_ledger_classes c ON c.id = r.class_id;

CREATE VIEW agent_calls AS
SELECT r.call_id, {time} AS time, r.time_unix_nano,
	CASE WHEN r.traced THEN t.trace_key ELSE '' END AS trace_id, r.answer_trace_id,
	g.service, g.agent, g.provider, g.model, {dimensions} AS dimensions,
	r.name, r.outcome, r.failed, r.attempts, r.decided_by, r.mcp_server, r.arguments, r.findings, r.doubts <> 0 AS doubtful
FROM agent_ledger_calls r
JOIN agent_ledger_traces t ON t.id = r.trace
JOIN agent_ledger_groups g ON g.id = r.group_id
WHERE r.outcome <> '';

CREATE VIEW agent_findings AS
SELECT {time} AS time, r.time_unix_nano, t.trace_key AS trace_id,
	g.service, g.agent, {dimensions} AS dimensions, r.rule, r.level, r.repaired
FROM agent_ledger_findings r
JOIN agent_ledger_traces t ON t.id = r.trace
JOIN agent_ledger_groups g ON g.id = r.group_id;

CREATE VIEW agent_daily AS
SELECT {day} AS day, g.service, g.agent, g.provider, g.model, {dimensions} AS dimensions,
	CAST(sum(CASE WHEN c.doubt = 'record_damaged' THEN 0 ELSE d.requests END) AS BIGINT) AS requests,
	CAST(sum(d.input_tokens) AS BIGINT) AS input_tokens,
	CAST(sum(d.output_tokens) AS BIGINT) AS output_tokens,
	CAST(sum(d.cache_read_tokens) AS BIGINT) AS cache_read_tokens,
	CAST(sum(d.cache_write_tokens) AS BIGINT) AS cache_write_tokens,
	CAST(sum(d.reasoning_tokens) AS BIGINT) AS reasoning_tokens,
	sum(CASE WHEN c.priced THEN d.cost END) AS cost,
	CAST(sum(CASE WHEN c.priced OR c.doubt = 'record_damaged' THEN 0 ELSE d.requests END) AS BIGINT) AS unpriced_requests,
	CAST(sum(CASE WHEN c.doubt = '' THEN 0 ELSE d.requests END) AS BIGINT) AS doubtful_requests
FROM agent_ledger_totals d
JOIN agent_ledger_groups g ON g.id = d.group_id
JOIN agent_ledger_classes c ON c.id = d.class_id
GROUP BY d.day, g.service, g.agent, g.provider, g.model, g.dimensions;
