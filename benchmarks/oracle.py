"""`census` on the simulator, beside an oracle that knows the true rates, with and without bookings.

python benchmarks/oracle.py --seeds 11 12 13
"""

import argparse

import pandas as pd

import discharge
from discharge import simulate


def errors(seed: int, weeks: int) -> pd.DataFrame:
    """For each forecaster, the MAE of the rounded mean, since the oracle gives no median."""
    made = simulate.simulate(seed)
    place = {"country": simulate.COUNTRY, "subdivision": simulate.SUBDIVISION}

    def replay(model: str, booked: pd.DataFrame | None = None) -> pd.DataFrame:
        results = discharge.backtest(
            made.stays, weeks=weeks, models=model, moves=made.moves, booked=booked, **place
        )
        return results.forecasts[results.forecasts.level == "ward"]

    runs = {
        "`census`": replay("census", made.booked),
        "`census` without bookings": replay("census"),
        "`weekday-mean`": replay("weekday-mean"),
    }
    counted = runs["`weekday-mean`"]
    oracle = pd.concat(map(made.oracle, counted.index_date.unique())).stack()
    best = oracle.loc[list(zip(counted.date, counted.unit, strict=True))].to_numpy()
    runs["oracle"] = counted.assign(mean=best)

    def mae(rows: pd.DataFrame, measure: str, by: list[str]) -> float:
        totals = rows[rows.measure == measure].groupby(by)[["mean", "observed"]].sum().astype(float)
        return (totals["mean"].round() - totals.observed).abs().mean()

    columns = {
        "Hospital discharges": ("discharges", ["date"]),
        "Ward discharges": ("discharges", ["date", "unit"]),
        "Hospital admissions": ("admissions", ["date"]),
        "Hospital occupancy": ("occupancy", ["date"]),
    }
    table = {
        title: {name: mae(rows, *how) for name, rows in runs.items()} for title, how in columns.items()
    }
    return pd.DataFrame(table)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seeds", type=int, nargs="+", default=[11, 12, 13])
    parser.add_argument("--weeks", type=int, default=25)
    options = parser.parse_args()
    tables = pd.concat(errors(seed, options.weeks) for seed in options.seeds)
    print(
        tables.groupby(level=0).mean().sort_values("Hospital discharges").round(3).to_string(na_rep="")
    )


if __name__ == "__main__":
    main()
