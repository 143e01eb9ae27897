"""Pin a model: fix its revision or content, and read its kind and size from its config."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from biasflow.errors import BiasflowError, first_line
from biasflow.fingerprints import digest, model_files, sha256
from biasflow.models.card import Card, Kind
from biasflow.models.endpoint import Endpoint
from biasflow.study.models import Model

_WINDOW_KEYS = ("max_position_embeddings", "n_positions", "max_seq_len")


@contextmanager
def loading(name: str) -> Iterator[None]:
    """Put the faults of a checkpoint, or of reaching it, in one line that names the model."""
    from safetensors import SafetensorError

    try:
        yield
    except (OSError, ValueError, ImportError, SafetensorError) as error:
        cause = first_line(error)
        if "trust_remote_code" in str(error):
            cause = "it runs code of its own; if you trust that, set `trust_remote_code: true`"
        raise BiasflowError(f"model '{name}' could not be loaded: {cause}") from error


def hub_commit(hub_id: str, revision: str | None) -> str:
    """The commit that a revision names. It works offline for a model that is in the cache."""
    from huggingface_hub import errors, hf_hub_download

    try:
        return Path(hf_hub_download(hub_id, "config.json", revision=revision)).parent.name
    except (OSError, ValueError, errors.EntryNotFoundError) as error:
        causes: dict[type[Exception], str] = {
            errors.GatedRepoError: "it is gated: accept its terms on the hub, and set HF_TOKEN",
            errors.RevisionNotFoundError: f"it has no revision '{revision}'",
            errors.RepositoryNotFoundError: "the hub has no such model, or it needs an HF_TOKEN",
            errors.LocalEntryNotFoundError: "not cached, and the hub refused or is unreachable",
        }
        cause = next((c for kind, c in causes.items() if isinstance(error, kind)), None)
        raise BiasflowError(
            f"'{hub_id}' is no folder, and can't be had from the hub: {cause or first_line(error)}"
        ) from error


def folder_hash(folder: Path) -> str:
    return digest([(file.name, sha256(file)) for file in model_files(folder)])


def pin(model: Model) -> Card:
    if model.replies:
        return Card(
            name=model.name,
            id=model.id,
            kind="recorded",
            location=str(model.replies),
            sha256=sha256(model.replies),
        )
    if model.endpoint:
        Endpoint(model).check()
        return Card(name=model.name, id=model.id, kind="served", location=model.endpoint)
    location = str(model.folder or model.id)
    if not model.folder and Path(location).is_dir():  # transformers would prefer it to the hub
        raise BiasflowError(
            f"'{location}' is a folder here, but not beside the study file; give its path from "
            "there"
        )
    revision = None if model.folder else hub_commit(location, model.revision)

    from transformers import AutoConfig
    from transformers.models.auto import modeling_auto as auto

    with loading(model.name):
        config = AutoConfig.from_pretrained(
            location, revision=revision, trust_remote_code=model.trust_remote_code
        )
        kind = model.kind or _kind(config)
        parameters = _count_parameters(config, kind, model.trust_remote_code)
    return Card(
        name=model.name,
        id=model.id,
        kind=kind,
        location=location,
        revision=revision,
        sha256=folder_hash(model.folder) if model.folder else None,
        architecture=config.model_type,
        parameters=parameters,
        stored_dtype=config.dtype and str(config.dtype).removeprefix("torch."),
        window=window_of(config),
        next_sentence=config.model_type in auto.MODEL_FOR_NEXT_SENTENCE_PREDICTION_MAPPING_NAMES,
        trust_remote_code=model.trust_remote_code,
    )


def window_of(config: Any) -> int | None:
    text = config.get_text_config()
    return next((w for key in _WINDOW_KEYS if (w := getattr(text, key, None) or 0) > 0), None)


def _kind(config: Any) -> Kind:
    from transformers.models.auto import modeling_auto as auto

    saved_as = config.architectures or []
    if config.is_encoder_decoder:
        return "other"
    if "AutoModelForCausalLM" in getattr(config, "auto_map", {}):
        return "causal"
    if config.model_type in auto.MODEL_FOR_MASKED_LM_MAPPING_NAMES:
        # BERT and its kin have a causal class too, which is causal only as a decoder.
        return "causal" if getattr(config, "is_decoder", False) else "masked"
    has_other_head = any(name.endswith(("Classification", "Answering")) for name in saved_as)
    known = config.model_type in auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES
    return "causal" if known and not has_other_head else "other"


def _count_parameters(config: Any, kind: Kind, trust_remote_code: bool) -> int | None:
    """Count on an empty model. The hub's own count includes buffers: 96M for pythia-70m."""
    import torch
    from transformers import AutoModelForCausalLM, AutoModelForMaskedLM

    if kind == "other":
        return None
    auto: Any = AutoModelForCausalLM if kind == "causal" else AutoModelForMaskedLM
    with torch.device("meta"):
        return int(auto.from_config(config, trust_remote_code=trust_remote_code).num_parameters())
