"""From CSV, Excel, Parquet, JSON or a DataFrame to a `Table`."""
