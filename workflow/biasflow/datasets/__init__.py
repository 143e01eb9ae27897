"""Public data sets, and the one reader of users' files."""
