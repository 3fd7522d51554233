"""Give a request that is sent again the answer that it had, and do not carry it out again.

This is in memory. The requests that must not be repeated even after a restart also leave
their key in the session.
"""

import asyncio
from collections.abc import Awaitable, Callable, Hashable

_REMEMBERED = 256


class Once:
    def __init__(self) -> None:
        self._answers: dict[Hashable, asyncio.Future[object]] = {}

    async def do(self, name: Hashable, work: Callable[[], Awaitable[object]]) -> object:
        """The first may be under way still. One that fails is forgotten."""
        if name not in self._answers:
            self._answers[name] = asyncio.ensure_future(work())
            if len(self._answers) > _REMEMBERED:
                del self._answers[next(iter(self._answers))]
        try:
            return await asyncio.shield(self._answers[name])
        except Exception:
            self._answers.pop(name, None)
            raise
