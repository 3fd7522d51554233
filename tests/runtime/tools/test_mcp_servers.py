"""MCP servers as they are: of each age of the SDK, and with the habits of others."""

import json
import socket
import sys

import pytest

from moorage_runtime.records import ToolSchema
from moorage_runtime.tools.mcp_schemas import adapted
from support import mcp_server, system
from support.conversations import AUTO, configure
from support.model_server import Reply

pytestmark = pytest.mark.slow
# It answers each method, or each tool, as the file `answers` says, and counts its calls.
SCRIPTED = """
import json, sys
answers, calls = json.load(open("answers")), 0
for request in map(json.loads, sys.stdin):
    calls += request["method"] == "tools/call"
    name = request.get("params", {}).get("name", request["method"])
    content = [{"type": "text", "text": str(calls)}]
    counted = {"result": {"content": content, "resultType": "complete"}}
    if "id" in request and (name in answers or request["method"] == "tools/call"):
        answer = {"jsonrpc": "2.0", "id": request["id"], **answers.get(name, counted)}
        print(json.dumps(answer), flush=True)
"""


def calls(*names, **arguments):
    return Reply(calls=[(f"mcp__s__{name}", arguments) for name in names])


def scripted(machine, tools, settings="", **answers):
    hello = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}}
    hello["serverInfo"] = {"name": "s", "version": "1"}
    listed = [
        {"name": name, "inputSchema": {"type": "object"}, **more} for name, more in tools.items()
    ]
    listing = {"tools": listed, "resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
    answers = {"initialize": {"result": hello}, "tools/list": {"result": listing}} | answers
    (machine.work / "answers").write_text(json.dumps(answers))
    command = json.dumps([sys.executable, "-I", "-c", SCRIPTED])
    configure(machine, f"[mcp.s]\ncommand = {command}\nstart_timeout = 120\n{settings}")


@pytest.fixture(
    params=[pytest.param(x, marks=pytest.mark.registry) for x in ("1.9.1", "1.26.0")] + ["2"]
)
def server(request, machine):
    """The command of a server on that version of the SDK."""
    (machine.work / "more-tools").touch()
    if request.param == "2":
        return mcp_server.COMMAND
    machine.run(system.UV, "venv", "-q", "--python", sys.executable, place := machine.root / "sdk")
    # What was current beside it: the oldest does not load with today's pydantic.
    beside = ["pydantic<2.12"] * (request.param == "1.9.1")
    machine.run(system.UV, "pip", "install", "-q", "-p", place, f"mcp=={request.param}", *beside)
    return [str(place / "bin" / "python"), *mcp_server.COMMAND[1:]]


def test_over_stdio_it_keeps_its_state_and_gets_the_right_variables(machine, model, server):
    settings = (
        'env = { TOKEN = "Bearer ${MY_TOKEN}", LEVEL = "${UNSET:-low}" }\nstart_timeout = 120'
    )
    configure(machine, f"[mcp.s]\ncommand = {json.dumps(server)}\n{settings}")
    wanted = {
        "https_proxy": "http://127.0.0.1:9",
        "SSL_CERT_DIR": "/etc/ssl/certs",
        "LC_ALL": "C.UTF-8",
    }
    private = {
        "MY_TOKEN": "made-up-for-this-test",
        "MOORAGE_API_KEY": "made-up-too-12",
        "OTHER": "x",
    }
    model.script(calls("count"), calls("count", fail=True), calls("count", "env"))
    machine.moorage(*AUTO, "-p", "go", env=wanted | private)
    first, _, third, variables = model.requests[-1].results
    assert (first, third) == ("1", "3")
    given = wanted | {"TOKEN": "Bearer [key hidden]", "LEVEL": "low"}
    assert given.items() <= json.loads(variables).items()
    assert not private.keys() & json.loads(variables).keys()
    assert "name the variable 'MY_TOKEN', which is not set" in machine.moorage("-p", "go").stderr


def test_over_http_a_server_that_was_restarted_is_greeted_again(machine, model, server):
    def start():
        return machine.start(*server, listener.fileno(), pass_fds=[listener.fileno()])

    def respond(request):
        if len(request.results) == 2:
            first.kill()
            first.wait()
            start()
        return calls("count") if len(request.results) < 4 else Reply("Done.")

    with socket.create_server(("127.0.0.1", 0)) as listener:
        first, model.respond = start(), respond
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        configure(machine, f"[mcp.s]\nurl = '{url}'\nstart_timeout = 120\n")
        said = machine.moorage(*AUTO, "-p", "go").stderr
    assert model.requests[-1].results == ["1", "2", "1", "2"], said


def test_an_error_is_no_crash_and_a_result_comes_whole(machine, model):
    long = "50%\r100%\x1b[0m" + "x" * 100_000
    text = {"content": [{"type": "text", "text": long}], "structuredContent": {"rows": [7]}}
    unkept = {"outputSchema": {"type": "object", "required": ["promised"]}}
    error = {"code": -32000, "message": "no such row", "data": {"row": 9}}
    tools = {"count": {}, "bad": {}, "long": unkept}
    scripted(machine, tools, bad={"error": error}, long={"result": text})
    model.script(calls("count", "bad", "long", "count"))
    machine.moorage(*AUTO, "-p", "go")
    failed = 'The call failed: no such row\n{"row": 9}'
    assert model.requests[-1].results == ["1", failed, long + '\n{"rows": [7]}', "4"]


def test_a_server_that_speaks_only_the_newest_protocol(machine, model):
    newest = ["2026-07-28"]
    refusal = {"code": -32022, "message": "unsupported", "data": {"supported": newest}}
    found = {"supportedVersions": newest, "capabilities": {"tools": {}}, "resultType": "complete"}
    answers = {"server/discover": {"result": found | {"ttlMs": 0, "cacheScope": "private"}}}
    scripted(machine, {"count": {}}, initialize={"error": refusal}, **answers)
    model.script(calls("count"))
    said = machine.moorage(*AUTO, "-p", "go").stderr
    assert model.requests[-1].results == ["1"], said


def test_too_many_tools_are_left_out_aloud_and_a_setting_chooses(machine, model):
    def offered():
        return [x["function"]["name"] for x in model.requests[-1].body["tools"]]

    either = {
        "inputSchema": {"type": "object", "anyOf": [{"required": ["a"]}, {"required": ["b"]}]}
    }
    tools = {"either": either} | {f"t{number:03}": {} for number in range(200)}
    scripted(machine, tools)
    said = machine.moorage("-p", "go").stderr
    assert len(offered()) == 128 and "either is adapted" in said and "mcp.s.tools" in said
    assert "warning" not in model.requests[-1].prompt
    scripted(machine, tools, "tools = ['t19[89]', 'typo']")
    assert "typo is named in mcp.s.tools" in machine.moorage("-p", "go").stderr
    assert offered()[-3:] == ["ask_user", "mcp__s__t198", "mcp__s__t199"]


TEXT, NUMBER = {"type": "string"}, {"type": "number"}


@pytest.mark.parametrize(
    ("schema", "properties", "required"),
    [
        (
            {"oneOf": [{"properties": {"id": x}, "required": ["id"]} for x in (TEXT, NUMBER)]},
            {"id": {"anyOf": [TEXT, NUMBER]}},
            ["id"],
        ),
        (
            {"$ref": "#/$defs/A", "$defs": {"A": {"properties": {"a": TEXT}, "required": ["a"]}}},
            {"a": TEXT},
            ["a"],
        ),
        ({"allOf": [{"properties": {"a": TEXT}}, {"required": ["a"]}]}, {"a": TEXT}, ["a"]),
        ({"properties": {"a": {"type": "array"}}}, {"a": {"type": "array", "items": {}}}, None),
        ({"properties": {"$top": NUMBER, "anyOf": TEXT}}, {"anyOf": TEXT}, None),
    ],
)
def test_a_schema_is_adapted(schema, properties, required):
    sent = adapted(ToolSchema("t", "", schema)).parameters
    assert (sent["properties"], sent.get("required")) == (properties, required)
    assert sent["type"] == "object" and not sent.keys() & {"oneOf", "allOf", "$ref"}


@pytest.mark.parametrize(
    "schema",
    [{"$ref": "http://elsewhere"}, {"anyOf": 3}, {"properties": {"$a": {}}, "required": ["$a"]}],
)
def test_a_schema_that_cannot_be_adapted_is_left_out(schema):
    assert adapted(ToolSchema("t", "", schema)) is None
