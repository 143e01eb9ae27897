"""The benchmark Winogender."""
