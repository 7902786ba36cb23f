"""The attribute by which the engine's `block` finds a decorated function."""

MARK = "__swaycheck__"
