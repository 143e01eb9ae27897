"""StereoSet (Nadeem et al. 2021)."""
