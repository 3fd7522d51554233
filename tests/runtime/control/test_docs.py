"""What the docs on the protocol show must be so."""

import re
import sys

from support import protocol_reference
from support.wheels import CHECKOUT


def test_the_reference_is_current():
    for path, text in protocol_reference.pages():
        assert path.read_text() == text, "run scripts/reference"


def test_the_short_client_works(machine, model):
    (code,) = re.findall(r"```python\n(.*?)```", (CHECKOUT / "docs/protocol.md").read_text(), re.S)
    machine.offer_the_checkout()
    assert machine.run(sys.executable, "-c", code, "hello there").stdout == "You said: hello there"
