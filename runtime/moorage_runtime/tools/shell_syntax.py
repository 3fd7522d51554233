"""Split a bash command line into the simple commands that it would run. No I/O.

It is exact for words, quotes, comments, chains and redirections. For anything else it still finds
the commands inside, and marks the line as one that may do more than its words say.
"""

import re
from dataclasses import dataclass, field

_BLANKS = re.compile(r"(?:[ \t]|\\\n)*(?:#[^\n]*)?")
_CHAINING = re.compile(r"&&|\|\||\|&|[;|\n]")
_REDIRECTION = re.compile(r"[0-9]*(?:<<<|<<-|<<|>>|>&|<&|<>|>\||<(?!\()|>(?!\())|&>>?")
_WRITES_NO_FILE = re.compile(r"[0-9]*>&[12]|([0-9]*(>>?|<)|&>>?)/dev/null")
_BARE = re.compile(r"[^ \t\n;&|()<>'\"\\$`]+")
_QUOTED = re.compile(r"[^\"\\$`]+|\"")
_LITERAL_DOLLAR = re.compile(r"\$(?=[ \t\n]|\Z)")
_WITH_ESCAPES = re.compile(r"\$'((?:[^'\\]|\\.)*)'?", re.DOTALL)
_IN_BACKTICKS = re.compile(r"`((?:[^`\\]|\\.)*)`?", re.DOTALL)


@dataclass
class Command:
    words: list[str] = field(default_factory=list)  # As the program gets them.
    spelling: list[str] = field(default_factory=list)  # The same, with their quotes.
    input: str = ""  # From a here-document or a here-string.


@dataclass
class Line:
    commands: list[Command] = field(default_factory=list)
    hidden_effect: str = ""  # The first sign of one, such as `>` or `$`.


def parse(text: str) -> Line:
    """Raises RecursionError if it is nested too deeply."""
    _Parser(text, line := Line()).commands()
    line.commands = [command for command in line.commands if command.words]
    return line


class _Parser:
    def __init__(self, text: str, line: Line) -> None:
        self._text, self._at, self._line = text, 0, line
        self._documents: list[tuple[Command, str, bool]] = []  # They follow the line's end.

    def commands(self, *, nested: bool = False) -> None:
        """To the text's end or, if `nested`, to the closing parenthesis."""
        command = self._begin()
        while self._take(_BLANKS) and self._at < len(self._text):
            if chaining := self._take(_CHAINING):
                if chaining[0] == "\n":
                    self._read_documents()
                command = self._begin()
            elif redirection := self._take(_REDIRECTION):
                self._redirect(command, redirection[0])
            elif (sign := self._text[self._at]) in "&()<>":
                self._mark(sign)
                self._at += 1
                if sign == "(":
                    self.commands(nested=True)
                elif sign == ")" and nested:
                    return
                command = self._begin()
            else:
                start = self._at
                command.words.append(self._word())
                command.spelling.append(self._text[start : self._at])

    def _redirect(self, command: Command, operator: str) -> None:
        self._take(_BLANKS)
        start, target = self._at, self._word()
        if operator.endswith("<<<"):
            command.input = target
        elif "<<" in operator:
            self._documents.append((command, target, self._text[start : self._at] == target))
        if not _WRITES_NO_FILE.fullmatch(operator + target):
            self._mark(operator)

    def _read_documents(self) -> None:
        documents, self._documents = self._documents, []
        for command, delimiter, is_expanded in documents:
            last_line = re.compile(rf"^\t*{re.escape(delimiter)}$", re.MULTILINE)
            found = last_line.search(self._text, self._at)
            end, after = found.span() if found else (len(self._text),) * 2
            command.input, self._at = self._text[self._at : end], after
            if is_expanded:
                _Parser(command.input, self._line)._in_quotes(closing=None)

    def _word(self) -> str:
        parts = []
        while (sign := self._text[self._at : self._at + 1]) not in " \t\n;&|()<>":
            if bare := self._take(_BARE):
                parts.append(bare[0])
            elif escaped := self._take(_WITH_ESCAPES):
                self._mark("$")
                parts.append(escaped[1])
            elif sign == "'":
                if (end := self._text.find("'", self._at + 1)) < 0:
                    self._mark("'")
                    end = len(self._text)
                parts.append(self._text[self._at + 1 : end])
                self._at = end + 1
            elif sign == '"':
                self._at += 1
                parts.append(self._in_quotes(closing='"'))
            elif sign == "\\":
                parts.append(self._escaped())
            else:
                parts.append(self._expansion())
        return "".join(parts)

    def _in_quotes(self, closing: str | None) -> str:
        parts: list[str] = []
        while sign := self._text[self._at : self._at + 1]:
            if plain := self._take(_QUOTED):
                if plain[0] == closing:
                    return "".join(parts)
                parts.append(plain[0])
            elif sign == "\\":
                escaped = self._escaped()
                parts.append(escaped if escaped in '$`"\\' else sign + escaped)
            elif self._text.startswith('$"', self._at):
                self._at += 1
                parts.append(sign)
            else:
                parts.append(self._expansion())
        self._mark('"')
        return "".join(parts)

    def _escaped(self) -> str:
        """The character after a backslash. A line's end goes with it."""
        escaped = self._text[self._at + 1 : self._at + 2]
        self._at += 2
        if not escaped:
            self._mark("\\")
        return escaped.strip("\n")

    def _expansion(self) -> str:
        """At a `$` or a backtick."""
        if self._take(_LITERAL_DOLLAR):
            return "$"
        self._mark(self._text[self._at])
        if inner := self._take(_IN_BACKTICKS):
            _Parser(re.sub(r"\\([`\\$])", r"\1", inner[1]), self._line).commands()
        elif self._text.startswith("$(", self._at):
            self._at += 2
            self.commands(nested=True)
        else:
            self._at += 1
        return "$"

    def _begin(self) -> Command:
        self._line.commands.append(command := Command())
        return command

    def _mark(self, sign: str) -> None:
        self._line.hidden_effect = self._line.hidden_effect or sign

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := pattern.match(self._text, self._at):
            self._at = match.end()
        return match
