"""Make a server's tools fit what every vendor takes, since one misfit fails each turn. No I/O."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from moorage_runtime.records import ToolSchema

MAX_TOOLS = 128  # In one request, at OpenAI and those who follow it.
_COMBINING = "allOf", "anyOf", "oneOf"
_NOT_AT_THE_ROOT = (*_COMBINING, "not", "enum", "const", "if", "then", "else", "$ref")
_ARGUMENT_NAME = re.compile(r"[A-Za-z0-9_.-]{1,64}")  # Anthropic's rule.
_HOLD_SCHEMAS_BY_NAME = "properties", "patternProperties", "$defs", "definitions"
_HOLD_SCHEMAS = (*_COMBINING, "items", "prefixItems", "additionalProperties")

Schema = dict[str, Any]


def adapted(tool: ToolSchema) -> ToolSchema | None:
    """None if it cannot be. The server still checks each call against its own schema."""
    root = tool.parameters
    try:
        properties, required = _arguments(root, root)
        schema = {key: value for key, value in root.items() if key not in _NOT_AT_THE_ROOT}
        schema |= {"type": "object", "properties": properties}
        schema = _with_items(schema | ({"required": required} if required else {}))
    except (RecursionError, LookupError, TypeError, AttributeError):
        return None
    if odd := {name for name in properties if not _ARGUMENT_NAME.fullmatch(name)}:
        if odd.intersection(required):
            return None
        schema["properties"] = {k: v for k, v in schema["properties"].items() if k not in odd}
    description = tool.description
    if rules := {key: root[key] for key in _NOT_AT_THE_ROOT if key in root}:
        description += f"\n\nIts arguments must also satisfy: {json.dumps(rules)}"
    return ToolSchema(tool.name, description.strip() if rules else description, schema)


def fair_shares(wanted: Mapping[str, int], room: int) -> dict[str, int]:
    """How many tools each server may offer, so that a large one crowds out no small one."""
    shares: dict[str, int] = {}
    for name in sorted(wanted, key=lambda name: (wanted[name], name)):
        shares[name] = min(wanted[name], room // (len(wanted) - len(shares)))
        room -= shares[name]
    return shares


def _arguments(schema: Schema, root: Schema, seen: Sequence[str] = ()) -> tuple[Schema, list[str]]:
    """All that any alternative takes, and those that every one needs."""
    properties, required = dict(schema.get("properties") or {}), [*(schema.get("required") or [])]
    groups = [[part] for part in schema.get("allOf", [])]
    groups += [schema[key] for key in ("anyOf", "oneOf") if schema.get(key)]
    if (reference := schema.get("$ref")) and reference not in seen:
        target, seen = root, [*seen, reference]
        for step in reference.removeprefix("#/").split("/"):
            target = target[step]
        groups.append([target])
    own = set(properties)
    for group in groups:
        parts = [_arguments(part, root, seen) for part in group]
        for name, form in (entry for taken, _ in parts for entry in taken.items()):
            if name not in own and properties.setdefault(name, form) != form:
                properties[name] = {"anyOf": [properties[name], form]}
        required += [name for name in parts[0][1] if all(name in needs for _, needs in parts)]
    return properties, [*dict.fromkeys(required)]


def _with_items(schema: Any) -> Any:
    """An array must say what it holds."""
    if isinstance(schema, list):
        return [*map(_with_items, schema)]
    if not isinstance(schema, dict):
        return schema
    mended = dict(schema)
    for key, value in schema.items():
        if key in _HOLD_SCHEMAS:
            mended[key] = _with_items(value)
        elif key in _HOLD_SCHEMAS_BY_NAME:
            mended[key] = {name: _with_items(inner) for name, inner in value.items()}
    kinds = schema.get("type")
    if "array" in (kinds if isinstance(kinds, list) else [kinds]):
        mended.setdefault("items", {})
    return mended
