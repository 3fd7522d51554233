"""Run uv, and turn its failures into a cause and a next step."""

import contextlib
import os
import re
import subprocess
import sys
import threading
from collections.abc import Iterable
from pathlib import Path

from moorage_versions.base.home import Home
from moorage_versions.base.messages import Failure, notice, without_passwords
from moorage_versions.sources import index_settings

# They would send a build elsewhere, or change what is checked or linked.
_UNWANTED = re.compile(
    "VIRTUAL_ENV|CONDA_PREFIX|PYTHON.*|UV_(PYTHON|SYSTEM_PYTHON|PROJECT.*|WORKING_DIR|NO_CACHE"
    "|LINK_MODE|COMPILE_BYTECODE|VENV_.*|NO_VERIFY_HASHES|REQUIRE_HASHES|NO_INSTALLER_METADATA)"
)
_CAUSES = [
    ("disk", "No space left|quota exceeded", "the disk is full", "free some space:  moorage prune"),
    (
        "network",
        "(?i)certificate",
        "the server's certificate is not trusted",
        "add its authority to the system's store, or name it in SSL_CERT_FILE",
    ),
    (
        "network",
        r"\b40[13]\b.*(Unauthorized|Forbidden)",
        "the index refused the request",
        "check the credentials in your index settings",
    ),
    (
        "network",
        "error sending request|Request failed after|timed out|network was disabled|HTTP status",
        "the index cannot be reached",
        "check the network and your index and proxy settings, then try again",
    ),
    (
        "python",
        r"Python version \(.*\) does not satisfy|requires Python|matching Python (ABI|impl)",
        "it does not fit this Python",
        "choose another with --python",
    ),
    ("missing", "not found in the", "there is no such package", "check the name and the index"),
    (
        "missing",
        "no version of|only \\S+ is available",
        "there is no such version",
        "ask for one that the index has",
    ),
]


class UvFailure(Failure):
    def __init__(self, doing: str, output: str) -> None:
        text = " ".join(output.split())
        self.kind, _, cause, advice = next(
            (row for row in _CAUSES if re.search(row[1], text)),
            ("other", "", "uv says", "mend the source or choose another, then try again"),
        )
        lines = without_passwords(output).strip().splitlines()[-30:]
        super().__init__(f"cannot {doing}: {cause}", *(f"| {line}" for line in lines), advice)


def binary() -> str:
    beside = Path(sys.prefix, "bin", "uv")
    if beside.exists():
        return str(beside)
    from uv import find_uv_bin

    return find_uv_bin()


def run(
    home: Home,
    doing: str,
    *arguments: object,
    input: str = "",
    cache: str = "uv",
    index: bool = True,
) -> str:
    """What uv printed. `doing` completes the words "cannot ..."."""
    environment, index_options = index_settings.for_uv()
    environment = {key: value for key, value in environment.items() if not _UNWANTED.fullmatch(key)}
    # The same source then gives the same wheel, which is how "up to date" is known.
    environment.setdefault("SOURCE_DATE_EPOCH", "315532800")
    command = [
        binary(),
        *map(str, arguments),
        *(index_options if index else []),
        *("--cache-dir", str(home.cache / cache)),
        # The settings of whatever project the user stands in are not meant for us.
        *("--project", os.sep),
        *("--system-certs", "--no-python-downloads", "--no-progress", "--color=never"),
        "--preview-features=pylock",
    ]
    pipe = subprocess.PIPE
    with subprocess.Popen(
        command, stdin=pipe, stdout=pipe, stderr=pipe, env=environment, errors="replace"
    ) as process:
        assert process.stdin and process.stdout and process.stderr
        said: list[str] = []
        relay = threading.Thread(target=_relay, args=(process.stderr, said), daemon=True)
        relay.start()
        try:
            with contextlib.suppress(BrokenPipeError), process.stdin:
                process.stdin.write(input)
            printed: str = process.stdout.read()
            process.wait()
        except BaseException:
            process.kill()
            raise
        finally:
            relay.join()
    if process.returncode:
        raise UvFailure(doing, "".join(said) or f"it ended with status {process.returncode}")
    return printed


def _relay(stream: Iterable[str], said: list[str]) -> None:
    for line in stream:
        if re.match(r"\s*(Downloading|Building) \S+(==\S+| \(.*iB\))$", line):
            notice("  " + line.strip())
        elif not re.match(r"\s*(Downloaded|Built|Using|Resolved|Prepared) ", line):
            said.append(line)
