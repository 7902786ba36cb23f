"""A result in the form that later ones are compared with, and that can be kept in a repository."""
