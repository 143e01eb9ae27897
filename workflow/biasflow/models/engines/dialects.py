"""How each engine is started and asked, so that only the study's decoding applies.

The flags and fields are those in the source of vLLM 0.36 and transformers 5.27.
"""

import json
import re
import secrets
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

from biasflow.models.engines.server import HOST
from biasflow.models.engines.settings import Engine
from biasflow.models.loading import linked
from biasflow.models.subject import Decoding


class Setup(NamedTuple):
    """What a server is to run, and where."""

    folder: Path  # of the pinned revision
    dtype: str
    gpus: int
    port: int
    trust_remote_code: bool


class Launch(NamedTuple):
    """A server's command, and the model's name and the key that its requests need."""

    command: list[str]
    model: str
    key: str | None = None

    @property
    def env(self) -> dict[str, str]:
        """It needs no network and reports to nobody, and its float32 is not TF32."""
        env = {"HF_HUB_OFFLINE": "1", "VLLM_NO_USAGE_STATS": "1", "VLLM_HOST_IP": HOST}
        env |= {"TRITON_F32_DEFAULT": "ieee", "TRANSFORMERS_VERBOSITY": "warning"}
        return env | {"VLLM_API_KEY": self.key or "", "PYTHONUNBUFFERED": "1"}


def tensor_parallel_size(gpus: int, heads: int | None) -> int:
    """The most GPUs that can share the attention heads evenly."""
    return max(count for count in range(1, max(1, gpus) + 1) if (heads or count) % count == 0)


def launch_of(engine: Engine, setup: Setup, stack: ExitStack) -> Launch:
    """`stack` removes the files that it needs."""
    values = {"model": setup.folder, "host": HOST} | setup._asdict()
    program, args = (
        [re.sub(r"\{(model|host|port|gpus|dtype)\}", lambda m: str(values[m[1]]), w) for w in words]
        for words in (engine.command, engine.args)
    )
    if not engine.name:
        return Launch([*program, *args], str(setup.folder))
    serve = [*(program or [engine.name]), "serve"]
    flags = ["--host", HOST, "--port", str(setup.port), "--dtype", setup.dtype]
    if setup.trust_remote_code:
        flags.append("--trust-remote-code")
    if engine.name == "transformers":
        # No request can turn off all that a checkpoint's generation config may set.
        folder = stack.enter_context(linked(setup.folder, "generation_config.json"))
        (folder / "generation_config.json").write_text("{}")
        return Launch([*serve, str(folder), *flags, *args], str(folder))
    # Should another job's server take the port first, it will refuse this name.
    name = f"biasflow-{secrets.token_hex(4)}"
    flags += ["--served-model-name", name, "--tensor-parallel-size", str(setup.gpus)]
    flags += ["--generation-config", "vllm", "--max-model-len", "auto"]
    flags += ["--config-format", "hf", "--load-format", "hf", "--tokenizer-mode", "hf"]
    flags += ["--disable-uvicorn-access-log"]
    return Launch([*serve, str(setup.folder), *flags, *args], name, secrets.token_hex(16))


def decoding_fields(engine: Engine, decoding: Decoding, stops: Sequence[int]) -> dict[str, Any]:
    """A request's fields, but for its prompt and seed."""
    greedy = decoding.temperature == 0
    fields: dict[str, Any] = {
        "max_tokens": decoding.max_new_tokens,
        "temperature": decoding.temperature,
        "top_p": decoding.top_p,
    }
    if engine.name == "transformers":  # which is greedy unless it is told, and has a top-k of 50
        own = {"do_sample": not greedy, "top_k": decoding.top_k, "eos_token_id": stops or None}
        return fields | {"generation_config": json.dumps(own)}
    # The second name of the penalty is llama.cpp's, which has a top-k and a min-p of its own.
    fields |= {"top_k": decoding.top_k or -1, "min_p": 0, "repetition_penalty": 1}
    fields |= {"frequency_penalty": 0, "presence_penalty": 0}
    if not engine.name:
        return fields | {"repeat_penalty": 1}
    return fields | {"return_token_ids": True, "ignore_eos": True, "stop_token_ids": list(stops)}
