"""Bias test suites, generated from templates and judged by oracles (Morales et al. 2023)."""
