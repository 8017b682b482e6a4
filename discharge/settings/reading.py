"""Settings that say how to read a hospital's extract."""

from datetime import date
from pathlib import Path
from typing import Self

from pydantic import model_validator

from discharge.settings.section import Names, Section


class Period(Section):
    """Days from `first` to `last`, both included."""

    first: date
    last: date

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.last < self.first:
            raise ValueError("`last` is before `first`")
        return self


class Cohort(Section):
    min_age: float | None = None
    max_age: float | None = None
    admission_types: Names = ()
    exclude_services: Names = ()
    exclude_wards: Names = ()

    @property
    def active(self) -> bool:
        return self != Cohort()


class ReadingSettings(Section):
    timezone: str | None = None
    extracted_at: date | None = None
    moves: Path | None = None
    booked: Path | None = None
    columns: dict[str, str] = {}  # noqa: RUF012
    ward_names: dict[str, str] = {}  # noqa: RUF012
    features: Names = ()
    ignore: Names = ()
    exclude: tuple[Period, ...] = ()
    cohort: Cohort = Cohort()
    split_by_sex: bool = False
