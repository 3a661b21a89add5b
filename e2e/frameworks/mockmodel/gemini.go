package mockmodel

import "net/http"

// Gemini's prompt holds the cache, but its candidates leave out the thoughts. It omits a count of zero.
func geminiUsage(u Usage) object {
	usage := object{"promptTokenCount": u.Input, "candidatesTokenCount": u.Output - u.Reasoning, "totalTokenCount": u.Input + u.Output}
	if u.CacheRead > 0 {
		usage["cachedContentTokenCount"] = u.CacheRead
	}
	if u.Reasoning > 0 {
		usage["thoughtsTokenCount"] = u.Reasoning
	}
	return usage
}

func geminiCandidate(parts ...object) object {
	return object{"index": 0, "content": object{"role": "model", "parts": parts}}
}

func geminiChunk(r reply, u Usage, candidate object) object {
	return object{"responseId": r.id, "modelVersion": r.model, "usageMetadata": geminiUsage(u), "candidates": []object{candidate}}
}

// geminiEnd ends a reply with its calls, or else with some text. The reason is STOP either way.
func geminiEnd(r reply, text string) object {
	var parts []object
	for _, call := range r.calls {
		parts = append(parts, object{"functionCall": object{"id": call.id, "name": call.name, "args": call.arguments}})
	}
	if len(parts) == 0 {
		parts = append(parts, object{"text": text})
	}
	return geminiChunk(r, r.usage, with(geminiCandidate(parts...), object{"finishReason": "STOP"}))
}

func geminiContent(r reply) object { return geminiEnd(r, answer) }

// Every chunk has the running totals. Calls come whole, in one chunk.
func streamGemini(w http.ResponseWriter, r reply) {
	const split = len(answer) / 2
	if len(r.calls) == 0 {
		soFar := r.usage
		soFar.Output = soFar.Reasoning + 1
		sendData(w, encode(geminiChunk(r, soFar, geminiCandidate(object{"text": answer[:split]}))))
	}
	sendData(w, encode(geminiEnd(r, answer[split:])))
}
