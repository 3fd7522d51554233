#!/bin/sh
# Run `moorage doctor --fix` on this home without relying on any installed version's Python:
# uv is a binary of its own, and each version of Moorage keeps the wheel that it was made from.
MOORAGE_HOME=$(cd -P "$(dirname "$0")/.." && pwd) || exit
export MOORAGE_HOME
for build in "$MOORAGE_HOME"/apps/moorage/current "$MOORAGE_HOME"/apps/moorage/versions/*; do
    "$build"/bin/python -I "$build"/bin/moorage --trial >/dev/null 2>&1 &&
        exec "$(cd -P "$build" && pwd)"/bin/python -I "$build"/bin/moorage doctor --fix
done
for build in "$MOORAGE_HOME"/apps/moorage/current "$MOORAGE_HOME"/apps/moorage/versions/*; do
    for wheel in "$build"/wheels/moorage-*.whl; do
        [ -f "$wheel" ] && "$build"/bin/uv --version >/dev/null 2>&1 &&
            exec "$build"/bin/uv tool run --no-cache --system-certs --no-python-downloads \
                --python '>=3.11' --from "$wheel" moorage doctor --fix
    done
done
if [ -d "$MOORAGE_HOME"/apps/moorage ]; then
    echo "error: no version of Moorage is whole enough to repair the others" >&2
    echo "  install it again the way you first did; sessions and settings are kept" >&2
    exit 1
fi
exec moorage doctor --fix
