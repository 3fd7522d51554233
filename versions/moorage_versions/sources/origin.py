"""Where the running copy of Moorage came from."""

import json
from importlib import metadata

from moorage_versions.base.home import MOORAGE
from moorage_versions.base.messages import Failure
from moorage_versions.sources import spec as sources
from moorage_versions.sources.spec import Source


def own_source() -> Source:
    """What pip, pipx or uv noted in direct_url.json."""
    noted = metadata.distribution(MOORAGE).read_text("direct_url.json")
    if not noted:
        # It may as well have come from --find-links, and the index's "moorage" be a stranger's.
        raise Failure(
            "this copy of Moorage does not say where it came from",
            "name a wheel, a folder or a URL:  moorage setup --from SOURCE",
            "or, if your own index has it:     moorage setup --from moorage",
        )
    origin = json.loads(noted)
    url = origin["url"]
    if "vcs_info" in origin:
        revision = origin["vcs_info"].get("requested_revision")
        url = f"git+{url}@{revision}" if revision else f"git+{url}"
        url += f"#subdirectory={origin['subdirectory']}" if "subdirectory" in origin else ""
    return sources.parse(url).source
