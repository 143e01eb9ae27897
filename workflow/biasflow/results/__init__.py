"""The results folder: records, the two tidy tables and the manifest."""
