"""Benchmarks of likelihoods and embeddings: a module for each, and what they share."""
