"""Built-in changes to a prompt that should not change the answer."""
