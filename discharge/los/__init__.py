"""Length-of-stay models, by name. Each is a function `fit(training: Stays) -> Fitted`."""

from discharge.registry import Entry, Registry

_MODELS = {
    "mean": Entry("discharge.los.constants:fit_mean"),
    "median": Entry("discharge.los.constants:fit_median"),
    "linear": Entry("discharge.los.regression:fit_linear"),
    "log-linear": Entry("discharge.los.regression:fit_log_linear"),
    "knn": Entry("discharge.los.regression:fit_knn"),
    "tree": Entry("discharge.los.trees:fit_tree"),
    "forest": Entry("discharge.los.trees:fit_forest"),
    "forest-grid": Entry("discharge.los.trees:fit_forest_grid"),
    "svm": Entry("discharge.los.regression:fit_svm"),
    "ann": Entry("discharge.los.perceptrons:fit_ann"),
    "ann-ensemble": Entry("discharge.los.perceptrons:fit_ann_ensemble"),
    "xgboost": Entry("discharge.los.xgb:fit"),
    "tree-ga": Entry("discharge.los.trees:fit_tree_ga"),
    "forest-ga": Entry("discharge.los.trees:fit_forest_ga"),
    "xgboost-ga": Entry("discharge.los.xgb:fit_ga"),
    "lgbm-ga": Entry("discharge.los.lgbm:fit_ga"),
    "catboost-rmse": Entry("discharge.los.cat_boost:fit_rmse"),
    "catboost-rmsle": Entry("discharge.los.cat_boost:fit_rmsle"),
    "lgbm": Entry("discharge.los.lgbm:fit"),
    "mlp": Entry("discharge.los.mlp:fit", "tensorflow"),
}

LOS_MODELS = Registry(
    "length-of-stay model",
    _MODELS,
    {
        "quick": ("mean", "median", "linear", "log-linear", "knn", "tree", "ann", "xgboost", "lgbm"),
        "all": tuple(_MODELS),
    },
)
