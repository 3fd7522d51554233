"""One request through the product's client, in this process."""

import contextlib

from moorage_runtime import records as r
from moorage_runtime.base.interrupts import Interrupts
from moorage_runtime.models.client import ModelClient
from moorage_runtime.models.credentials import Credentials
from moorage_runtime.settings import ModelSettings, Settings


def ask(model, api, *earlier, **limits):
    """The reply, its usage and the events on the way."""
    events, settings = [], Settings(model=ModelSettings(**limits))
    client = ModelClient(r.Model("scripted", api, model.url), Credentials(), settings, Interrupts())
    with contextlib.closing(client):
        prompt = r.Message("user", [r.Text("hello")])
        return *client.reply(r.Prefix("system"), [prompt, *earlier], events.append), events
