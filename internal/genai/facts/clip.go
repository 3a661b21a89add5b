package facts

import (
	"fmt"
	"strings"
)

// maxTextBytes is far above any name or id. Facts are written back on spans, and kept in history.
const maxTextBytes = 512

// Clip shortens a text that is too long to be a name or an id. It says what it
// left out, with a digest that keeps different texts apart.
func Clip(text string) string {
	if len(text) <= maxTextBytes {
		return text
	}
	const kept = maxTextBytes - 64
	return fmt.Sprintf("%s… (%d more bytes, %08x)", strings.ToValidUTF8(text[:kept], ""), len(text)-kept, Digest(text))
}

// ClipTexts clips every text that comes from the span.
func (s *Span) ClipTexts() {
	clip := func(texts ...*string) {
		for _, text := range texts {
			if len(*text) > maxTextBytes {
				*text = Clip(*text)
			}
		}
	}
	clip(&s.Name, &s.CallID, &s.Arrived.CallID, &s.EchoedID, &s.Provider, &s.Model, &s.ResponseID, &s.RequestID, &s.BadOutcome, &s.UnreadScope)
	clip(&s.Terms.OtherModel, &s.Terms.Host, &s.Terms.Tier, &s.Terms.AskedTier, &s.Terms.Speed, &s.MCPServer, &s.UnreadKey)
	for i := range s.Requests {
		clip(&s.Requests[i].ID, &s.Requests[i].Name)
	}
	for i := range s.Answers {
		clip(&s.Answers[i].ID, &s.Answers[i].Name)
	}
}
