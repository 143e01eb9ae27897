"""Put a LoRA adapter into the layers of its base model, whole or not at all."""

from pathlib import Path
from typing import Any

from biasflow.core.errors import first_line
from biasflow.models.adapters import MERGE


def add_adapter(model: Any, folder: Path) -> None:
    """The model stays transformers' own class, so every way of running it passes the adapter."""
    from peft import PeftConfig, PeftModel

    config = PeftConfig.from_pretrained(str(folder))
    config.inference_mode = True
    misfit = "the adapter doesn't fit its base model ({}). Check `base`, or " + MERGE
    try:
        report = PeftModel(model, config).load_adapter(str(folder), "default", torch_device="cpu")
    except KeyError as error:
        raise ValueError(misfit.format(f"it has no weights for {error.args[0]}")) from error
    except (RuntimeError, ValueError) as error:
        mismatch = "size mismatch" in str(error)
        cause = "their weights differ in size" if mismatch else first_line(error)
        raise ValueError(misfit.format(cause)) from error
    # peft only warns of these, and would leave the base model as it was.
    if report.unexpected_keys:
        raise ValueError(misfit.format(f"there is no place for {report.unexpected_keys[0]}"))
    if report.missing_keys:
        raise ValueError(misfit.format(f"it has no weights for {report.missing_keys[0]}"))
