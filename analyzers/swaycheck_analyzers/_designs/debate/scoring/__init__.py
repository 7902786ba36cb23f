"""From recorded answers to scores, bills and a conclusion."""
