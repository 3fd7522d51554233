"""The service of the guide to servers, under load, through a good update and a bad one."""

import contextlib
import time

from support import shop
from support.machine import Machine


def measure(outer):
    with (
        contextlib.closing(Machine(outer.root / "server")) as machine,
        shop.served(machine) as port,
    ):
        for version, lasts, status in ("2.0", 1e9, 0), ("3.0", 10, 1):
            shop.release(machine, version, lasts)
            began = time.monotonic()
            with shop.load(port) as answers:
                machine.run("systemctl", "--user", "start", "moorage-update", status=status)
            times = [seconds for each in answers.values() for seconds in each]
            failed = {said: len(answers[said]) for said in answers if not said.startswith("200")}
            what = f"Update to {version}, {time.monotonic() - began:.0f} s: failed requests"
            result = f"{sum(failed.values())} of {len(times)} {failed or ''}"
            yield what, result, f"slowest {max(times):.2f} s; ends on {shop.answer(port)}", ""
