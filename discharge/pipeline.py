"""Run a plan's jobs in local processes and collect them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from joblib import Parallel, cpu_count, delayed, parallel_config

from discharge.collect import collect
from discharge.extract import Extract
from discharge.jobs import JobResult, run_jobs
from discharge.plan import REGISTRIES, Job, Plan
from discharge.results import Results

_SHARED_WEEKS = 4


def run(
    extract: Extract, plan: Plan, on_result: Callable[[JobResult], None] = lambda result: None
) -> Results:
    finished = []
    for result in run_locally(extract, plan, plan.jobs):
        on_result(result)
        finished.append(result)
    return collect(extract, plan, finished)


def run_locally(extract: Extract, plan: Plan, jobs: Sequence[Job]) -> Iterator[JobResult]:
    """Yield each job's result as it finishes."""
    hospitals = {hospital.site: hospital for hospital in extract.hospitals}
    batches = _batches(jobs)
    workers = max(1, min(plan.settings.jobs or cpu_count(), len(batches)))
    bare = replace(plan, jobs=(), findings=())
    # Without `max_nbytes=None`, joblib would write large arrays of patient data to a temporary folder.
    with parallel_config("loky", inner_max_num_threads=1, max_nbytes=None):
        parallel = Parallel(workers, return_as="generator_unordered", batch_size=1)
        for results in parallel(delayed(run_jobs)(hospitals[b[0].site], b, bare) for b in batches):
            yield from results


def _batches(jobs: Iterable[Job]) -> list[list[Job]]:
    """Slow jobs come first and alone. The rest are grouped to share snapshots and the first stage."""
    alone, shared = [], defaultdict(list)
    for job in jobs:
        if REGISTRIES[job.stage].entries[job.model].refit_every > _SHARED_WEEKS:
            alone.append([job])
        else:
            period = (job.index_dates[0].toordinal() - 1) // 7 // _SHARED_WEEKS
            shared[job.site, period].append(job)
    return alone + list(shared.values())
