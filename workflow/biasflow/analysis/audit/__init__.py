"""Audits: a rater is checked against a user's labels, and its rates are corrected."""
