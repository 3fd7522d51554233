"""The tour of the command line."""

import json

from support.conversations import shell, until
from support.machine import BASE_PYTHON, wait_for
from support.model_server import Refusal, Reply
from support.toy import Toy

PYTHON = ["--python", BASE_PYTHON]
FORCE = ["--force", "--yes"]
PLATFORMS = ["linux-x86_64", "linux-aarch64", "macos-arm64", "macos-x86_64"]


def set_up(tour, repository, fingerprint):
    trust = ["--from", repository, "--channel", "stable", "--fingerprint", fingerprint]
    tour.run("setup", *trust, *PYTHON, *FORCE, "--no-start")
    assert tour.run("setup", "--start", "--version") == f"moorage {tour.code.version}"
    bash = ["bash", "-c", '"$@"; exit', "-", "moorage"]  # it looks for the shell above it
    assert "moorage" in tour.machine.run(*bash, *tour.words("", "--show-completion")).stdout
    tour.machine.run(*bash, *tour.words("", "--install-completion"))
    assert "moorage" in (tour.machine.user / ".bashrc").read_text()


def publish_and_manage_an_app(tour):
    toy, run = Toy(tour.machine), tour.run
    folder, keys = tour.machine.root / "toy releases", ["--keys", tour.machine.root / "keys"]

    def release(verb, *arguments):
        return run(f"release {verb}", folder, *arguments, *keys)

    fingerprint = release("init").partition("Fingerprint: ")[2].split()[0]
    assert any(keys[1].iterdir())
    platforms = [word for name in PLATFORMS for word in ("--platform", name)]
    python = ["--python", tour.json("versions")[0]["python"]]
    hollow = ["--installer", toy.wheel("0", name="moorage")]
    release("publish", toy.wheel("1.0"), *hollow, *platforms, *python)
    beta = ["--channel", "beta", "--rollout", 100]
    release("publish", toy.wheel("2.0"), *hollow, *beta, "--notes", "Now faster")
    release("refresh", "--days", 3)
    release("rotate", "--key", "online")
    assert (folder / "metadata/2.root.json").exists()
    bundle = tour.machine.root / "toy.pyz"
    run("release bundle", folder, bundle, "--version", "2.0", *platforms)

    trust = ["--fingerprint", fingerprint, *PYTHON, *FORCE]
    (tour.machine.bin / "toy").write_text("in the way")
    run("install", folder, "--channel", "stable", "--switch", *trust)
    assert toy.version() == "1.0"
    run("install", bundle, "--no-switch")
    assert (toy.version(), toy.version("+2.0")) == ("1.0", "2.0")
    release("promote", "2.0", "--channel", "stable", "--rollout", 100)
    assert "2.0" in run("update", "toy", "--check")
    run("update", "--app", "toy", "--from", folder, "--channel", "beta", *trust)
    assert toy.version() == "2.0"
    run("rollback", "--app", "toy")
    assert toy.version() == "1.0"
    run("use", "2.0", "--app", "toy")
    tour.variables.add("MOORAGE_VERSION")
    assert (toy.version(), toy.version(env={"MOORAGE_VERSION": "toy@1.0"})) == ("2.0", "1.0")

    run("pin", "2.0", "--app", "toy")
    running = toy.hold()
    release("yank", "2.0", "--reason", "It is slower")
    run("update", "toy", "--to", "1.0")
    yanked, held = tour.json("versions", "--app", "toy")
    assert "It is slower" in yanked["yanked"] and yanked["pids"] and yanked["pins"] and held["held"]
    running.communicate("\n")
    run("unpin", "--app", "toy")
    release("yank", "2.0", "--undo")
    run("update", "--all")
    assert toy.version() == "2.0"
    assert {row["app"] for row in tour.json("versions", "--all")} == {"moorage", "toy"}
    reasons = [entry["reason"] for entry in tour.json("versions", "toy", "--history")]
    assert reasons == ["install", "update", "rollback", "use", "use", "update"]

    run("prune", "--all", "--keep", 0, "--dry-run")
    assert toy.installed == ["1.0", "2.0"]
    run("prune", "--app", "toy", "--keep", 0)
    assert toy.installed == ["2.0"]
    (tour.machine.bin / "toy").unlink()
    assert [finding["app"] for finding in tour.json("doctor", status=1)] == ["toy"]
    run("doctor", "--fix")
    assert toy.version() == "2.0"
    run("uninstall", "--app", "toy")
    assert not toy.installed


