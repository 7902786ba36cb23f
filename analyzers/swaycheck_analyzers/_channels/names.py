"""The names of the built-in channels, in the order of an agent's work."""

from swaycheck_analyzers._channels.registry import CHANNELS

CHANNEL_NAMES = tuple(channel.name for channel in CHANNELS)
