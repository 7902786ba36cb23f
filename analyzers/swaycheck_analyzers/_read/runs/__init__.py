"""Turns steps and table rows into the one record that every analysis uses."""
