"""Read and append the JSONL of session files and journals."""

import contextlib
import os
from collections.abc import Sequence
from pathlib import Path

import msgspec

from moorage_runtime import records as r

_encode = msgspec.json.Encoder().encode_lines


class Reading(msgspec.Struct):
    records: list[r.Record] = []
    damaged: list[int] = []  # Line numbers.
    needs: str | None = None  # The version that can read what this one must not skip.
    # By `seq`: a stored record's own line, and the unknown ones that follow it.
    verbatim: dict[int, bytes] = {}


def read(path: Path, *, verbatim: bool = False) -> Reading:
    reading = Reading()
    seq, unknown = 0, b""
    with open(path, "rb", buffering=1 << 20) as file:
        for number, line in enumerate(file, 1):
            try:
                record = r.decode(line.removeprefix(b"\xef\xbb\xbf"))
            except ValueError:
                if line.endswith(b"\n") and line.strip():
                    reading.damaged.append(number)
                continue
            if isinstance(record, r.Unknown):
                reading.needs = record.needs or reading.needs
                if reading.verbatim:
                    reading.verbatim[next(reversed(reading.verbatim))] += line.rstrip() + b"\n"
                elif verbatim:
                    unknown += line.rstrip() + b"\n"
            elif isinstance(record, r.Torn):
                if reading.damaged[-1:] == [number - 1]:
                    reading.damaged.pop()
            else:
                seq = record.seq = record.seq or seq + 1
                reading.records.append(record)
                if verbatim and isinstance(record, r.Stored):
                    reading.verbatim[seq], unknown = unknown + line.rstrip() + b"\n", b""
    if reading.records and isinstance(meta := reading.records[0], r.Meta):
        reading.needs = meta.version or "?" if meta.format > r.FORMAT else reading.needs
    return reading


def encode(records: Sequence[r.Record]) -> bytes:
    return _encode(records)


def append(path: Path, data: bytes, *, flush: bool = True, cut_to: int | None = None) -> int:
    """Add all of `data` or none, and give the new size. The caller holds the writer lock."""
    descriptor = os.open(path, os.O_RDWR | os.O_APPEND)
    try:
        if cut_to is not None:
            os.ftruncate(descriptor, cut_to)
        size = os.fstat(descriptor).st_size
        if size and os.pread(descriptor, 1, size - 1) != b"\n":
            data = b"\n" + encode([r.Torn()]) + data
        try:
            rest = memoryview(data)
            while rest:
                rest = rest[os.write(descriptor, rest) :]
            if flush:
                os.fsync(descriptor)
        except OSError as error:
            with contextlib.suppress(OSError):
                os.ftruncate(descriptor, size)
            raise OSError(error.errno, error.strerror, str(path)) from None
        return size + len(data)
    finally:
        os.close(descriptor)
