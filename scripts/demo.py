"""The real launcher, store and agent. Only the model is a script."""

import re
import shlex
import subprocess
import tempfile
import textwrap
import threading

from support import wheels
from support.machine import Machine, wait_for
from support.model_server import ModelServer, Reply


def main(machine):
    updated = threading.Event()

    def respond(request):
        version = re.search(r"You are Moorage (\S+),", request.system)[1]
        if "slowly" not in request.prompt:
            return Reply(f"This conversation began on {version}.")
        if not request.results:
            return Reply(
                "Let me look at that.", calls=[("shell", {"command": "true"})], hold=updated
            )
        return Reply(f"Finished, and still on {version}.")

    def release(version):
        """Each has a system prompt of its own, so the replies show which code ran."""
        edit = {
            "moorage_runtime/agent/prompt.py": ("You are Moorage", f"You are Moorage {version}")
        }
        return wheels.moorage(machine.work, version, edit).name

    def show(text):
        print(
            textwrap.indent(text.replace(str(machine.root), "$SCRATCH").rstrip(), "    "),
            flush=True,
        )

    def moorage(*arguments):
        print(f"  $ moorage {shlex.join(arguments)}", flush=True)
        done = machine.moorage(*arguments)
        show(done.stderr + done.stdout)
        return done.stdout.strip()

    print(f"The model is scripted; all else is real. $SCRATCH is {machine.root}.")
    with ModelServer(respond) as model:
        machine.env |= model.env
        print("\n1. Install 1.0.")
        moorage("setup", "--no-start", "--from", release("1.0"))

        print("\n2. Start a pinned session, a background agent and a conversation in mid-turn.")
        moorage("--pin", "-p", "remember this")
        slowly = ["--permissions", "auto", "-p", "work slowly"]
        agent = moorage("--bg", *slowly)
        print(f"  $ moorage {shlex.join(slowly)} &")
        conversation = machine.start("moorage", *slowly, stdin=subprocess.DEVNULL)
        wait_for(lambda: len(model.requests) == 3)

        print("\n3. Update, and prune all that can go.")
        moorage("update", "--from", release("2.0"))
        moorage("prune", "--keep", "0")
        moorage("versions")

        print("\n4. A new conversation runs on 2.0, while the other two finish on 1.0.")
        moorage("-p", "hello")
        updated.set()
        print("  $ fg")
        show(conversation.communicate()[0])
        machine.moorage("agents", "wait", agent)
        moorage("agents", "logs", agent)

        print("\n5. Only the pin still needs 1.0. Without it, 1.0 goes.")
        rows = moorage("sessions").splitlines()
        pinned = next(row.split()[0] for row in rows if "remember this" in row)
        moorage("-r", pinned, "-p", "and now?")
        moorage("sessions", "unpin", pinned)
        wait_for(lambda: "Would remove" in machine.moorage("prune", "--keep=0", "--dry-run").stdout)
        moorage("prune", "--keep", "0")


with tempfile.TemporaryDirectory(prefix="moorage-demo-") as root:
    scratch = Machine(root)
    try:
        main(scratch)
    finally:
        scratch.close()
