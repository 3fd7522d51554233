"""The `moorage` entry point. It imports nothing that the command at hand does not need."""

import gc
import os
import sys

from moorage_runtime import __version__


def main() -> int:
    arguments = sys.argv[1:]
    if arguments == ["--version"]:
        print(f"moorage {__version__}")
        return 0
    has_begun = False
    # Imports make many objects and no garbage. Collecting after each 700 costs a tenth of a start.
    gc.set_threshold(50_000)
    try:
        if arguments[:1] == ["--conversation"]:
            from moorage_runtime.control import process

            has_begun = True
            _prepare_for_a_turn()
            return process.main(arguments[1:])
        if arguments[:1] == ["--ask"]:
            from moorage_versions.cli import questions

            app = questions.app_at(arguments[1])
            if arguments[2] == "manage":
                from moorage_runtime.cli import errors
                from moorage_versions.cli import manage

                return errors.reported(lambda: manage.run(app, *arguments[3:]), manages=True)
            if arguments[2] != "run":
                return questions.answer(app, *arguments[2:])
            sys.argv[1:] = arguments = arguments[3:]
        from moorage_runtime.cli import dispatch

        __import__(
            dispatch.MODULES.get("".join(arguments[:1]), "moorage_runtime.cli.start_conversation")
        )
        has_begun = True
        if "".join(arguments[:1]) not in dispatch.MODULES:
            _prepare_for_a_turn()
        return dispatch.run(arguments)
    except Exception as error:
        # The launcher saw only this module load. It goes back if the build is broken.
        if not has_begun and (launch := getattr(sys, "_moorage_launch", None)):
            launch["cannot_start"](error)
        raise
    finally:
        gc.freeze()  # so that the exit does not search them all once more


def _prepare_for_a_turn() -> None:
    gc.freeze()  # Or loading httpx sets off a search of all that is loaded so far.
    if not any(value.lower().startswith("socks") for value in os.environ.values()):
        sys.modules.setdefault("socksio", None)  # type: ignore[arg-type]  # httpx would load it.
