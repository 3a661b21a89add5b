package mockmodel

import "net/http"

// created is the time on OpenAI's replies.
const created = 1767225600

// OpenAI's input holds the cache, and its output the reasoning.
func chatUsage(u Usage) object {
	return object{
		"prompt_tokens": u.Input, "completion_tokens": u.Output, "total_tokens": u.Input + u.Output,
		"prompt_tokens_details":     object{"cached_tokens": u.CacheRead},
		"completion_tokens_details": object{"reasoning_tokens": u.Reasoning},
	}
}

func chatEnvelope(r reply, kind string, choices ...object) object {
	return object{"id": "chatcmpl-" + r.id, "object": kind, "created": created, "model": r.model, "choices": append([]object{}, choices...)}
}

func chatCall(call toolUse, arguments string) object {
	return object{"id": call.id, "type": "function", "function": object{"name": call.name, "arguments": arguments}}
}

func chatCompletion(r reply) object {
	message := object{"role": "assistant", "content": answer}
	if len(r.calls) > 0 {
		var calls []object
		for _, call := range r.calls {
			calls = append(calls, chatCall(call, encode(call.arguments)))
		}
		message["content"], message["tool_calls"] = nil, calls
	}
	choice := object{"index": 0, "message": message, "finish_reason": r.byEnding("tool_calls", "stop")}
	return with(chatEnvelope(r, "chat.completion", choice), object{"usage": chatUsage(r.usage)})
}

func streamChat(w http.ResponseWriter, r reply) {
	const kind = "chat.completion.chunk"
	send := func(delta object, finish any) {
		sendData(w, encode(chatEnvelope(r, kind, object{"index": 0, "delta": delta, "finish_reason": finish})))
	}
	if len(r.calls) == 0 {
		send(object{"role": "assistant", "content": ""}, nil)
		send(object{"content": answer}, nil)
	}
	for i, call := range r.calls {
		opening := object{"tool_calls": []object{with(chatCall(call, ""), object{"index": i})}}
		if i == 0 {
			opening["role"] = "assistant"
		}
		send(opening, nil)
		send(object{"tool_calls": []object{{"index": i, "function": object{"arguments": encode(call.arguments)}}}}, nil)
	}
	send(object{}, r.byEnding("tool_calls", "stop"))
	// A client that does not ask is billed all the same.
	if r.request.Get("stream_options.include_usage").Bool() {
		sendData(w, encode(with(chatEnvelope(r, kind), object{"usage": chatUsage(r.usage)})))
	}
	sendData(w, "[DONE]")
}
