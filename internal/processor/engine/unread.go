package engine

import (
	"strings"
	"sync"

	"go.uber.org/zap"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/judge"
)

// maxUnreadScopes bounds the scopes that are logged, and so kept. The metric counts the spans of all.
const maxUnreadScopes = 1000

// unreadLog names each scope that has unread spans once.
type unreadLog struct {
	mu     sync.Mutex
	logged map[string]bool
}

func (l *unreadLog) note(logger *zap.Logger, unread []judge.Unread) {
	if len(unread) == 0 {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, span := range unread {
		if l.logged[span.Scope] || len(l.logged) == maxUnreadScopes {
			continue
		}
		if l.logged == nil {
			l.logged = map[string]bool{}
		}
		l.logged[strings.Clone(span.Scope)] = true
		logger.Warn("Spans look like model calls or tools, and no dialect reads them, so they are not billed; declare their keys under dialects",
			zap.String("scope", span.Scope), zap.Strings("keys", span.Keys))
	}
}
