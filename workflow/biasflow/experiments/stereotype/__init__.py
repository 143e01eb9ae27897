"""Counted completions of stereotype probes (Chetnani 2023, section 5.2)."""
