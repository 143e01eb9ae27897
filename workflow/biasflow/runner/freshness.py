"""Which jobs must run again. It goes by the content of the results, whatever Snakemake recalls."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from biasflow.core.errors import BiasflowError
from biasflow.core.fingerprints import content_hash, digest, stamp
from biasflow.core.messages import plain_errors, say
from biasflow.results.derived import has_its_exhibits
from biasflow.results.layout import intent_file
from biasflow.results.lineage import Lineage, Step
from biasflow.runner.pins import kept_pin
from biasflow.runner.plan import Plan
from biasflow.runner.snakemake_api import Invocation, Job


class Freshness:
    """Keeps the lineage of every job that writes into a study's folder. A rule needs no code."""

    def __init__(self, plan: Plan, call: Invocation) -> None:
        self._plan, self._call = plan, call

    def stale(self, jobs: Sequence[Job]) -> list[Job]:
        """Of the jobs that Snakemake would not run, those whose outputs are not current."""
        plan = self._plan
        if self._call.skips_rules and intent_file(plan.folder) and not plan.is_stored():
            with plain_errors():
                raise BiasflowError(
                    f"{plan.folder} was made from other settings or files, and with "
                    "--allowed-rules it can't be told what to redo. Run without that flag"
                )
        stale = [job for job in jobs if not self._is_current(job)]
        if stale:
            say(
                f"Some files, such as {stale[0].outputs[0]}, are not known to come from this "
                "study as it is now. They are made again, and stored outputs are reused"
            )
        return stale

    def recording(self, job: Job) -> AbstractContextManager[None]:
        """Note what a job makes its outputs from, if it succeeds. A forced pin is made anew."""
        if job.forced and (source := job.params.get("source")):
            kept_pin(job.outputs[0], source).unlink(missing_ok=True)
        owner = self._plan.owner_of(job.outputs)
        return Lineage(owner.folder).recording(_step(owner, job))

    def _is_current(self, job: Job) -> bool:
        """Tables and figures are no outputs, since Snakemake would delete their whole folders."""
        owner = self._plan.owner_of(job.outputs)
        if owner.path("report.html") in job.outputs and not has_its_exhibits(owner.folder):
            return False
        return Lineage(owner.folder).is_current(_step(owner, job))


def _step(owner: Plan, job: Job) -> Step:
    params, folder = repr(dict(job.params.items())), owner.path("")
    # A job reads the files that its params name, as they are when it starts.
    files = [file.resolve() for file in owner.sources if file.exists()]
    stamps = [stamp(file) for file in files if repr(str(file)) in params]
    code = digest(job.script and content_hash(job.script), job.outputs)
    inputs = [path.removeprefix(folder) for path in job.inputs if path.startswith(folder)]
    outputs = [path.removeprefix(folder) for path in job.outputs if path.startswith(folder)]
    # A specification's lineage stays in its folder, so what it copies counts as a setting.
    originals = [Path(owner.shared[file]) for file in outputs if file in owner.shared]
    stamps += [content_hash(file) for file in originals if file.exists()]
    return Step(inputs, outputs, digest(params, sorted(set(stamps))), code)
