"""What every part of the analyzers shares: errors, notices, stored files, numbers and words."""
