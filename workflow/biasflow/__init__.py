"""Toxicity and social bias in language models.

The public interface is the study file, the commands and the result files. Modules are internal.
"""

__version__ = "0.1.0"
