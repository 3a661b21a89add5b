package tracefile

import "go.opentelemetry.io/collector/pdata/plog"

var (
	resourceLogsMessage = newMessage("scopeLogs=instrumentationLibraryLogs", "resource schemaUrl")
	scopeLogsMessage    = newMessage("logRecords", "scope=instrumentationLibrary schemaUrl")
	logRecordMessage    = newMessage("", "timeUnixNano observedTimeUnixNano eventName body attributes traceId spanId")
)

// resourceLogs reads as much of OTLP logs as the ledger needs.
func (c *converter) resourceLogs(entry field, dest plog.ResourceLogs) {
	entry = c.message(entry, resourceLogsMessage)
	c.attributes(c.message(entry.get("resource"), resourceMessage), dest.Resource(), c.keyValues)
	for f := range c.list(entry, "scopeLogs") {
		f, dest := c.message(f, scopeLogsMessage), dest.ScopeLogs().AppendEmpty()
		scope := c.message(f.get("scope"), scopeMessage)
		dest.Scope().SetName(c.text(scope.get("name")))
		dest.Scope().SetVersion(c.text(scope.get("version")))
		for f := range c.list(f, "logRecords") {
			f, record := c.message(field{f.node, "a log record"}, logRecordMessage), dest.LogRecords().AppendEmpty()
			record.SetTimestamp(c.nanoseconds(f.get("timeUnixNano")))
			record.SetObservedTimestamp(c.nanoseconds(f.get("observedTimeUnixNano")))
			record.SetEventName(c.text(f.get("eventName")))
			record.SetTraceID(c.traceID(f.get("traceId")))
			record.SetSpanID(c.spanID(f.get("spanId")))
			c.anyValue(f.get("body"), record.Body())
			c.attributes(f, record, c.keyValues)
		}
	}
}

func (d *documents) readLogsEntry() error {
	defer d.discardAfter()()
	entry, err := d.value()
	if err != nil {
		return err
	}
	var c converter
	batch := plog.NewLogs()
	if c.resourceLogs(field{&entry, "an entry"}, batch.ResourceLogs().AppendEmpty()); c.fault != "" {
		return d.faultOf(&c)
	}
	return d.emitLogs(batch)
}

// emitLogs counts logs as content, where the caller wants them.
func (d *decoder) emitLogs(batch plog.Logs) error {
	if batch.LogRecordCount() == 0 {
		return nil
	}
	if d.sawSpans = true; d.otherJSON != nil {
		return d.otherJSON
	}
	if err := d.visitLogs(batch); err != nil {
		return visitError{err}
	}
	return nil
}
