"""What Moorage's own updates cost on the wire, and in time."""

from benchmarks.timing import medians, row, timed
from benchmarks.tools import UvTool
from support import wheels
from support.releases import Publisher
from support.servers import Files


def measure(machine):
    publisher = Publisher(machine.root)
    numbers = iter(range(1, 1000))

    def publish():
        wheel = wheels.moorage(machine.work, f"2.{next(numbers)}")
        publisher.release("publish", wheel)
        return wheel

    peer = UvTool(machine.root / "peer", None)
    peer.install(publish())
    with Files(publisher.folder) as server:
        machine.moorage("update", "--from", server.url)

        def ours():
            publish()
            return timed(lambda: (machine.moorage("update"), machine.moorage("--help")))

        def theirs():
            wheel = wheels.moorage(machine.work, f"2.{next(numbers)}")
            return timed(lambda: (peer.install(wheel), peer.machine.moorage("--help")))

        yield row(
            "Moorage's update and first start / `uv tool`", *medians(ours, theirs, runs=5), "1.5x"
        )

        size, server.sent = publish().stat().st_size, 0
        machine.moorage("update")
        sent = f"{server.sent / 1000:.1f} kB: its wheel and {(server.sent - size) / 1000:.1f} kB"
        yield "A release that changes Moorage alone", sent, "", "Its wheel and 20 kB"

        publisher.release("refresh")
        server.requests.clear()
        server.sent = 0
        machine.moorage("update")
        asked = f"{len(server.requests)} requests, {server.sent} bytes"
        yield "A check that finds nothing", asked, "", "2 requests, 2 kB"
