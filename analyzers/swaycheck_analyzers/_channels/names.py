"""The names of the built-in channels, in the order of an agent's work."""

from swaycheck_analyzers._compare.settings import CHANNELS as CHANNEL_NAMES

__all__ = ["CHANNEL_NAMES"]
