"""Which faults the sweep injects, and its record of those that it has."""

import collections
import json
import os
import random

import psutil

from support.strace import Point

SAMPLE = 1  # of each kind of point, beside the first and the last
_FLUSHES = "fsync", "fdatasync", "syncfs"
_NEED_NO_SPACE = "unlink", "rmdir", "remove", "chmod", "utime", *_FLUSHES


def of(name, points):
    """`points` maps each to its kind. Each that is taken gets a kill and the error that fits it."""
    kinds, chance, plan = collections.defaultdict(list), random.Random(name), []
    for point, kind in points.items():
        kinds[point.call, kind].append(point)
    for first, *rest in kinds.values():
        between = chance.sample(rest[:-1], min(SAMPLE, len(rest[:-1])))
        for point in first, *between, *rest[-1:]:
            needs_space = not any(word in point.call for word in _NEED_NO_SPACE)
            plan.append((point, "no space" if needs_space else "I/O error"))
            if point.call not in _FLUSHES:  # the files are then as at the next point
                plan.append((point, "kill"))
    return plan


class Record:
    """One scenario's file, with a line for each event. Each is on the disk before it goes on."""

    def __init__(self, path):
        self.path, self.plan, self.points, self.outcomes = path, None, 0, {}
        text = path.read_text() if path.exists() else ""
        for event in map(json.loads, filter(None, text.rpartition("\n")[0].split("\n"))):
            self._take(event)
        if not text.endswith("\n") and text:  # the machine went down as it wrote
            os.truncate(path, text.rfind("\n") + 1)

    @property
    def pending(self):
        return [number for number in range(len(self.plan)) if number not in self.outcomes]

    @property
    def is_done(self):
        return self.plan is not None and not self.pending

    def note(self, **event):
        with open(self.path, "a", newline="\n") as file:
            print(json.dumps(event), file=file, flush=True)
            os.fsync(file.fileno())
        self._take(event)

    def begin(self, number):
        self.note(begun=number, boot=psutil.boot_time())

    def _take(self, event):
        if "plan" in event:
            self.plan = [(Point(*point), fault) for point, fault in event["plan"]]
            self.points = event["points"]
        elif "outcome" in event:
            self.outcomes[event["number"]] = event["outcome"]
        elif abs(event["boot"] - psutil.boot_time()) > 5:  # unless its outcome follows
            self.outcomes[event["begun"]] = "left out"
