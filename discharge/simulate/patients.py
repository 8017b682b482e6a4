"""Who is admitted: each patient's facts, and how those facts change the chance of leaving."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from discharge.simulate import layout


@dataclass(frozen=True)
class Patients:
    """Facts as numbers. `effect` is their sum on the log-odds of leaving on a day."""

    ward: NDArray[np.int64]
    elective: NDArray[np.bool_]
    condition: NDArray[np.int64]
    age: NDArray[np.int64]
    physician: NDArray[np.int64]
    acuity: NDArray[np.int64]
    comorbidities: NDArray[np.bool_]
    medications: NDArray[np.bool_]
    effect: NDArray[np.float64]


def draw_patients(
    ward: NDArray[np.int64], elective: NDArray[np.bool_], rng: np.random.Generator
) -> Patients:
    count = len(ward)
    within_ward = rng.choice(layout.CONDITIONS_EACH, count, p=[0.34, 0.28, 0.21, 0.17])
    condition = layout.FIRST_CONDITION[ward] + within_ward
    age = rng.normal(layout.CONDITIONS.age.to_numpy()[condition], 12).clip(18, 101).astype(np.int64)
    physician = rng.integers(len(layout.PHYSICIAN_EFFECTS), size=count)
    acuity = rng.choice([1, 2, 3, 4, 5], count, p=[0.04, 0.24, 0.5, 0.18, 0.04])
    comorbidities, of_comorbidities = _draw_codes(layout.COMORBIDITIES, age / 68, rng)
    medications, of_medications = _draw_codes(layout.MEDICATIONS, np.where(elective, 0.4, 1.0), rng)
    effect = (
        layout.CONDITIONS.effect.to_numpy()[condition]
        - 0.011 * (age - 68)
        + layout.PHYSICIAN_EFFECTS[physician]
        + np.where(elective, 0.6, 0.2 * (acuity - 3))
        + of_comorbidities
        + of_medications
    )
    return Patients(
        ward, elective, condition, age, physician, acuity, comorbidities, medications, effect
    )


def _draw_codes(
    codes: dict[str, tuple[float, float]], weight: NDArray[np.float64], rng: np.random.Generator
) -> tuple[NDArray[np.bool_], NDArray[np.float64]]:
    shares, effects = np.array(list(codes.values())).T
    present = rng.random((len(weight), len(codes))) < weight[:, None] * shares
    return present, present @ effects


def describe(patients: Patients, admitted: pd.Series, rng: np.random.Generator) -> pd.DataFrame:
    """The admission columns of an extract. Only emergencies pass through triage."""
    count, elective = len(patients.ward), patients.elective
    condition = layout.CONDITIONS.take(patients.condition).reset_index(drop=True)
    physicians = [f"Dr {ward + 1:02}{letter}" for ward in range(len(layout.WARDS)) for letter in "ABC"]
    sources = pd.Index(["emergency department", "nursing home", "other hospital", "waiting list"])
    unwell = 3 - patients.acuity
    ed_minutes = np.ceil(rng.gamma(3, 110, count))

    def vital(usual: float, when_unwell: float, spread: float) -> NDArray[np.float64]:
        return rng.normal(usual + when_unwell * unwell, spread)

    triage = pd.DataFrame(
        {
            "ed_arrival": admitted - pd.to_timedelta(ed_minutes, unit="min"),
            "ed_hours": (ed_minutes / 60).round(2),
            "temperature": vital(37.0, 0.3, 0.6).round(1),
            "heart_rate": vital(86, 8, 14).clip(35).round(),
            "respiratory_rate": vital(19, 2, 3).clip(8).round(),
            "oxygen_saturation": vital(95.5, -1.5, 2).clip(max=100).round(),
            "systolic_bp": vital(132, -6, 19).clip(70).round(),
            "diastolic_bp": vital(75, -3, 9).clip(35).round(),
            "pain": vital(3.5, 0.6, 2.5).clip(0, 10).round(),
            "acuity": patients.acuity.astype(float),
        }
    )
    facts = pd.DataFrame(
        {
            "admission_type": pd.Index(["emergency", "elective"])[elective.astype(int)],
            "admission_source": sources[
                np.where(elective, 3, rng.choice(3, count, p=[0.88, 0.07, 0.05]))
            ],
            "age": patients.age,
            "sex": pd.Index(["F", "M"])[rng.integers(2, size=count)],
            "service": condition.service,
            "physician": pd.Index(physicians)[patients.ward * 3 + patients.physician],
            "diagnosis": condition.diagnosis,
            "comorbidities": _joined(patients.comorbidities, list(layout.COMORBIDITIES)),
            "procedure": condition.procedure.where(elective | (rng.random(count) < 0.6)),
            "medications": _joined(patients.medications, list(layout.MEDICATIONS)),
            "ed_visits_6m": rng.poisson(0.3 + 0.4 * patients.comorbidities.sum(axis=1)),
        }
    )
    return facts.join(triage[~elective])


def _joined(present: NDArray[np.bool_], codes: list[str]) -> pd.Index:
    """Each row's codes as one cell, looked up among all their combinations."""
    cells = [
        ";".join(code for bit, code in enumerate(codes) if combination >> bit & 1) or None
        for combination in range(2 ** len(codes))
    ]
    return pd.Index(cells, dtype="str")[present @ 2 ** np.arange(len(codes))]
