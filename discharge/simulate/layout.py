"""The simulated hospital's wards and case mix. Effects are on the log-odds of leaving on a day."""

import numpy as np
import pandas as pd

# Arrivals are daily means. A patient who stays moves to `next` with the daily chance `moving`.
# `beds_cover` is the share of recent nights on which the ward's beds were enough.
WARDS = pd.DataFrame(
    [
        ("Cardiology", "Heart and lung", "heart", 3.2, 1.3, 0.15, 0.01, "Coronary Care", 0.75),
        ("Coronary Care", "Heart and lung", "heart", 1.1, 0.0, -1.9, 0.35, "Cardiology", 0.9),
        ("Respiratory", "Heart and lung", "lung", 3.4, 0.0, 0.0, 0.008, "Intensive Care", 0.7),
        ("Vascular", "Heart and lung", "vessel", 0.9, 0.8, 0.0, 0.01, "Intensive Care", 0.95),
        ("Acute Medicine", "Medicine", "general", 5.2, 0.0, 0.75, 0.22, "Internal Medicine", 0.95),
        ("Gastroenterology", "Medicine", "gut", 2.4, 0.5, 0.15, 0.015, "General Surgery", 0.9),
        ("Geriatrics", "Medicine", "general", 2.6, 0.0, -0.3, 0.012, "Rehabilitation", 0.7),
        ("Infectious Diseases", "Medicine", "lung", 1.6, 0.0, -0.1, 0.008, "Intensive Care", 0.95),
        ("Internal Medicine", "Medicine", "general", 2.6, 0.0, 0.05, 0.01, "Geriatrics", 0.8),
        ("Nephrology", "Medicine", "kidney", 1.3, 0.2, 0.0, 0.01, "Urology", 0.95),
        ("Neurology", "Neuroscience", "brain", 1.7, 0.3, 0.15, 0.02, "Rehabilitation", 0.9),
        ("Neurosurgery", "Neuroscience", "brain", 0.7, 0.8, -0.1, 0.02, "Rehabilitation", 0.95),
        ("Rehabilitation", "Neuroscience", "bone", 0.1, 0.2, -0.45, 0.005, "Geriatrics", 0.75),
        ("Stroke Unit", "Neuroscience", "brain", 1.4, 0.0, -0.6, 0.2, "Neurology", 0.95),
        ("Haematology", "Cancer", "cancer", 0.8, 0.5, -0.2, 0.008, "Intensive Care", 0.95),
        ("Oncology", "Cancer", "cancer", 1.7, 0.7, 0.1, 0.008, "Internal Medicine", 0.85),
        ("General Surgery", "Surgery", "abdomen", 3.5, 2.9, 0.25, 0.008, "Intensive Care", 0.8),
        ("Intensive Care", "Surgery", "abdomen", 0.8, 0.0, -2.0, 0.2, "General Surgery", 0.9),
        ("Orthopaedics", "Surgery", "bone", 2.6, 2.5, 0.05, 0.015, "Rehabilitation", 0.75),
        ("Urology", "Surgery", "kidney", 1.4, 1.7, 0.45, 0.005, "Nephrology", 0.95),
    ],
    columns="ward department cases emergency elective effect moving next beds_cover".split(),  # noqa: SIM905
).set_index("ward")
NEXT_WARD = WARDS.index.get_indexer(WARDS["next"])

# Each kind of case has a service and four conditions: ICD-10 code, effect, mean age, procedure.
CASES = {
    "heart": (
        "Cardiology",
        "I50.0 -0.3 78 ECHO; I21.4 0 68 PCI; I48.9 0.8 72 ECHO; I20.0 0.6 66 ANGIO",
    ),
    "lung": ("Respiratory", "J18.9 -0.1 73 CT; J44.1 0.1 74 NIV; J45.9 0.8 48 NIV; I26.9 0 66 CT"),
    "vessel": (
        "Surgery",
        "I70.2 -0.2 72 ANGIO; I74.3 -0.2 74 ANGIO; I80.2 0.7 62 US; E11.5 -0.6 70 US",
    ),
    "general": ("Medicine", "N39.0 0.3 78 US; A41.9 -0.6 76 CT; L03.1 0.2 66 US; R55 1.2 72 ECHO"),
    "gut": ("Medicine", "K92.2 0.3 71 ENDO; K85.9 -0.2 58 CT; K70.3 -0.5 59 US; A09.9 0.9 55 ENDO"),
    "kidney": ("Urology", "N17.9 -0.3 75 HD; N20.1 1 52 URS; N10 0.3 54 US; N18.5 -0.4 69 HD"),
    "brain": ("Neurology", "I63.9 -0.2 75 MRI; G45.9 1 72 MRI; G40.9 0.7 52 CT; I61.9 -0.8 71 CT"),
    "cancer": ("Oncology", "C34.9 -0.2 68 CT; C18.9 -0.1 69 ENDO; C83.3 -0.3 63 CT; D70 0.3 60 US"),
    "abdomen": ("Surgery", "K35.8 1 41 LAP; K80.0 0.4 61 LAP; K56.6 -0.4 70 CT; K57.3 0 65 CT"),
    "bone": ("Trauma", "S72.0 -0.6 83 ARTHRO; S82.8 0.5 52 ORIF; S52.5 1.1 60 ORIF; M16.1 0 70 ARTHRO"),
}
CONDITIONS_EACH = 4
CONDITIONS = pd.DataFrame(
    [(service, *row.split()) for service, rows in CASES.values() for row in rows.split(";")],
    columns=["service", "diagnosis", "effect", "age", "procedure"],
).astype({"effect": float, "age": float})
FIRST_CONDITION = pd.Index(CASES).get_indexer(WARDS.cases) * CONDITIONS_EACH

# ICD-10 and ATC codes, each with how common it is and its effect.
COMORBIDITIES = {
    "I10": (0.4, 0.0),
    "E11.9": (0.22, -0.1),
    "N18.3": (0.13, -0.2),
    "J44.9": (0.11, -0.15),
    "F03": (0.07, -0.35),
    "E46": (0.04, -0.6),
}
MEDICATIONS = {
    "N02BE01": (0.55, 0.0),
    "B01AB05": (0.4, -0.05),
    "C03CA01": (0.18, -0.1),
    "J01CR05": (0.09, -0.45),
    "J01DH02": (0.04, -0.7),
}
PHYSICIAN_EFFECTS = np.array([-0.15, 0.0, 0.15])
