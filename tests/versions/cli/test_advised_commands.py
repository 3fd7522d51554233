"""Every `moorage` command that a message of the source advises is one that the program takes."""

import ast
import re
import shlex

import pytest
import typer

from moorage_runtime.main import Agent
from moorage_versions.cli import dispatch
from support.wheels import CHECKOUT

HOLE = "<value>"  # for whatever the code fills in
ADVISED = re.compile(r"(?::  +|&& )moorage ([^\n&)]*)")
MENTIONED = re.compile(r"`moorage ([^`]*)`")


def text_of(node):
    if isinstance(node, ast.JoinedStr):
        return "".join(map(text_of, node.values))
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else HOLE


def commands_in(node):
    """The words after `moorage`, and whether they are meant to be the whole command."""
    match node:
        case ast.Expr(ast.Constant()):  # a docstring
            return
        case ast.JoinedStr() | ast.Constant():
            yield from ((shlex.split(found), True) for found in ADVISED.findall(text_of(node)))
            yield from ((shlex.split(found), False) for found in MENTIONED.findall(text_of(node)))
            return
        case ast.Call(ast.Attribute(ast.Name("shlex"), "join"), [ast.List([first, *rest])]):
            if text_of(first) == "moorage":
                yield list(map(text_of, rest)), True
        case ast.Call(ast.Attribute(ast.Name("folder"), "command"), [verb, *rest]):
            yield ["release", text_of(verb), HOLE, *map(text_of, rest)], True
        case ast.Call(ast.Attribute(attr="command") | ast.Name("command"), [first, *_]):
            if " " in text_of(first):
                yield shlex.split(text_of(first)), True
    for child in ast.iter_child_nodes(node):
        yield from commands_in(child)


def fault_in(command, words, is_whole):
    words, arguments = [word for word in words if word[0] != "+"], []
    while words:
        word = words.pop(0)
        options = {name: p for p in command.params for name in [*p.opts, *p.secondary_opts]}
        if word.startswith("-"):
            if word == "--help":
                return None
            if not (option := options.get(word.partition("=")[0])):
                return f"there is no flag {word}"
            if not (option.is_flag or "=" in word or (words and words.pop(0))):
                return f"{word} needs a value"
        elif not hasattr(command, "commands"):
            arguments.append(word)
        elif HOLE in word:
            return None
        elif not (command := command.commands.get(word)):
            return f"there is no command {word}"
    taken = [p for p in command.params if p.param_type_name == "argument"]
    if len([a for a in arguments if a != HOLE]) > len(taken) and all(p.nargs > 0 for p in taken):
        return "it has too many arguments"
    if is_whole and HOLE not in arguments and len(arguments) < sum(p.required for p in taken):
        return "it lacks an argument"
    return None


@pytest.fixture(scope="module")
def root():
    return typer.main.get_command(dispatch.build(Agent(["--help"])))


def test_every_advised_command_parses(root):
    found = [
        (path.name, words, fault_in(root, words, is_whole))
        for path in CHECKOUT.glob("*/moorage_*/**/*.py")
        for words, is_whole in commands_in(ast.parse(path.read_text()))
    ]
    assert len(found) > 50
    assert [row for row in found if row[2]] == []


@pytest.mark.parametrize(
    "line", ["prune --fix", "sessions mend", "release publish", "rollback a, then b", "-p"]
)
def test_a_wrong_command_is_noticed(root, line):
    ((words, is_whole),) = commands_in(ast.parse(f"notice('do:  moorage {line}')"))
    assert fault_in(root, words, is_whole)
