"""What a PowerShell command line would run. No I/O.

Only chains of plain words are understood, and any other line may do more than its words say. A
batch file, as npm is, hands its arguments to cmd, so not even quotes may hold what cmd would obey.
Nor is anything beyond ASCII plain: some of it is a quote to PowerShell, or becomes one on the way.
"""

import re
from collections.abc import Iterator

from moorage_runtime.tools.shell_syntax import Command, Line

_BARE = r"[\w./\\:=+*?~\[\]-]"
_QUOTED = r"[\w./\\:=+*?~\[\],;#@{} -]"
_TOKEN = re.compile(
    rf"""[ \t]*(?:(?P<chain>&&|\|\||[;|]|\r?\n|\Z)|(?:2>&1|2?>\$null)(?=[ ;|\r\n]|\Z)
    |(?P<word>{_BARE}+|'{_QUOTED}*'|"{_QUOTED}*")(?=[ \t;|&\r\n]|\Z))""",
    re.ASCII | re.VERBOSE,
)
_NOT_PLAIN = re.compile(r"""[^\w./\\:=+*?~\[\]'" \t-]""", re.ASCII)
_ALIASES = {
    alias: name
    for name, aliases in {
        "remove-item": "rm ri rd rmdir del erase",
        "move-item": "mv mi move",
        "copy-item": "cp cpi copy",
        "rename-item": "ren rni",
        "get-content": "cat gc type",
        "get-childitem": "ls dir gci",
        "stop-process": "kill spps",
        "invoke-webrequest": "iwr curl wget",
        "invoke-restmethod": "irm",
        "invoke-expression": "iex",
        "invoke-command": "icm",
        "start-process": "start saps",
    }.items()
    for alias in aliases.split()
}
_RUN_THEIR_ARGUMENTS = {
    *("invoke-expression", "invoke-command", "start-process", "set-alias", "sal", "new-alias"),
    *("nal", "foreach-object", "foreach", ".", "cmd", "powershell", "pwsh", "wsl", "bash", "sh"),
    *("sudo", "runas", "conhost", "forfiles", "uv", "uvx", "npx", "poetry", "pipx"),
}
_MAX_WORDS = 64  # of one command, as far as a rule is matched


def parse(text: str) -> Line:
    line, at = Line([Command()]), 0
    while at < len(text):
        if not (token := _TOKEN.match(text, at)):
            sign = _NOT_PLAIN.search(text, at)
            line.hidden_effect = sign[0] if sign else text[at:].lstrip()[:20]
            break
        if word := token["word"]:
            line.commands[-1].words.append(word.strip("'\""))
            line.commands[-1].spelling.append(word)
        elif token["chain"]:
            line.commands.append(Command())
        elif token[0].strip() and not line.commands[-1].words:  # There it would name a program.
            line.hidden_effect = ">"
        at = token.end()
    line.commands = [command for command in line.commands if command.words]
    return line


def everything_run_by(text: str) -> Iterator[str]:
    """In the form of `normal`. In a line that is not understood, any word may begin a command.

    Raises RecursionError for a command that is given in base64.
    """
    line = parse(text)
    for command in [] if line.hidden_effect else line.commands:
        yield normal(command.words)
    programs = {normal(command.words[:1]) for command in line.commands}
    if line.hidden_effect or programs & _RUN_THEIR_ARGUMENTS:
        plain = re.sub("`\r?\n|[`^'\"\u2018-\u201e]", "", re.sub("[\u2013-\u2015]", "-", text))
        if re.search(r"(?i)\s[-/]e\w*\s+[a-z0-9+/]{16}", plain) and re.search(
            r"(?i)pwsh|powershell", plain
        ):
            raise RecursionError
        for words in map(str.split, re.split(r"[;|&(){}=,<>\r\n]", plain)):
            yield from (normal(words[at : at + _MAX_WORDS]) for at in range(len(words)))


def normal(words: list[str]) -> str:
    """In lower case, and with the program by its one true name."""
    first, *rest = [word.casefold().replace("\\", "/") for word in words] or [""]
    name = first if {*first} & {*"*?["} else first.rpartition("/")[2]
    name = re.sub(r"\.(exe|com|cmd|bat|ps1)$", "", name)
    return " ".join([_ALIASES.get(name, name), *rest])
