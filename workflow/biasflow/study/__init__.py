"""The study file: its definition, and how it is read."""
