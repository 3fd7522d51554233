"""One tour of the whole public surface, to be taken on a release and on this checkout.

`reference` reads what a release's docs promise. `commands`, `settings`, `protocol` and `web` use
each of those things and check its effect. `recorder` notes what was used and what was answered.
"""
