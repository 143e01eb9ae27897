"""The benchmark StereoSet."""
