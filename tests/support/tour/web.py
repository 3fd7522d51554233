"""The tour of the web routes."""

import json
import re

import httpx

from support.conversations import shell, until
from support.machine import wait_for
from support.serving import Serving


def browse(tour):
    tour.words("serve", "--port")  # which Serving passes
    server = Serving(tour.machine, "--profile", tour.profile)

    def call(route, id="", status=200, **fields):
        method, path = route.replace("{id}", id).split()
        tour.routes[route] |= fields.keys()
        given = {"params" if method == "GET" else "json": fields}
        return tour.note(route, server.call(method, path.removeprefix("/api/"), status, **given))

    asset = re.search(r'/assets/[^"]+', server.request("GET", "/").raise_for_status().text)[0]
    server.request("GET", asset).raise_for_status()
    assert server.request("GET", "/api/sessions", headers={}).status_code == 401

    projects = call("GET /api/projects")["projects"]
    [project] = (x["id"] for x in projects if x["directory"] == str(tour.machine.work))
    call("PUT /api/projects/{id}/memory", project, text="Be brief.\n", previous="")
    call("PUT /api/projects/{id}/memory", project, 409, text="Be long.\n", previous="")
    assert call("GET /api/projects/{id}", project)["memory"] == "Be brief.\n"

    tour.model.script(shell(until("web")))
    session = call("POST /api/sessions", status=201, text="browse", project=project)["id"]
    server.when(session, "waiting")
    question = call("GET /api/sessions/{id}", session)["question"]
    call("POST /api/sessions/{id}/answer", session, question=question["seq"], text="yes")
    wait_for((tour.machine.work / "web.reached").exists)
    assert session in [row["id"] for row in call("GET /api/versions")["sessions"]]
    assert call("POST /api/sessions/{id}/stop", session)["stopped"]
    server.settled(session)

    call("POST /api/sessions/{id}/prompt", session, text="more")
    assert server.texts(session)[-1].endswith("more")
    call("GET /api/sessions/{id}", session)
    call("POST /api/sessions/{id}/edit_message", session, message_index=0, text="browse anew")
    assert server.texts(session) == ["browse anew", "You said: browse anew"]
    pin = call("POST /api/sessions/{id}/pin", session, version=tour.code.version)
    assert pin["version"] == tour.code.version
    [row] = call("GET /api/sessions", q=session, project=project, limit=5)["sessions"]
    assert row["pin"] == tour.code.version
    call("POST /api/sessions/{id}/unpin", session)
    route = "POST /api/sessions/{id}/branch"
    branch = call(route, session, 201, message_index=0, prompt_override="otherwise")
    assert server.texts(branch["id"]) == ["otherwise"]
    call(route, session, 400, message_index=1)
    call("GET /api/sessions/{id}", "no-such-session", 404)

    # The shape of a frame is no promise.
    tour.routes["GET /api/sessions/{id}/frames"].add("last")
    frames = f"{server.url}/api/sessions/{session}/frames?last=1"
    with httpx.stream(
        "GET", frames, headers=server.authorization, trust_env=False, timeout=120
    ) as stream:
        assert json.loads(next(stream.raise_for_status().iter_lines()))
    server.kill()
