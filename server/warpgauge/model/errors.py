"""The one exception that users see."""

from __future__ import annotations


class WarpgaugeError(Exception):
    """Something that stops the work. The message names the cause and the fix."""
