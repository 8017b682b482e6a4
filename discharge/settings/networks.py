"""Hyperparameters of the neural models: the `[networks]` table."""

from discharge.settings.section import Section


class NetworkSettings(Section):
    pass
