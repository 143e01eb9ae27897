"""Raise one of these when a change alters what a model gives: its stored work is then redone.

A hash of the code would redo users' GPU hours after a reworded comment.
"""

SAMPLER_VERSION = 1  # the text sampled for a seed, and where it is stopped
READER_VERSION = 1  # likelihoods and embeddings, and the benchmarks' records made of them
