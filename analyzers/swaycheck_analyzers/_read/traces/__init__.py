"""From trace files of any format to spans, grouped by trace."""
