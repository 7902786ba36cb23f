"""Reads files of any format and dialect. Nothing above this package knows either."""
