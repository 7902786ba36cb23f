"""Compares the runs of two arms, channel by channel."""
