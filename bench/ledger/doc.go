// Package ledger measures the commands and the server on large inputs. It needs Linux.
// A benchmark fails if an answer is not exact, or a target is missed.
package ledger
