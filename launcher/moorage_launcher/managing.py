"""`moorage.manage`: have the active Moorage work on one app, and speak under the program's name.

The words are changed here and not in Moorage, so that it works with every version of Moorage.
"""

from __future__ import annotations

import argparse
import os
import re
import shutil
import subprocess
import sys
import threading
from collections.abc import Callable
from typing import IO

from .launch import active_build

# For each command: what it does, and its options with the name of their value, if they take one.
# Nothing here can name another app, or take another app's command.
_COMMANDS = {
    "update": (
        "Build the newest version beside the others, and switch to it.",
        [
            ("--check", "", "Only say what there is."),
            ("--to", "VERSION", "Go to this one, and hold it."),
            ("--channel", "NAME", "Follow this channel."),
            ("--from", "SOURCE", "Use this source, and remember it."),
            ("--fingerprint", "HASH", "Trust a release repository only if it has this."),
            ("--python", "PYTHON", "The interpreter: a path, or a version."),
            ("--with", "REQUIREMENT", "Add this plugin."),
            ("--without", "NAME", "Drop this plugin."),
            ("--index", "URL", "Ask this index before the default one."),
            ("--forget-indexes", "", "Go by your present index settings."),
            ("--exclude-newer", "DATE", "Take nothing uploaded after this."),
        ],
    ),
    "rollback": ("Go back to the version that was active before, and hold it.", []),
    "versions": (
        "List the installed versions, and why each is still here.",
        [("--history", "", "What changed when, and why."), ("--json", "", "Print one JSON array.")],
    ),
    "use": ("Make an installed version active, and hold it until the next update.", []),
}


def run(home: str, app: str, words: list[str], prog: str) -> int:
    try:
        given = vars(_parser(prog).parse_args(words))
    except SystemExit as exit:  # it has printed the help or the error
        return int(exit.code or 0)
    verb = given["verb"]
    command = [verb, f"--app={app}"]
    for option, takes, _ in _COMMANDS[verb][1]:
        values = given[option]
        command += [f"{option}={value}" for value in values] if takes else [option] * values
    command += ["--", given["version"]] if verb == "use" else []
    if not (moorage := _moorage(home)):
        print(f"error: {prog} {verb} needs Moorage, which is no longer installed", file=sys.stderr)
        return 1
    variables = {"MOORAGE_HOME": home} if os.environ.get("MOORAGE_HOME") else {}
    pipe = subprocess.PIPE
    with subprocess.Popen(
        [*moorage, *command], stdout=pipe, stderr=pipe, env=os.environ | variables, errors="replace"
    ) as process:
        assert process.stdout and process.stderr
        change = (lambda line: line) if given.get("--json") else _rewording(app, prog)
        errors = threading.Thread(
            target=_relay, args=(process.stderr, sys.stderr, _rewording(app, prog))
        )
        errors.start()
        _relay(process.stdout, sys.stdout, change)
        errors.join()
    return process.returncode if process.returncode >= 0 else 128 - process.returncode


def _parser(prog: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=prog, allow_abbrev=False)
    verbs = parser.add_subparsers(dest="verb", required=True, metavar="COMMAND")
    for verb, (purpose, options) in _COMMANDS.items():
        one = verbs.add_parser(verb, help=purpose, description=purpose, allow_abbrev=False)
        if verb == "use":
            one.add_argument("version", metavar="VERSION", help="A version or a build id.")
        for option, takes, text in options:
            if takes:
                one.add_argument(
                    option, dest=option, action="append", default=[], metavar=takes, help=text
                )
            else:
                one.add_argument(option, dest=option, action="store_true", help=text)
    return parser


def _moorage(home: str) -> list[str]:
    if build := active_build(home + "/apps/moorage"):
        python = f"{home}/apps/moorage/versions/{build}/bin/python"
        return [python, "-I", home + "/launcher.py", "moorage", "moorage", "+current"]
    return list(filter(None, [shutil.which("moorage")]))  # a copy that pip or uv made


def _rewording(app: str, prog: str) -> Callable[[str], str]:
    name = re.escape(app) + r"(?![\w.-])"
    rules: list[tuple[str, Callable[[re.Match[str]], str]]] = [
        (rf"moorage (update|rollback|versions) {name}(?!.*--force)", lambda m: f"{prog} {m[1]}"),
        (rf"moorage use ([^-\s]\S*) --app {name}", lambda m: f"{prog} use {m[1]}"),
        (rf"moorage install {name}==([\w.!+]+)$", lambda m: f"{prog} update --to {m[1]}"),
        (rf"^Still running on \S+: pid {os.getpid()} \([^)]*\)\n", lambda _: ""),
        (r"^(Usage: moorage .*|Try 'moorage .*)\n", lambda _: ""),
        (
            r"^Error: No such option:? '?(--[\w-]+).*",
            lambda m: (
                f"error: the active Moorage is too old for {m[1]}\n  update it:  moorage update"
            ),
        ),
    ]

    def reword(line: str) -> str:
        for pattern, replacement in rules:
            line = re.sub(pattern, replacement, line)
        return line

    return reword


def _relay(source: IO[str], target: IO[str] | None, change: Callable[[str], str]) -> None:
    """Reads to the end even if nobody listens, or the update would stop halfway."""
    for line in source:
        try:
            if target:
                print(change(line), end="", file=target, flush=True)
        except (OSError, ValueError):
            target = None
