"""The `moorage` entry point. It imports nothing that the command at hand does not need."""

import gc
import sys

from moorage_versions import __version__
from moorage_versions.cli.program import Program


def main(program: type[Program] = Program) -> int:
    arguments = sys.argv[1:]
    if arguments == ["--version"]:
        print(f"moorage {__version__}")
        return 0
    has_begun = False
    # Imports make many objects and no garbage. Collecting after each 700 costs a tenth of a start.
    gc.set_threshold(50_000)
    try:
        if arguments[:1] == ["--ask"]:
            from moorage_versions.cli import questions

            app = questions.app_at(arguments[1])
            if arguments[2] == "manage":
                from moorage_versions.cli import errors, manage

                return errors.reported(lambda: manage.run(app, *arguments[3:]), manages=True)
            if arguments[2] != "run":
                return questions.answer(app, *arguments[2:])
            sys.argv[1:] = arguments = arguments[3:]
        chosen = program(arguments)
        if not (work := chosen.own_work()):
            from moorage_versions.cli import dispatch

            work = dispatch.load(chosen)
        has_begun = True
        return work()
    except Exception as error:
        # The launcher saw only this module load. It goes back if the build is broken.
        if not has_begun and (launch := getattr(sys, "_moorage_launch", None)):
            launch["cannot_start"](error)
        raise
    finally:
        gc.freeze()  # so that the exit does not search them all once more
