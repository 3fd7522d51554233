"""Run the tour's commands, and note what they used and the JSON that came back."""

import json
from collections import defaultdict

# A program tells cases apart by these fields, so their values are part of an answer's shape.
TELLING = {"type", "state", "role", "kind", "outcome", "check", "code"}


class Recorder:
    # Every command that takes a profile is given this one.
    profile = "tour"

    def __init__(self, machine, model, code, reference):
        self.machine, self.model, self.code, self.reference = machine, model, code, reference
        self.flags = defaultdict(set)
        self.variables = set(machine.env)
        self.routes = defaultdict(set)
        self.methods = defaultdict(set)
        self.answers = defaultdict(list)

    def words(self, command, *arguments):
        """The command line, which now counts as used."""
        is_profiled = "--profile" in self.reference.flags[command]
        arguments = [*["--profile", self.profile] * is_profiled, *map(str, arguments)]
        self.flags[command] |= {word for word in arguments if word.startswith("-")}
        self.flags.setdefault(command.rpartition(" ")[0], set())  # its group
        return [*command.split(), *arguments]

    def run(self, command, *arguments, **options):
        self.variables |= options.get("env", {}).keys()
        return self.machine.moorage(*self.words(command, *arguments), **options).stdout.strip()

    def json(self, command, *arguments, **options):
        answer = json.loads(self.run(command, *arguments, "--json", **options))
        return self.note(f"moorage {command} --json", answer)

    def json_lines(self, command, *arguments, **options):
        lines = self.run(command, *arguments, "--json", **options).splitlines()
        return self.note(f"moorage {command} --json", list(map(json.loads, lines)))

    def note(self, question, answer):
        self.answers[question].append(answer)
        return answer

    @property
    def shapes(self):
        return {
            fact
            for question, answers in self.answers.items()
            for answer in answers
            for fact in shape(answer, f"{question}: ")
        }

    @property
    def objects(self):
        return list(objects_in(list(self.answers.values())))


def shape(value, path):
    """One line for each field's type. A later version may add lines, but not lose one."""
    if isinstance(value, dict):
        path += f"({value['type']})" if isinstance(value.get("type"), str) else ""
        for key, member in value.items():
            yield from shape(member, f"{path}.{key}")
            if key in TELLING:
                yield f"{path}.{key} = {member!r}"
    elif isinstance(value, list):
        for member in value:
            yield from shape(member, f"{path}[]")
    yield f"{path} is {type(value).__name__}"


def objects_in(value):
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    if isinstance(value, list):
        for member in value:
            yield from objects_in(member)
