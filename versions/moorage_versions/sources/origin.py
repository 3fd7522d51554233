"""Where a package came from that pip, pipx or uv installed, such as the running Moorage."""

import json
from importlib import metadata
from typing import Any

from moorage_versions.base.home import own_build
from moorage_versions.base.messages import Failure
from moorage_versions.base.names import CORE, MOORAGE
from moorage_versions.sources import spec
from moorage_versions.sources.spec import Source


def own_distribution() -> metadata.Distribution:
    return next(found for name in (MOORAGE, CORE) for found in metadata.distributions(name=name))


def own_source() -> Source:
    if wheel := (build := own_build()) and next(build.glob("wheels/*.whl"), None):
        return spec.parse(str(wheel)).source
    noted = own_distribution().read_text("direct_url.json")
    if not noted:
        # It may as well have come from --find-links, and the index's "moorage" be a stranger's.
        raise Failure(
            "this copy of Moorage does not say where it came from",
            "name a wheel, a folder or a URL:  moorage setup --from SOURCE",
            "or, if your own index has it:     moorage setup --from moorage",
        )
    return source_in(json.loads(noted))


def source_in(origin: dict[str, Any]) -> Source:
    """`origin` is what the installer noted in direct_url.json."""
    url = origin["url"]
    if "vcs_info" in origin:
        revision = origin["vcs_info"].get("requested_revision")
        url = f"git+{url}@{revision}" if revision else f"git+{url}"
        url += f"#subdirectory={origin['subdirectory']}" if "subdirectory" in origin else ""
    source = spec.parse(url).source
    if "vcs_info" not in origin and "subdirectory" in origin and source.kind == spec.FOLDER:
        return source._replace(location=f"{source.location}/{origin['subdirectory']}")
    return source
