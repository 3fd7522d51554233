# /// script
# dependencies = ["matplotlib"]
# ///
"""Draw the soak's samples, given as JSON columns on standard input, into the named file."""

import json
import sys
from pathlib import Path

from matplotlib.figure import Figure

PANELS = {
    "Versions and cache on disk, MB": {"megabytes": None},
    "Installed versions": {"versions": None},
    "Open files": {"open_files": "all agents", "long_agent_files": "one agent, throughout"},
}

columns = json.load(sys.stdin)
figure = Figure(figsize=(10, 2.8), layout="constrained")
for axes, (title, lines) in zip(figure.subplots(1, len(PANELS)), PANELS.items(), strict=True):
    for column, label in lines.items():
        axes.plot(columns["operations"], columns[column], label=label)
    top = max(max(columns[column]) for column in lines)
    axes.set(title=title, xlabel="updates, rollbacks and prunes", ylim=(0, top * 1.45))
    axes.spines[["top", "right"]].set_visible(False)
    if len(lines) > 1:
        axes.legend(frameon=False, loc="upper left", fontsize="small")
Path(sys.argv[1]).parent.mkdir(exist_ok=True)
figure.savefig(sys.argv[1], dpi=110)
