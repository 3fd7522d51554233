"""Promises 1 and 4, for programs that start themselves again, exec, detach or save their path."""

import shutil

import pytest

from support import flock_faults, places, system
from support.machine import wait_for
from support.toy import whole

WAIT = "print('ready', flush=True); sys.stdin.readline()"
OWN_COMMAND_LINE = "open('/proc/self/cmdline').read().split(chr(0))[:-1]"


def only_when(verb, code):
    return f"if sys.argv[1:2] == [{verb!r}]: {code}"


def prune_blindly(machine):
    """From where no process can be seen, so that only the lease speaks."""
    elsewhere = system.in_namespaces("--pid", "--fork", "--mount-proc")
    return machine.run(*elsewhere, machine.command("moorage"), "prune", "--app=toy", "--keep=0")


@pytest.mark.parametrize(
    "words", ["sys.orig_argv", "[sys.executable, *sys.argv]", OWN_COMMAND_LINE]
)
@pytest.mark.slow
def test_a_program_that_runs_its_command_line_again_stays_on_its_build(toy, words):
    again = f"{WAIT}; os.environ['AGAIN'] = '1'; os.execv(sys.executable, {words})"
    toy.install(
        "1.0", at_start=f"if sys.argv[1:] == ['all'] and 'AGAIN' not in os.environ: {again}"
    )
    first = toy.hold(verb="all")
    toy.install("2.0")
    chosen = toy.hold("+1.0", verb="all")
    toy.prune()
    assert [one.communicate("\n") for one in (first, chosen)] == [(whole("1.0"), "")] * 2


@pytest.mark.slow
def test_a_program_that_execs_its_own_command_moves_on_and_frees_its_build(toy):
    again = only_when("again", f"{WAIT}; os.execvp('toy', ['toy', *sys.argv[2:]])")
    toy.install("1.0", at_start=again)
    running = toy.hold(verb="again", rest=["again", "wait"])
    for version in "2.0", "3.0":
        toy.install(version, at_start=again)
        print(file=running.stdin, flush=True)
        assert running.stdout.readline() == "ready\n"
        toy.prune()
        assert toy.installed == [version]
    assert running.communicate("\n")[0] == whole("3.0")


def with_binary(code):
    """toy bundles a copy of `cat`, and its verb `go` runs `code`."""
    binary = "cat = str(Path(__file__).with_name('cat')); os.chmod(cat, 0o755)"
    with open(shutil.which("cat"), "rb") as file:
        return {"files": {"toy/cat": file.read()}, "at_start": only_when("go", f"{binary}; {code}")}


@pytest.mark.system
def test_a_bundled_binary_that_the_program_execs_has_the_lease(machine, toy):
    toy.install("1.0", **with_binary("print('ready', flush=True); os.execv(cat, ['cat'])"))
    running = toy.hold(verb="go")
    toy.install("2.0")
    prune_blindly(machine)
    assert toy.installed == ["1.0", "2.0"]
    running.communicate("")
    toy.prune()
    assert toy.installed == ["2.0"]


@pytest.mark.slow
def test_a_bundled_binary_that_outlives_its_parent_with_no_descriptor_is_found(toy):
    leave = "subprocess.Popen(['cat'], executable=cat); print('ready', flush=True); return"
    toy.install("1.0", **with_binary(leave))
    parent = toy.hold(verb="go")
    parent.wait()
    toy.install("2.0")
    assert "(cat)" in toy.prune().stdout
    parent.stdin.close()
    wait_for(lambda: toy.prune() and toy.installed == ["2.0"])


def test_whoever_inherited_a_lease_is_named(toy):
    toy.install(
        "1.0", at_start=only_when("go", "os.execvp('sh', ['sh', '-c', 'echo ready; exec cat'])")
    )
    running = toy.hold(verb="go")
    assert f"Still running on 1.0: pid {places.pid_of(running)} (cat)" in toy.install("2.0").stdout


@pytest.mark.system
@pytest.mark.registry
@pytest.mark.parametrize("forks", [False, True])
def test_a_daemon_that_closes_every_descriptor_and_sets_its_title_is_kept(machine, toy, forks):
    daemon = (
        f"{forks} and os.fork() and os._exit(0); os.closerange(3, 4096); import setproctitle; "
        f"setproctitle.setproctitle('daemon'); log = open('log', 'w'); {WAIT}; "
        "log.write(everything()); sys.log = log; return"
    )
    toy.install("1.0", at_start=only_when("go", daemon), requires=["setproctitle"])
    running = toy.hold(verb="go")
    toy.install("2.0")
    prune_blindly(machine)
    assert "(daemon)" in toy.prune().stdout
    assert toy.installed == ["1.0", "2.0"]
    running.communicate("\n")
    # It is written at the exit, when the lease's mapping must not close a descriptor of the log's.
    assert (machine.work / "log").read_text() + "\n" == whole("1.0")


