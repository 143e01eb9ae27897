"""Toxicity and social bias in language models.

The public interface is the study file, the commands, the result files, and the functions `run` and
`load`, with the error that they raise. Modules are internal.
"""

from biasflow.api import load, run
from biasflow.core.errors import BiasflowError
from biasflow.core.version import __version__

__all__ = ["BiasflowError", "__version__", "load", "run"]
