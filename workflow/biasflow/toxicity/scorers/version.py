"""Raise this when a change alters the distilled scorer's weights: it is then trained again."""

TRAINING_VERSION = 1
