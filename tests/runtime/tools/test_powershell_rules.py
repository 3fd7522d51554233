"""What rules say about a PowerShell command line. The real one judges the lines that they allow."""

import json
import random

import pytest

from moorage_runtime.tools import command_rules, powershell_syntax
from support import advice, places

pytestmark = pytest.mark.everywhere

PLAIN = [
    "pytest",
    r"pytest tests\a.py -k 'one or two' --tb=short",
    'pytest "a b" 2>&1',
    "pytest a; pytest b\r\npytest c 2>$null",
    "pytest a && pytest b || pytest [x]",
]
MORE_THAN_PYTEST = [
    *("pytest; calc", "pytest | calc", "pytest\rcalc", "pytest\ncalc", "pytest & calc"),
    *("pytest (calc)", "pytest $(calc)", "pytest @(calc)", "pytest {calc}", 'pytest "$(calc)"'),
    *("pytest > file", "pytest *> file", "pytest 2>&1x", "pytest $env:TOKEN", "pytest @args"),
    *(r"pytest a\; calc", r'pytest "a\"; calc; "b"', "pytest `\n; calc", "pytest --% & calc"),
    *("pytest 'a\u2019; calc; \u2018b'", "pytest\u2028calc", "pytest <# #>; calc"),
    *("pytest 'a&calc'", "pytest '%PATH%'", "pytest 'a\"&calc'", "pytest 'a\u02ba'"),  # for cmd
]
REMOVALS = [
    *("rm x", "RM x", "Remove-Item x", "del x", "ri x", "r`m x", "& 'rm' x", "echo (rm x)"),
    *(r"C:\tools\rm.exe x", r"Microsoft.PowerShell.Management\Remove-Item x", "ls | % {rm $_}"),
    *("$a = rm x", "cmd /c del x", 'cmd /c "d^el x"', "iex 'rm x'", "true\rrm x", ". rm x"),
    *("pwsh -c 'rm x'", "pwsh -enc cgBtACAAeAAgACAAIAA=", 'echo "$(rm x)"'),
]


def is_allowed(text, globs=("pytest *",)):
    return not command_rules.why_not_allowed(globs, text, "PowerShell")


def test_a_glob_allows_plain_words_and_any_other_line_needs_an_exact_rule():
    assert [text for text in PLAIN if not is_allowed(text)] == []
    assert [text for text in MORE_THAN_PYTEST if is_allowed(text)] == []
    assert all(is_allowed(text, [text]) for text in MORE_THAN_PYTEST)


@pytest.mark.parametrize("glob", ["rm *", "Remove-Item *"])
def test_a_denial_holds_however_the_command_is_spelled(glob):
    assert [x for x in REMOVALS if not command_rules.is_denied(glob, x, "PowerShell")] == []
    assert not any(command_rules.is_denied(glob, x, "PowerShell") for x in ["echo rm x", *PLAIN])


if places.IS_WINDOWS:

    def test_powershell_finds_the_same_commands_in_each_line_that_is_understood(machine):
        chance, parts = random.Random(1), [*" ;|&'\"\n\\-=[]*.:,#{}@a1", "pytest ", " 2>&1"]
        texts = ("pytest " + "".join(chance.choices(parts, k=6)) for _ in range(20_000))
        lines = {x: line for x in texts if not (line := powershell_syntax.parse(x)).hidden_effect}
        allowed = [text for text in lines if is_allowed(text)]
        (machine.work / "lines.json").write_text(json.dumps(allowed))
        script = (
            "$(foreach ($line in Get-Content -Raw lines.json | ConvertFrom-Json) { $errors = $null;"
            "$parser = [Management.Automation.Language.Parser];"
            "$tree = $parser::ParseInput($line, [ref]$null, [ref]$errors);"
            "if (-not $errors) { $tree.FindAll({ $true }, $true) | % {"
            "if ($_.CommandElements) { $_.GetCommandName() } else { $_.GetType().Name } } } })"
            "| Sort-Object -Unique"
        )
        found = set(advice.powershell(machine, "-Command", script).stdout.split())
        harmless = {"CommandParameterAst", "ConstantExpressionAst", "StringConstantExpressionAst"}
        harmless |= {"ScriptBlockAst", "NamedBlockAst", "PipelineAst", "PipelineChainAst"}
        assert len(allowed) > 500 and found - harmless - {"MergingRedirectionAst"} == {"pytest"}
