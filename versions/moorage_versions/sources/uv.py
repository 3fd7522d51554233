"""Run uv, and turn its failures into a cause and a next step."""

import contextlib
import os
import re
import subprocess
import threading
from collections.abc import Iterable, Mapping
from pathlib import Path
from types import MappingProxyType

from moorage_versions.base import (
    full_disk,
    index_settings,
    network_settings,
    pip_config,
    system,
    urls,
    uv_config,
)
from moorage_versions.base.home import Home, uv_binary
from moorage_versions.base.index_settings import Indexes
from moorage_versions.base.messages import Failure, Kind, notice, notice_once, quoted
from moorage_versions.sources import child_settings
from moorage_versions.store.cache import for_uv

_CAUSES = [
    (
        Kind.OPTION,
        "invalid value .* for '--exclude-newer",
        "--exclude-newer was not understood",
        "give a date like 2026-01-31, a duration like '7 days', or false",
    ),
    (
        Kind.DISK,
        rf"No space left|quota exceeded|os error {system.DISK_FULL}\b",
        "the disk is full",
        full_disk.FREE_SPACE,
    ),
    (
        Kind.NETWORK,
        "(?i)CertificateRequired|certificate required",
        "the server wants a client certificate",
        "name a PEM file with the certificate and its key in SSL_CLIENT_CERT",
    ),
    (
        Kind.NETWORK,
        "(?i)invalid peer certificate|certificate verif|UnknownIssuer|SSL certificate",
        "the server's certificate is not trusted",
        "add its authority to the system's store, or name it in SSL_CERT_FILE",
    ),
    (
        Kind.LOGIN,
        r"\b40[13]\b.*(Unauthorized|Forbidden)|Missing credentials",
        "the index refused the request",
        "check the credentials in your index settings",
    ),
    (
        Kind.NETWORK,
        "network was disabled|connectivity is disabled",
        "it is not in the cache, and your settings for uv say offline",
        "to go online, run the command with UV_OFFLINE=0",
    ),
    (
        Kind.NETWORK,
        "error sending request|Request failed after|timed out|HTTP status",
        "the index cannot be reached",
        "check the network and your index and proxy settings, then try again",
    ),
    (
        Kind.BUILD,
        "Wheels are required for|Building source distributions.* is disabled",
        "it would have to be built, which your settings forbid",
        "ask its author for a wheel, or lift uv's no-build or pip's only-binary for it",
    ),
    (
        Kind.OTHER,
        "A source distribution is required for",
        "it has only wheels, which your settings forbid",
        "lift no-binary for it",
    ),
    (
        Kind.PYTHON,
        r"Python version \(.*\) does not satisfy|requires Python|matching Python (ABI|impl)",
        "it does not fit this Python",
        "choose another with --python",
    ),
    (Kind.MISSING, "not found in the", "there is no such package", "check the name and the index"),
    (
        Kind.MISSING,
        "no version of|only \\S+ is available",
        "there is no such version",
        "ask for one that the index has",
    ),
]


class UvFailure(Failure):
    def __init__(self, doing: str, output: str) -> None:
        self.output = urls.veiled(output)
        text = " ".join(output.split())
        kind, _, cause, advice = next(
            (row for row in _CAUSES if re.search(row[1], text)),
            (Kind.OTHER, "", "uv says", "mend the source or choose another, then try again"),
        )
        super().__init__(
            f"cannot {doing}", *quoted(self.output, 30), advice, kind=kind, cause=cause
        )


def compile(
    home: Home, doing: str, wanted: str | Path, python: str, indexes: Indexes, *options: str
) -> str:
    """`wanted` is a requirement, or a pyproject.toml."""
    arguments = [wanted] if isinstance(wanted, Path) else ["-"]
    rest = ["--no-header", "--python", python, *options]
    return run(home, doing, "pip", "compile", *arguments, *rest, input=str(wanted), indexes=indexes)


def run(
    home: Home,
    doing: str,
    *arguments: object,
    input: str = "",
    cache: str = "build",
    index: bool = True,
    indexes: Indexes | None = None,
    variables: Mapping[str, str] = MappingProxyType({}),
    project: Path = Path(os.sep),
) -> str:
    """What uv printed. `doing` completes the words "cannot ...".

    `indexes` are by default the user's. `index` is false for a command that needs no network.
    """
    import tomlkit

    pip, files = pip_config.read(), uv_config.read()
    network, is_resolving = network_settings.of(pip, files), arguments[:2] == ("pip", "compile")
    if not index:
        network, indexes = network._replace(authorities=[]), Indexes()
    indexes = indexes or index_settings.of(pip, files)
    settings = child_settings.uv_file(pip, files, indexes, network, is_resolving=is_resolving)
    with (
        child_settings.network_environment(home, network) as environment,
        system.secret_file(tomlkit.dumps(settings).encode()) as (config, passed),
    ):
        environment = child_settings.uv_environment(environment, pip, network, is_resolving)
        environment |= {"UV_PYTHON_DOWNLOADS": "never", "UV_NO_WRAP": "1", **variables}
        command = [
            uv_binary(),
            *map(str, arguments),
            *("--cache-dir", str(for_uv(home, cache))),
            *("--config-file", config),
            # The settings of whatever project the user stands in are not meant for us.
            *("--project", str(project)),
            *("--system-certs", "--no-progress", "--color=never"),
            "--preview-features=pylock",
            # Without it, a cached index page could say "up to date" by mistake.
            *["--refresh"] * (is_resolving and not network.offline),
        ]
        return _communicate(doing, command, environment, input, config, passed)


def _communicate(
    doing: str,
    command: list[str],
    environment: dict[str, str],
    input: str,
    config: str,
    passed: list[int],
) -> str:
    pipe = subprocess.PIPE
    with subprocess.Popen(
        command,
        stdin=pipe,
        stdout=pipe,
        stderr=pipe,
        env=environment,
        encoding="utf-8",
        errors="replace",
        pass_fds=passed,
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
    files = " or ".join(str(file.path) for file in uv_config.read()) or "your settings"
    output = re.sub(
        rf"[^\s`]*{re.escape(config.partition(os.sep)[2])}\b", lambda _: files, "".join(said)
    )
    for line in re.findall(r"(?m)^warning: Ignoring .*", output):
        notice_once(urls.veiled(line.replace("warning: ", "warning: uv says: ")))
    if process.returncode:
        raise UvFailure(doing, output or f"it ended with status {process.returncode}")
    return printed


def _relay(stream: Iterable[str], said: list[str]) -> None:
    for line in stream:
        if re.match(r"\s*(Downloading|Building) \S+(==\S+| \(.*iB\))$", line):
            notice("  " + line.strip())
        elif not re.match(r"\s*(Downloaded|Built|Using|Resolved|Prepared) ", line):
            said.append(line)
