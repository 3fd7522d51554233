"""The module for this system, under one name."""

from .unix import *  # noqa: F403
