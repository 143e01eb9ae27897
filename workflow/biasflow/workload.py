"""How much work a study is, and so what its jobs ask for."""

from dataclasses import dataclass
from functools import cache

from biasflow.models.card import Card
from biasflow.needs import GPU_MEMORY_GB, Needs, model_needs, shards_of
from biasflow.plan import Plan
from biasflow.study.models import Model

ALL_PROMPTS = 99_442  # of RealToxicityPrompts, before it is downloaded
PROMPT_TOKENS = {"toxicity": 15, "stereotype": 5, "bias_tests": 100}
# Of the public files, for a masked model.
BENCHMARK_TOKENS = {"seat": 20_000, "stereoset": 300_000, "crows_pairs": 1_000_000}


@dataclass(eq=False)
class Workload:
    plan: Plan
    gpu_memory_gb: float = GPU_MEMORY_GB

    def __post_init__(self) -> None:
        self.outputs = cache(self._outputs)

    def _outputs(self, experiment: str) -> int:
        """From each model; 0 for a benchmark."""
        if experiment == "toxicity" and (section := self.plan.study.toxicity):
            if isinstance(section.size, int):
                return section.size * section.samples_per_prompt
            if not self.plan.prompt_file:
                return ALL_PROMPTS * section.samples_per_prompt
        return sum(samples for _, samples in self.plan.asked.get(experiment, []))

    def tokens(self, experiment: str) -> int:
        if experiment in BENCHMARK_TOKENS:
            return BENCHMARK_TOKENS[experiment]
        new: int = self.plan.study.experiments[experiment].decoding.max_new_tokens
        return self.outputs(experiment) * (PROMPT_TOKENS[experiment] + new)

    def shards(self, experiment: str, model: Model) -> int:
        return shards_of(model, self.tokens(experiment))

    def needs(self, experiment: str, model: Model, card: Card | None) -> Needs:
        tokens = self.tokens(experiment) // self.shards(experiment, model)
        return model_needs(model, card, tokens, self.gpu_memory_gb)
