"""The four ways in which outcomes are sampled, each with its estimator."""
