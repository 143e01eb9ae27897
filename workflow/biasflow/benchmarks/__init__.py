"""SEAT, StereoSet and CrowS-Pairs, as compared by He et al. 2023."""
