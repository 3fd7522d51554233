"""What each vendor adds to a reply, and what it refuses. From their SDKs, docs and users' reports.

One of these is made for each request.
"""

import hashlib
import json
import re


def digest(*parts):
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


class Vendor:
    """One that takes anything."""

    api, model = "openai", "scripted"
    signature = "c2lnbmVk"

    def __init__(self, request, server):
        self.body, self._ids = request.body, server.ids
        self.messages = self.body.get("messages", [])

    def new_id(self, kind):
        return f"{kind}_{next(self._ids) if kind == 'call' else digest(self.body)[:8]}"

    def reasoning(self, pieces):
        return [{"reasoning_content": piece} for piece in pieces]

    def call_extras(self, index):
        return {}

    def refusal(self):
        return None

    def replies_of_this_turn(self):
        start = max(n for n, message in enumerate(self.messages) if message["role"] == "user")
        return [x for x in self.messages[start:] if x["role"] == "assistant"]


class Claude(Vendor):
    """Its thinking is bound to all that came before it."""

    api, model = "anthropic", "claude-scripted"

    @property
    def signature(self):
        return self.signature_at(len(self.messages))

    def signature_at(self, index):
        return digest(self.body.get("system"), self.body.get("tools"), self.messages[:index])

    def signatures_in(self, message):
        return [part["signature"] for part in message["content"] if part["type"] == "thinking"]

    def refusal(self):
        for index, message in enumerate(self.messages):
            if any(found != self.signature_at(index) for found in self.signatures_in(message)):
                return f"messages.{index}.content.0: Invalid `signature` in `thinking` block."
        return None


class OpenRouter(Claude):
    """Claude behind chat completions. An entry comes in pieces, and must go back whole."""

    api, model = "openai", "anthropic/claude-scripted"

    def reasoning(self, pieces):
        entry = {"type": "reasoning.text", "format": "anthropic-claude-v1", "index": 0}
        deltas = [{"reasoning": x, "reasoning_details": [entry | {"text": x}]} for x in pieces]
        signed = entry | {"signature": self.signature + "".join(pieces)}
        return deltas and [*deltas, {"reasoning_details": [signed]}]

    def signatures_in(self, message):
        details = message.get("reasoning_details") or [{"text": ""}] * ("reasoning" in message)
        return [x.get("signature", "").removesuffix(x.get("text", "")) for x in details]


class Gemini(Vendor):
    model = "gemini-scripted"

    def reasoning(self, pieces):
        return []

    def call_extras(self, index):
        return {} if index else {"extra_content": {"google": {"thought_signature": self.signature}}}

    def refusal(self):
        taken = self.signature, "skip_thought_signature_validator"
        for call in (x["tool_calls"][0] for x in self.replies_of_this_turn()):
            if (
                call.get("extra_content", {}).get("google", {}).get("thought_signature")
                not in taken
            ):
                return "Function call is missing a thought_signature in functionCall parts."
        return None


class DeepSeek(Vendor):
    model = "deepseek-scripted"

    def reasoning(self, pieces):
        return super().reasoning(["", *pieces])

    def refusal(self):
        if any("tool_calls" in x and "reasoning_content" not in x for x in self.messages):
            return "The `reasoning_content` in the thinking mode must be passed back to the API."
        return None


class Mistral(Vendor):
    model = "magistral-scripted"

    def new_id(self, kind):
        return f"id{next(self._ids):07}"

    def reasoning(self, pieces):
        parts = ({"type": "thinking", "thinking": [{"type": "text", "text": x}]} for x in pieces)
        return [{"content": [part]} for part in parts]

    def refusal(self):
        for message in self.messages:
            if message.keys() - {"role", "content", "tool_calls", "tool_call_id"}:
                return "Extra inputs are not permitted"
            for call in message.get("tool_calls", []):
                if not re.fullmatch(r"[A-Za-z0-9]{9}", call["id"]):
                    rule = "must be a-z, A-Z, 0-9, with a length of 9."
                    return f"Tool call id was {call['id']} but {rule}"
        return None


class OpenAI(Vendor):
    """The Responses API, of an organisation for which nothing may be kept."""

    api, model = "responses", "gpt-scripted"

    def refusal(self):
        if self.body["store"] or "previous_response_id" in self.body:
            return "Nothing can be stored for this organization."
        items = self.body["input"]
        for item, following in zip(items, [*items[1:], {}], strict=True):
            if item["type"] != "reasoning":
                continue
            if "encrypted_content" not in item:
                return f"Item with id '{item['id']}' not found."
            if item["encrypted_content"] != self.signature:
                return f"The encrypted content for item {item['id']} could not be verified."
            if "id" not in following:
                return f"Item '{item['id']}' was provided without its required following item."
        return None


VENDORS = [Claude, OpenRouter, Gemini, DeepSeek, Mistral, OpenAI]
