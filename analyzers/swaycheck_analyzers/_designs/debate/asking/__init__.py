"""Puts one turn to an agent, and reads its reply and its trace."""
