"""Length-of-stay models, by name."""

from discharge.registry import Entry, Registry

LOS_MODELS = Registry(
    "length-of-stay model",
    {
        "median": Entry("discharge.los.constants:fit_median"),
        "lgbm": Entry("discharge.los.lgbm:fit"),
        "mlp": Entry("discharge.los.mlp:fit", "tensorflow"),
    },
)
