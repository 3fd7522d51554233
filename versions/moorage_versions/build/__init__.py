"""From a list of wheels to a build that has passed its trial. Start at `builder`."""