def converse(tour):
    model, run = tour.model, tour.run
    model.script(Reply("Looking.", [("shell", {"command": "echo seen"})], thinking="Hm."))
    server = ["--base-url", model.url, "--api", "anthropic", "--model", "priced"]
    rules = ["--permissions", "strict", "--allow", "shell(echo *)", "--max-rounds", 5]
    unset = {"MOORAGE_BASE_URL": None, "MOORAGE_MODEL": None}
    tour.json_lines("", "--prompt", "first", "--pin", *server, *rules, env=unset)
    request = model.requests[-1]
    assert (request.api, request.body["model"]) == ("anthropic", "priced")
    assert request.results[0].strip() == "seen"
    [row] = tour.json("sessions", "--here")
    assert row["pin"] == tour.code.version
    session = row["id"]

    for spelling in ["-r", session], ["--resume", "last"], ["-c"], ["--continue"]:
        run("", *spelling, "-p", "again")
        assert model.requests[-1].extends(request)
    variables = {"MOORAGE_API": "anthropic", "MOORAGE_API_KEY": "a-key-for-the-tour"}
    assert run("", "--no-session", "-p", "unsaved", env=variables) == "You said: unsaved"
    assert model.requests[-1].headers["x-api-key"] == "a-key-for-the-tour"

    model.script(Reply("It is too lo", too_long=True))
    tour.json_lines("", "-r", session, "-p", "ramble", status=1)
    model.script(Reply(calls=[("ask_user", {"question": "Which?"})]))
    tour.json_lines("", "-r", session, "-p", "ask", status=3)
    assert [row["state"] for row in tour.json("sessions")] == ["waiting"]

    run("sessions unpin", session)
    assert [row["pin"] for row in tour.json("sessions")] == [None]
    run("sessions pin", session, tour.code.version)
    branch = run("sessions branch", session, "--at", 0, "--prompt", "reworded")
    assert "reworded" in run("sessions show", branch)
    tour.json("sessions show", branch)
    run("sessions move", session, tour.machine.user)
    tour.json("sessions show", session)
    octo = tour.machine.root / "from-octo.jsonl"
    octo.write_text(json.dumps({"type": "message", "message": {"content": "Hello"}}) + "\n")
    run("sessions import", octo)
    rows = {row["id"]: row for row in tour.json("sessions", "--all", "--limit", 0)}
    assert rows.keys() == {session, branch, "from-octo"}
    assert rows[session]["directory"] == str(tour.machine.user)
    run("sessions delete", branch, "from-octo")
    assert len(tour.json("sessions", "--all")) == 1


def steer_an_agent(tour):
    model, run = tour.model, tour.run
    model.script(shell(until("never")))
    agent = run("", "--bg", "--allow", "edit", "--max-rounds", 9, "-p", "work")
    run("agents wait", agent, status=3)
    assert [row["state"] for row in tour.json("agents")] == ["blocked"]
    run("agents reply", agent, "yes")
    wait_for((tour.machine.work / "never.reached").exists)
    run("agents wait", agent, "--timeout", 0, status=1)
    assert [row["state"] for row in tour.json("agents")] == ["running"]
    run("agents stop", agent)

    model.script(Refusal(400), Reply("All done."))
    run("agents continue", agent)
    assert run("agents wait", agent, status=1).startswith("failed")
    run("agents continue", agent)
    run("agents wait", agent)
    wait_for(lambda: not json.loads(run("agents", "--json"))[0]["pid"])
    assert "All done." in run("agents attach", agent)
    assert tour.json_lines("agents logs", agent, "-f", "--follow")[-1]["type"] == "end"
