"""Settings of the length-of-stay models: the `[los]` table."""

from discharge.settings.section import Section


class LosSettings(Section):
    cross_validate: bool = False
