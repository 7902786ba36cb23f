"""Read and edit the JSON of model calls, in each provider's format, whichever library carries it."""
