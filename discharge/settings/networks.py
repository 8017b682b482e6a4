"""Hyperparameters of the neural models: the `[networks]` table."""

from pydantic import PositiveInt

from discharge.settings.section import Section


class NetworkSettings(Section):
    max_epochs: PositiveInt = 40
