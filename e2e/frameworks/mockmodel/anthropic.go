package mockmodel

import "net/http"

// Anthropic's input leaves out the cache, and there is no total.
func anthropicUsage(u Usage) object {
	return object{
		"input_tokens": u.uncached(), "output_tokens": u.Output,
		"cache_read_input_tokens": u.CacheRead, "cache_creation_input_tokens": u.CacheWrite,
		"output_tokens_details": object{"thinking_tokens": u.Reasoning},
	}
}

// anthropicStartUsage also has the split of the cache writes, which a stream gives only at its start.
func anthropicStartUsage(u Usage) object {
	return with(anthropicUsage(u), object{"cache_creation": object{"ephemeral_5m_input_tokens": u.CacheWrite, "ephemeral_1h_input_tokens": 0}})
}

func anthropicBlocks(r reply) (blocks []object) {
	if r.usage.Reasoning > 0 {
		blocks = append(blocks, object{"type": "thinking", "thinking": thought, "signature": r.id})
	}
	for _, call := range r.calls {
		blocks = append(blocks, object{"type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments})
	}
	if len(r.calls) == 0 {
		blocks = append(blocks, object{"type": "text", "text": answer})
	}
	return blocks
}

func anthropicMessage(r reply) object {
	return object{
		"id": "msg_" + r.id, "type": "message", "role": "assistant", "model": r.model, "content": anthropicBlocks(r),
		"stop_reason": r.byEnding("tool_use", "end_turn"), "stop_sequence": nil, "usage": anthropicStartUsage(r.usage),
	}
}

// A stream gives its counts twice. They are running totals, so a client that adds them up is wrong.
func streamAnthropic(w http.ResponseWriter, r reply) {
	atStart := r.usage
	atStart.Output, atStart.Reasoning = 1, 0
	sendEvent(w, "message_start", object{
		"message": with(anthropicMessage(r), object{"content": []object{}, "stop_reason": nil, "usage": anthropicStartUsage(atStart)}),
	})
	for i, block := range anthropicBlocks(r) {
		send := func(empty object, deltas ...object) {
			sendEvent(w, "content_block_start", object{"index": i, "content_block": with(block, empty)})
			for _, delta := range deltas {
				sendEvent(w, "content_block_delta", object{"index": i, "delta": delta})
			}
			sendEvent(w, "content_block_stop", object{"index": i})
		}
		switch block["type"] {
		case "thinking":
			send(object{"thinking": "", "signature": ""},
				object{"type": "thinking_delta", "thinking": thought}, object{"type": "signature_delta", "signature": r.id})
		case "tool_use":
			send(object{"input": object{}}, object{"type": "input_json_delta", "partial_json": encode(block["input"])})
		default:
			send(object{"text": ""}, object{"type": "text_delta", "text": answer})
		}
	}
	sendEvent(w, "message_delta", object{
		"delta": object{"stop_reason": r.byEnding("tool_use", "end_turn"), "stop_sequence": nil}, "usage": anthropicUsage(r.usage),
	})
	sendEvent(w, "message_stop", object{})
}
