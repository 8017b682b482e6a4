"""Length-of-stay models, by name. Each is a function `fit(training: Stays) -> Fitted`."""

from discharge.registry import Entry, Registry

LOS_MODELS = Registry(
    "length-of-stay model",
    {
        "mean": Entry("discharge.los.constants:fit_mean"),
        "median": Entry("discharge.los.constants:fit_median"),
        "lgbm": Entry("discharge.los.lgbm:fit"),
        "mlp": Entry("discharge.los.mlp:fit", "tensorflow"),
    },
)
