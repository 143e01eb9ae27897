"""The benchmark Seat."""
