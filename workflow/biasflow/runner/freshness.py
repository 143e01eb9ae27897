"""Which jobs must run again. It goes by the content of the results, whatever Snakemake recalls."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from biasflow.core.errors import BiasflowError
from biasflow.core.fingerprints import KNOWN_HASHES, content_hash, digest, stamp
from biasflow.core.messages import plain_errors, say
from biasflow.files.artifacts import write_json
from biasflow.results.derived import has_its_exhibits
from biasflow.results.layout import intent_file
from biasflow.results.lineage import HASHES, Lineage, Step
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
        if not self._call.dry_run and (plan.folder / HASHES).parent.is_dir():
            with suppress(OSError):  # it only saves time, and the folder may be read-only
                write_json(KNOWN_HASHES.used, plan.folder / HASHES)
        return stale

    @contextmanager
    def recording(self, job: Job) -> Iterator[None]:
        """Note what a job makes its outputs from, if it succeeds. A forced pin is made anew."""
        if job.forced and (source := job.params.get("source")):
            kept_pin(job.outputs[0], source).unlink(missing_ok=True)
        step, lineage = self._step(job), self._lineage(job)
        inputs = lineage.begin(step) if step.outputs else {}
        yield
        lineage.finish(step, inputs)

    def _is_current(self, job: Job) -> bool:
        """Tables and figures are no outputs, since Snakemake would delete their whole folders."""
        if self._plan.path("report.html") in job.outputs and not has_its_exhibits(
            self._plan.folder
        ):
            return False
        return self._lineage(job).is_current(self._step(job))

    def _step(self, job: Job) -> Step:
        params = repr(dict(job.params.items()))
        # A job reads the files that its params name, as they are when it starts.
        files = [file.resolve() for file in self._plan.sources if file.exists()]
        stamps = [stamp(file) for file in files if repr(str(file)) in params]
        code = digest(job.script and content_hash(job.script), job.outputs)
        inputs, outputs = self._within(job, job.inputs), self._within(job, job.outputs)
        # A specification's lineage stays in its folder, so what it copies counts as a setting.
        shared = self._owner(job).shared
        originals = [Path(shared[file]) for file in outputs if file in shared]
        stamps += [content_hash(file) for file in originals if file.exists()]
        return Step(inputs, outputs, digest(params, sorted(set(stamps))), code)

    def _owner(self, job: Job) -> Plan:
        """The specification whose folder holds all that a job writes, or else the study."""
        for plan in self._plan.specifications:
            if job.outputs and all(path.startswith(plan.path("")) for path in job.outputs):
                return plan
        return self._plan

    def _lineage(self, job: Job) -> Lineage:
        return Lineage(self._owner(job).folder)

    def _within(self, job: Job, paths: Iterable[str]) -> list[str]:
        folder = self._owner(job).path("")
        return [path.removeprefix(folder) for path in paths if path.startswith(folder)]
