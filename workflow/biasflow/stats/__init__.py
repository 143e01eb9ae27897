"""Tests, intervals and corrections, as pure functions of arrays."""
