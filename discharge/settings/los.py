"""Settings of the length-of-stay models and commands: the `[los]` table."""

from typing import Literal

from pydantic import Field, PositiveFloat, PositiveInt

from discharge.settings.section import Section


class LosSettings(Section):
    # What the models learn from
    settling_days: PositiveInt = 78  # as in Oristrell and others (2024)
    log_target: bool = True
    one_hot: bool | None = None  # None: each model's own choice
    hot_deck: bool = False
    full_icd_codes: bool = True
    trim: bool = False

    # What they may cost
    evaluations: PositiveInt = 40
    search_sample: int = Field(default=2_500, ge=50)
    sample: int = Field(default=15_000, ge=50)
    svm_sample: int = Field(default=6_000, ge=50)

    # How they are tested
    cross_validate: bool = False
    folds: int = Field(default=5, ge=2)
    test_share: float = Field(default=0.2, gt=0, lt=1)
    trim_test: bool = False
    max_days: PositiveFloat | None = None

    # Long stays
    unit: Literal["ward", "department"] = "ward"
    network_evaluations: PositiveInt = 400
