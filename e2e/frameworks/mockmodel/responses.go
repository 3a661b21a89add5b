package mockmodel

import "net/http"

func outputText(text string) object {
	return object{"type": "output_text", "text": text, "annotations": []object{}}
}

func responseItems(r reply) (items []object) {
	if r.usage.Reasoning > 0 {
		items = append(items, object{"type": "reasoning", "id": "rs_" + r.id, "summary": []object{}})
	}
	for _, call := range r.calls {
		items = append(items, object{
			"type": "function_call", "id": "fc_" + call.id, "status": "completed",
			"call_id": call.id, "name": call.name, "arguments": encode(call.arguments),
		})
	}
	if len(r.calls) == 0 {
		items = append(items, object{
			"type": "message", "id": "msg_" + r.id, "status": "completed", "role": "assistant", "content": []object{outputText(answer)},
		})
	}
	return items
}

func response(r reply) object {
	u := r.usage
	return object{
		"id": "resp_" + r.id, "object": "response", "created_at": created, "status": "completed", "model": r.model,
		"output": responseItems(r), "parallel_tool_calls": true, "tool_choice": "auto", "tools": []object{},
		"usage": object{
			"input_tokens": u.Input, "output_tokens": u.Output, "total_tokens": u.Input + u.Output,
			"input_tokens_details":  object{"cached_tokens": u.CacheRead, "cache_write_tokens": u.CacheWrite},
			"output_tokens_details": object{"reasoning_tokens": u.Reasoning},
		},
	}
}

func streamResponse(w http.ResponseWriter, r reply) {
	sequence := 0
	send := func(name string, fields object) {
		sendEvent(w, "response."+name, with(fields, object{"sequence_number": sequence}))
		sequence++
	}
	begun := object{"response": with(response(r), object{"status": "in_progress", "output": []object{}, "usage": nil})}
	send("created", begun)
	send("in_progress", begun)
	for i, item := range responseItems(r) {
		add := func(empty object) { send("output_item.added", object{"output_index": i, "item": with(item, empty)}) }
		at := object{"output_index": i, "item_id": item["id"]}
		switch item["type"] {
		case "function_call":
			add(object{"status": "in_progress", "arguments": ""})
			send("function_call_arguments.delta", with(at, object{"delta": item["arguments"]}))
			send("function_call_arguments.done", with(at, object{"name": item["name"], "arguments": item["arguments"]}))
		case "message":
			add(object{"status": "in_progress", "content": []object{}})
			at["content_index"] = 0
			send("content_part.added", with(at, object{"part": outputText("")}))
			send("output_text.delta", with(at, object{"delta": answer, "logprobs": []object{}}))
			send("output_text.done", with(at, object{"text": answer, "logprobs": []object{}}))
			send("content_part.done", with(at, object{"part": outputText(answer)}))
		default:
			add(nil)
		}
		send("output_item.done", object{"output_index": i, "item": item})
	}
	send("completed", object{"response": response(r)})
}
