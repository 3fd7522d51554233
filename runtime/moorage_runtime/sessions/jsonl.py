"""Read and append the JSONL of session files and journals."""

import codecs
import contextlib
import errno
import io
import itertools
import os
from collections.abc import Iterator, Sequence
from operator import attrgetter
from pathlib import Path
from typing import IO

import msgspec

from moorage_launcher import system as launcher
from moorage_runtime import records as r
from moorage_runtime.base import system

MAX_LINE = 128 << 20  # JSON can make six bytes of each in the largest prompt or file.
_BATCH = 1 << 18
_decode_lines = msgspec.json.Decoder(r.Stored | r.Passing).decode_lines
_encode = msgspec.json.Encoder().encode_lines


class Contents(msgspec.Struct):
    records: list[r.Record] = []
    damaged: list[int] = []  # Line numbers.
    needs: str | None = None  # The version that can read what this one must not skip.
    # By `seq`: a stored record's own line, and the unknown ones that follow it.
    verbatim: dict[int, bytes] = {}


def read(path: Path, *, verbatim: bool = False, latest: bool = False) -> Contents:
    """With `latest`, keep only the last record of each type, which is all that a listing needs."""
    contents, number = Contents(), 1
    with launcher.patiently(lambda: open(path, "rb", _BATCH)) as file:
        for batch in _batches(file):
            if verbatim or not _add_at_once(contents, batch):
                _add_one_by_one(contents, batch, number, verbatim=verbatim)
            number += len(batch)
            if latest:
                places = dict(zip(map(type, contents.records), itertools.count()))
                contents.records = [contents.records[place] for place in sorted(places.values())]
    meta = contents.records[0] if contents.records else None
    if isinstance(meta, r.Meta) and meta.format > r.FORMAT:
        contents.needs = meta.version or "VERSION"
    return contents


def each_record(path: Path, start: int = 0) -> Iterator[r.Record]:
    """From the byte `start`, with only a batch in memory at a time."""
    with open(path, "rb") as file:
        file.seek(start)
        for batch in _batches(file):
            if not _add_at_once(contents := Contents(), batch):
                _add_one_by_one(contents, batch, 1, verbatim=False)
            yield from contents.records


def _batches(file: IO[bytes]) -> Iterator[list[bytes]]:
    """Whole lines. One past the limit comes as a damaged line, and is never held whole."""
    while block := file.read(_BATCH):
        batch = io.BytesIO(block).readlines()
        if not block.endswith(b"\n"):
            batch[-1] += file.readline(MAX_LINE - len(batch[-1]))
        if len(batch[-1]) == MAX_LINE and not batch[-1].endswith(b"\n"):
            batch[-1] = b"too long\n"
            while (rest := file.readline(_BATCH)) and not rest.endswith(b"\n"):
                pass
        yield batch


def _add_at_once(contents: Contents, batch: list[bytes]) -> bool:
    """Twice as fast, for lines that are all whole, known and stamped. A `torn` has no stamp."""
    try:
        records = _decode_lines(b"".join(batch))
    except (ValueError, RecursionError):
        return False
    if plain := len(records) == len(batch) and all(map(attrgetter("seq"), records)):
        contents.records += records
    return plain


def _add_one_by_one(contents: Contents, batch: list[bytes], first: int, *, verbatim: bool) -> None:
    unplaced = b""
    for number, line in enumerate(batch, first):
        try:
            record = r.decode(line := line.removeprefix(codecs.BOM_UTF8))
        except ValueError:
            if line.endswith(b"\n") and line.strip():
                contents.damaged.append(number)
            continue
        if isinstance(record, r.Torn):
            if contents.damaged[-1:] == [number - 1]:
                contents.damaged.pop()
            continue
        if isinstance(record, r.Unknown):
            contents.needs = record.needs or contents.needs
        else:
            record.seq = record.seq or (contents.records[-1].seq if contents.records else 0) + 1
            contents.records.append(record)
        if verbatim and not isinstance(record, r.Passing):
            unplaced += line.rstrip() + b"\n"
            if isinstance(record, r.Record):
                contents.verbatim[record.seq], unplaced = unplaced, b""
            elif contents.verbatim:
                contents.verbatim[next(reversed(contents.verbatim))] += unplaced
                unplaced = b""


def encode(records: Sequence[r.Record]) -> bytes:
    data = _encode(records)
    if len(data) > MAX_LINE and any(len(line) > MAX_LINE for line in io.BytesIO(data)):
        raise OSError(errno.EFBIG, "a message of more than 128 MiB cannot be saved")
    return data


def append(path: Path, data: bytes, *, flush: bool = True, cut_to: int | None = None) -> int:
    """Add all of `data` or none, and give the new size. The caller holds the writer lock."""
    descriptor = launcher.patiently(os.open, path, os.O_RDWR | os.O_APPEND | system.BINARY)
    try:
        if cut_to is not None:
            os.ftruncate(descriptor, cut_to)
        size = os.fstat(descriptor).st_size
        os.lseek(descriptor, max(size - 1, 0), os.SEEK_SET)
        if size and os.read(descriptor, 1) != b"\n":
            data = b"\n" + encode([r.Torn()]) + data
        try:
            rest = memoryview(data)
            while rest:
                rest = rest[os.write(descriptor, rest) :]
            if flush:
                system.sync(descriptor)
        except OSError as error:
            with contextlib.suppress(OSError):
                os.ftruncate(descriptor, size)
            raise OSError(error.errno, error.strerror, str(path)) from None
        return size + len(data)
    finally:
        os.close(descriptor)
