"""Tables with one row for each run, read and written."""
