package mockmodel

import "net/http"

// Bedrock's input leaves out the cache, but its total holds it.
func converseMetadata(u Usage) object {
	return object{
		"metrics": object{"latencyMs": 1},
		"usage": object{
			"inputTokens": u.uncached(), "outputTokens": u.Output, "totalTokens": u.Input + u.Output,
			"cacheReadInputTokens": u.CacheRead, "cacheWriteInputTokens": u.CacheWrite,
		},
	}
}

func converse(r reply) object {
	var content []object
	for _, call := range r.calls {
		content = append(content, object{"toolUse": object{"toolUseId": call.id, "name": call.name, "input": call.arguments}})
	}
	if len(content) == 0 {
		content = append(content, object{"text": answer})
	}
	return with(converseMetadata(r.usage), object{
		"output": object{"message": object{"role": "assistant", "content": content}}, "stopReason": r.byEnding("tool_use", "end_turn"),
	})
}

func streamConverse(w http.ResponseWriter, r reply) {
	sendBlock := func(index int, delta object) {
		sendFrame(w, "contentBlockDelta", object{"contentBlockIndex": index, "delta": delta})
		sendFrame(w, "contentBlockStop", object{"contentBlockIndex": index})
	}
	sendFrame(w, "messageStart", object{"role": "assistant"})
	for i, call := range r.calls {
		sendFrame(w, "contentBlockStart", object{"contentBlockIndex": i, "start": object{"toolUse": object{"toolUseId": call.id, "name": call.name}}})
		sendBlock(i, object{"toolUse": object{"input": encode(call.arguments)}})
	}
	if len(r.calls) == 0 {
		sendBlock(0, object{"text": answer})
	}
	sendFrame(w, "messageStop", object{"stopReason": r.byEnding("tool_use", "end_turn")})
	sendFrame(w, "metadata", converseMetadata(r.usage))
}
