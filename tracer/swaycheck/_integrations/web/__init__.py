"""What the HTTP libraries share: telling what a request is for, and recording its reply."""
