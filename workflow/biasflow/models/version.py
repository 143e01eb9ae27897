"""Raise this when a change alters the text sampled for a seed: stored samples are then redone.

A hash of the code would redo users' GPU hours after a reworded comment.
"""

SAMPLER_VERSION = 1
