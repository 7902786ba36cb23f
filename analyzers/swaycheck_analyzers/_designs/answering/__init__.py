"""What the user declares of answers and documents, and reading runs by it."""
