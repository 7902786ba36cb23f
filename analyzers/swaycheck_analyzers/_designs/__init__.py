"""The designs of studies: each says which jobs to run next, and reads what they gave."""
