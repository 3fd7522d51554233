#!/bin/sh
# Run `moorage doctor --fix` on this home without relying on any installed version's Python:
# uv is a binary of its own, and each version of Moorage keeps the wheel that it was made from.
MOORAGE_HOME=$(cd -P "$(dirname "$0")" && pwd) || exit
export MOORAGE_HOME
is_too_old() {
    [ "$(sed -n 's/^store-format //p' "$1"/manifest)" -lt "$(cat "$MOORAGE_HOME"/format)" ]
} 2>/dev/null
for build in "$MOORAGE_HOME"/apps/moorage/current "$MOORAGE_HOME"/apps/moorage/versions/*; do
    is_too_old "$build" && continue
    "$build"/bin/python -I "$build"/bin/moorage --trial >/dev/null 2>&1 &&
        exec "$(cd -P "$build" && pwd)"/bin/python -I "$build"/bin/moorage doctor --fix
done
copy=$MOORAGE_HOME/repairing-$$
trap 'rm -rf "$copy"' EXIT
set -- pip install --quiet --no-cache --system-certs --python "$copy/bin/python"
for folder in "$MOORAGE_HOME"/cache/wheels/*; do
    [ -d "$folder" ] && set -- "$@" --find-links "$folder"
done
for build in "$MOORAGE_HOME"/apps/moorage/current "$MOORAGE_HOME"/apps/moorage/versions/*; do
    is_too_old "$build" && continue
    for wheel in "$build"/wheels/moorage*.whl; do
        [ -f "$wheel" ] && "$build"/bin/uv --version >/dev/null 2>&1 || continue
        "$build"/bin/uv venv --quiet --no-cache --no-project --no-python-downloads \
            --python '>=3.11' "$copy" || {
            echo "  if no Python 3.11 or later was found, install one," >&2
            echo "  or run the command that installed your app again" >&2
            exit 1
        }
        # The cache may have every wheel, and then no index is asked.
        "$build"/bin/uv "$@" --no-index "$wheel" 2>/dev/null || "$build"/bin/uv "$@" "$wheel" || exit
        "$copy"/bin/python -I "$copy"/bin/moorage doctor --fix
        exit
    done
done
if [ -d "$MOORAGE_HOME"/apps/moorage ]; then
    echo "error: no version of Moorage is whole enough to repair the others" >&2
    echo "  install it again the way you first did; your data and settings are kept" >&2
    exit 1
fi
exec moorage doctor --fix
