"""The controlled debate experiment: every arm from the same first answers, scored after its bill."""
