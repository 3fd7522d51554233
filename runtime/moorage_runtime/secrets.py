"""What must never be saved in a session, even if a prompt or a tool's output holds it."""

import os

from moorage_runtime.models import server
from moorage_runtime.settings import Settings

_SHORTEST_TOKEN = 12


def known(settings: Settings) -> list[str]:
    token = (settings.telegram.token or "").strip()
    return server.secrets(settings.model, os.environ) + [token] * (len(token) >= _SHORTEST_TOKEN)
