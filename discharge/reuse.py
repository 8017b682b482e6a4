"""Work that the store already holds, found by what each result depends on."""

from dataclasses import replace

import pandas as pd

from discharge.extract import Extract
from discharge.jobs import JobResult
from discharge.plan import Job, Plan
from discharge.snapshot import DAY, HORIZON, take
from discharge.store import Store, provenance, work


class StoredWork:
    """One plan's results, kept for each site, stage, model and index date."""

    def __init__(self, store: Store, extract: Extract, plan: Plan) -> None:
        self._store, self._plan = store, plan
        self._hospitals = {hospital.site: hospital for hospital in extract.hospitals}
        self._method = provenance.method(plan.settings)
        self._fingerprints: dict[tuple[str, pd.Timestamp], str] = {}

    def split(self) -> tuple[list[JobResult], list[Job]]:
        """The results that are stored, and the jobs cut down to the dates that are not."""
        jobs = self._plan.jobs
        if self._plan.patients:  # never stored, so they have to be worked out
            return [], list(jobs)
        keys = {(job, day): self._key(job, day) for job in jobs for day in job.index_dates}
        found = work.fetch(self._store, keys.values())
        stored, remaining = [], []
        for job in jobs:
            tables = {day: found[keys[job, day]] for day in job.index_dates if keys[job, day] in found}
            if tables:
                stored.append(JobResult(replace(job, index_dates=tuple(tables)), tables))
            if missing := tuple(day for day in job.index_dates if day not in tables):
                remaining.append(replace(job, index_dates=missing))
        return stored, remaining

    def keep(self, result: JobResult) -> None:
        if not result.error:
            job = result.job
            dated = {self._key(job, day): result.tables.get(day, {}) for day in job.index_dates}
            work.keep(self._store, dated)

    def fingerprint(self, site: str, day: pd.Timestamp) -> str:
        if (site, day) not in self._fingerprints:
            snapshot = take(self._hospitals[site], day, self._plan.settings)
            self._fingerprints[site, day] = snapshot.fingerprint
        return self._fingerprints[site, day]

    def _key(self, job: Job, day: pd.Timestamp) -> str:
        seen = [day]
        if job.stage == "los":  # scored on the stays' lengths as the whole extract has them
            seen.append(self._hospitals[job.site].end + DAY)
        elif self._plan.kind == "backtest":  # patients' chances are scored on the week that followed
            seen.append(day + HORIZON * DAY)
        data = [self.fingerprint(job.site, each) for each in seen]
        return provenance.digest(self._method, job.stage, job.model, job.refit_date, data)