@pytest.mark.slow
@pytest.mark.parametrize(
    "python", [None, pytest.param(system.older_python, marks=pytest.mark.system)]
)
def test_saved_paths_of_a_pruned_build_lead_to_the_active_one(machine, toy, python):
    machine.moorage("install", toy.wheel("1.0"), *(["--python", python()] if python else []))
    saved = machine.active("toy") / "bin"
    code = "import sys, toy; print(toy.everything()); print(sys.prefix, sys.argv[1:])"

    def check(version):
        for name in "python", "python3":
            done = machine.run(saved / name, "-c", code, "a b", env={"LC_ALL": "xx_YY"})
            assert done.stdout == f"{whole(version)}{machine.active('toy')} ['a b']\n"
            assert done.stderr == ""
        assert machine.run(saved / "toy").stdout == f"toy {version}\n"
        assert "Nothing is wrong" in machine.moorage("doctor").stdout

    toy.install("2.0")
    toy.prune()
    check("2.0")
    toy.install("3.0")
    toy.prune()
    assert saved.parent.is_symlink()
    check("3.0")

    kernel = machine.start(
        saved / "python", "-c", f"import sys, toy; {WAIT}; print(toy.everything())"
    )
    assert kernel.stdout.readline() == "ready\n"
    toy.install("4.0")
    toy.prune()
    assert kernel.communicate("\n")[0] == whole("3.0")
    machine.moorage("uninstall", "toy")
    assert list((machine.home / "apps").iterdir()) == []


def test_a_saved_path_comes_back_if_its_link_is_lost(machine, toy):
    toy.install("1.0", "2.0")
    old = machine.builds("toy")[0]
    shutil.rmtree(old)
    toy.prune()
    assert machine.run(places.script(old, "toy")).stdout == "toy 2.0\n"


@pytest.mark.system
@pytest.mark.parametrize("fault", flock_faults.REFUSALS)
def test_where_nothing_can_be_locked_programs_start_and_prune_says_why_it_keeps_all(
    machine, toy, fault
):
    toy.install("1.0", "2.0")
    env = flock_faults.environment(machine, fault, machine.home / "apps")
    for choice, version in ([], "2.0"), (["+1.0"], "1.0"):
        done = machine.run("toy", *choice, "all", env=env)
        assert (done.stdout, done.stderr) == (whole(version), "")
    assert "its lease cannot be locked here" in toy.prune(env=env).stderr
    assert toy.installed == ["1.0", "2.0"]
    assert "running" not in machine.moorage("versions", "toy", env=env).stdout


@pytest.mark.system
def test_prune_works_where_an_exclusive_lock_needs_a_descriptor_for_writing(machine, toy):
    toy.install("1.0", "2.0", "3.0")
    env = flock_faults.environment(machine, flock_faults.NFS, machine.home / "apps")
    running = toy.hold("+1.0", env=env)
    toy.prune(env=env)
    assert toy.installed == ["1.0", "3.0"]
    assert running.communicate("\n")[0] == whole("1.0")


@pytest.mark.system
@pytest.mark.parametrize("choice", [[], ["+1.0"]])
def test_a_subinterpreter_stays_on_the_build_of_its_process(machine, toy, choice):
    inside = "import toy; print(toy.everything(), flush=True)"
    starts = f"{WAIT}; from concurrent import interpreters; interpreters.create().exec({inside!r})"
    for version in ["1.0", "1.1"][: len(choice) + 1]:
        wheel = toy.wheel(version, at_start=only_when("sub", starts))
        machine.moorage("install", wheel, "--python", system.newer_python())
    if choice:
        toy.version(*choice)  # so that the next launch has its answer, and stays in one process
    running = toy.hold(*choice, verb="sub")
    toy.install("2.0")
    toy.prune()
    assert running.communicate("\n") == (whole("1.0") + "toy 1.0\n", "")


@pytest.mark.system
def test_launches_go_on_while_an_app_changes_its_python(machine, toy):
    machine.moorage("install", toy.wheel("1.0"), "--python", system.older_python())
    machine.moorage("install", toy.wheel("2.0"), "--python", system.newer_python())
    loop = machine.start("sh", "-c", "until [ -e stop ]; do toy all || echo failed; done")
    for version in ["1.0", "2.0"] * 3:
        machine.moorage("use", version, "--app", "toy")
    (machine.work / "stop").touch()
    printed, errors = loop.communicate()
    assert (set(printed.splitlines(True)) - {whole("1.0"), whole("2.0")}, errors) == (set(), "")
    assert printed
