"""A scripted reply as the events of each API."""

import itertools

HALF_WAY = object()


def _halves(text):
    return [text[: len(text) // 2], text[len(text) // 2 :]]


def chat(reply, pieces, calls, vendor):
    head = {
        "id": "chatcmpl-1",
        "object": "chat.completion.chunk",
        "created": 1,
        "model": "scripted",
    }

    def chunk(finish=None, **delta):
        return head | {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}

    yield chunk(role="assistant", content="")
    for delta in vendor.reasoning(_halves(reply.thinking) if reply.thinking else []):
        yield chunk(**delta)
    for piece in pieces:
        yield piece if piece is HALF_WAY else chunk(content=piece)
    for index, (call, name, arguments) in enumerate(calls):
        function = {"name": name, "arguments": ""}
        start = {"index": index, "id": call, "type": "function", "function": function}
        yield chunk(tool_calls=[start | vendor.call_extras(index)])
        for piece in _halves(arguments):
            yield chunk(tool_calls=[{"index": index, "function": {"arguments": piece}}])
    yield chunk(reply.stop or ("length" if reply.too_long else "tool_calls" if calls else "stop"))
    prompt, cached, output = reply.tokens
    usage = {"prompt_tokens": prompt, "completion_tokens": output, "total_tokens": prompt + output}
    yield head | {
        "choices": [],
        "usage": usage | {"prompt_tokens_details": {"cached_tokens": cached}},
    }
    yield "[DONE]"


def messages(reply, pieces, calls, vendor):
    prompt, cached, output = reply.tokens
    usage = {"input_tokens": prompt - cached, "cache_read_input_tokens": cached, "output_tokens": 1}
    message = {"id": "msg_1", "type": "message", "role": "assistant", "model": "scripted"}
    yield {"type": "message_start", "message": message | {"content": [], "usage": usage}}
    yield {"type": "ping"}
    indexes = itertools.count()

    def block(start, deltas):
        index = next(indexes)
        yield {"type": "content_block_start", "index": index, "content_block": start}
        for delta in deltas:
            event = {"type": "content_block_delta", "index": index, "delta": delta}
            yield delta if delta is HALF_WAY else event
        yield {"type": "content_block_stop", "index": index}

    if reply.thinking:
        deltas = [{"type": "thinking_delta", "thinking": half} for half in _halves(reply.thinking)]
        signature = {"type": "signature_delta", "signature": vendor.signature}
        yield from block(
            {"type": "thinking", "thinking": "", "signature": ""}, [*deltas, signature]
        )
    deltas = [x if x is HALF_WAY else {"type": "text_delta", "text": x} for x in pieces]
    yield from block({"type": "text", "text": ""}, deltas) if reply.text else deltas
    for call, name, arguments in calls:
        deltas = [{"type": "input_json_delta", "partial_json": half} for half in _halves(arguments)]
        yield from block({"type": "tool_use", "id": call, "name": name, "input": {}}, deltas)
    stop = "max_tokens" if reply.too_long else "tool_use" if calls else "end_turn"
    delta = {"stop_reason": reply.stop or stop, "stop_sequence": None}
    yield {"type": "message_delta", "delta": delta, "usage": {"output_tokens": output}}
    yield {"type": "message_stop"}


def responses(reply, pieces, calls, vendor):
    head = {"id": "resp_1", "object": "response", "created_at": 1, "model": "scripted"}
    yield {"type": "response.created", "response": head | {"status": "in_progress", "output": []}}
    output = []

    def item(start, events, end):
        place = {"output_index": len(output), "item_id": start["id"]}
        yield {"type": "response.output_item.added", "item": start, **place}
        yield from (x if x is HALF_WAY else x | place for x in events)
        output.append(start | end)
        yield {"type": "response.output_item.done", "item": output[-1], **place}

    def delta(kind, text, **where):
        return {"type": f"response.{kind}.delta", "delta": text, **where}

    if reply.thinking:
        summary = [{"type": "summary_text", "text": reply.thinking}]
        yield from item(
            {"id": vendor.new_id("rs"), "type": "reasoning", "summary": []},
            [delta("reasoning_summary_text", x, summary_index=0) for x in _halves(reply.thinking)],
            {"summary": summary, "encrypted_content": vendor.signature},
        )
    part = {"type": "output_text", "text": "", "annotations": []}
    deltas = [x if x is HALF_WAY else delta("output_text", x, content_index=0) for x in pieces]
    message = {"id": vendor.new_id("msg"), "type": "message", "role": "assistant", "content": []}
    begins = {"type": "response.content_part.added", "content_index": 0, "part": part}
    said = {"content": [part | {"text": "".join(reply.text)}], "status": "completed"}
    phase = {"phase": "commentary" if calls else "final_answer"}
    yield from item(message | phase, [begins, *deltas], said) if reply.text else deltas
    for call, name, arguments in calls:
        start = {"id": vendor.new_id("fc"), "type": "function_call", "call_id": call, "name": name}
        deltas = [delta("function_call_arguments", half) for half in _halves(arguments)]
        end = {"arguments": arguments, "status": "completed"}
        yield from item(start | {"arguments": ""}, deltas, end)
    prompt, cached, written = reply.tokens
    usage = {"input_tokens": prompt, "output_tokens": written, "total_tokens": prompt + written}
    usage |= {"input_tokens_details": {"cached_tokens": cached}}
    reason = reply.stop or ("max_output_tokens" if reply.too_long else None)
    status = "incomplete" if reason else "completed"
    whole = head | {"status": status, "output": output, "usage": usage}
    details = {"incomplete_details": reason and {"reason": reason}}
    yield {"type": f"response.{status}", "response": whole | details}


STREAMS = {"openai": chat, "anthropic": messages, "responses": responses}
