"""Do a step that many tests begin with once, and give the later tests a copy of what it made.

A build holds absolute paths, so a copy goes back to the very place where it was made. That is why
each test of a worker has its machine at the same path.
"""

import os
import shutil
import subprocess
import tempfile
from functools import partial

from support import places


class Snapshots:
    """With no folder to keep them in, every step is simply done."""

    def __init__(self, folder=None):
        self._folder = folder
        self._taken = {}

    def once(self, key, folders, step):
        """Gives what `step` returns. It may change only `folders`, which have one parent.

        `key` must name all that the outcome depends on. Leave out steps after which the product
        counts seconds, such as a switch between versions: a copy may be minutes old.
        """
        if not self._folder:
            return step()
        key = repr((key, folders))
        if key in self._taken:
            saved, result = self._taken[key]
            for folder in filter(os.path.exists, folders):
                shutil.rmtree(folder)
            copy_into([os.path.join(saved, folder.name) for folder in folders], folders[0].parent)
        else:
            result, saved = step(), tempfile.mkdtemp(dir=self._folder)
            copy_into(folders, saved)
            self._taken[key] = saved, result
        return result


def copy_into(folders, into):
    if places.IS_WINDOWS:
        links = {}
        for folder in folders:
            target = os.path.join(into, os.path.basename(folder))
            shutil.copytree(folder, target, copy_function=partial(_copy_file, links))
        return
    # In one command, which keeps the hard links among the copies and makes none to the originals.
    subprocess.run(["cp", "-a", *folders, into], check=True)


def _copy_file(links, source, target):
    first = links.setdefault(os.stat(source).st_ino, target)
    shutil.copy2(source, target) if first == target else os.link(first, target)
