# What comes before each job of programs.toml. A job fails with the first command that does.
set -e -o pipefail
trap 'echo "failed: $BASH_COMMAND" >&2' ERR

# COMMAND | has TEXT ...: its output holds each of them.
has() {
    local text wanted
    text=$(cat)
    for wanted; do
        [[ $text == *"$wanted"* ]] || { echo "no '$wanted' in: $text" >&2; return 1; }
    done
}

# ends STATUS COMMAND ...
ends() {
    local status=0
    "${@:2}" || status=$?
    [ "$status" = "$1" ]
}

# soon COMMAND ...: repeat it until it succeeds.
soon() {
    local deadline=$((SECONDS + 90))
    until "$@"; do
        [ "$SECONDS" -lt "$deadline" ] || return 1
        sleep 0.2
    done
}

# get PATH: ask the job's own server, which may be starting yet.
get() {
    soon curl --silent --fail "http://127.0.0.1:$PORT$1"
}

# Make the working folder a Python project, whose command `demo` prints 42.
project() {
    mkdir demo
    printf '"""A demo."""\ndef main():\n    print(6 * 7)\n' >demo/__init__.py
    cat >pyproject.toml <<'TOML'
[build-system]
requires = ["flit_core"]
build-backend = "flit_core.buildapi"

[project]
name = "demo"
version = "1.0"
description = "A demo"
requires-python = ">=3.11"
dependencies = ["six"]
scripts.demo = "demo:main"
TOML
}

