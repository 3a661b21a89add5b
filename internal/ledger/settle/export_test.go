package settle

func (l *Ledger) SetStepBytes(bytes int) { l.stepBytes = bytes }
