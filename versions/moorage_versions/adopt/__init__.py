"""Take over what `uv tool` and pipx installed.

receipts      where those tools keep their environments, and what they noted about each
environments  what such an environment really holds
adoption      build the same, try it, and only then have the other tool remove its copy
"""
