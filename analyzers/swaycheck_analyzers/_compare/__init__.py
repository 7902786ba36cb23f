"""Compares two arms' observations, case by case, in any channels."""
