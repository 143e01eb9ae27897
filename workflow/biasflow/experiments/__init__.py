"""The experiments. Other layers find them in `registry`."""
