"""The public functions and their results, which the commands use too."""
