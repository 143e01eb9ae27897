"""The benchmark WinoBias."""
