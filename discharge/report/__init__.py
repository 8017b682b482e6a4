"""The files and the terminal summary that people read."""

from pathlib import Path

from discharge.files import write_csv
from discharge.results import FORECAST_COLUMNS, Results


def write(results: Results, out: Path) -> list[Path]:
    """Write every output file but the store, and return their paths."""
    write_csv(results.forecasts[FORECAST_COLUMNS], out / "forecast.csv")
    if results.scores is not None:
        write_csv(results.scores, out / "scores.csv")
    return [out / "forecast.csv"]


def show(results: Results, written: list[Path]) -> None:
    """Print the compact table, findings, failures and where the files are."""
    if results.scores is not None:
        print(
            results.tables["leaderboard"][["site", "model", "mae", "ward_mae", "bias", "coverage_80"]]
        )
    print(*results.findings, *results.failures, *written, sep="\n")
