"""Settings that say where and when work runs. None of them changes a forecast."""

from datetime import time
from pathlib import Path

from pydantic import Field, NonNegativeInt, PositiveInt, SecretStr

from discharge.settings.section import Names, Section


class FlowSettings(Section):
    """The `[flows]` table."""

    stays: SecretStr | None = None
    out: Path = Path("out")
    daily: bool = False
    at: time = time(6)
    publish_models: Names = ("census",)
    replay_models: Names = ("census", "baselines", "paper")
    replay_weeks: NonNegativeInt = 8
    read_retries: NonNegativeInt = 3
    retry_seconds: NonNegativeInt = 300
    backfill_at_once: PositiveInt = 2
    dask: str | None = None
    notify: str | None = Field(default=None, pattern=r"^([a-z0-9-]+/[a-z0-9-]+)?$")


class OperationSettings(Section):
    jobs: PositiveInt | None = None
    store: SecretStr | None = None
    flows: FlowSettings = FlowSettings()
