"""Settings that say where and when work runs. None of them changes a forecast."""

from pydantic import PositiveInt

from discharge.settings.section import Section


class OperationSettings(Section):
    jobs: PositiveInt | None = None
