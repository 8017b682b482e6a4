"""The first format. A migration's file name starts with its revision."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "runs",
        *_key(sa.Integer, "id"),
        *_required(sa.DateTime, "saved_at"),
        *_required(sa.Text, "release code_version"),
        *_required(sa.Integer, "seed"),
        *_required(sa.JSON, "libraries settings failures"),
    )
    op.create_table(
        "versions",
        *_key(sa.Integer, "id"),
        *_required(sa.Integer, "run_id version"),
        *_required(sa.Text, "kind site model data_fingerprint digest"),
        *_required(sa.Boolean, "simulated"),
        *_required(sa.Date, "index_date extract_end"),
        *_optional(sa.Double, "recent_discharges"),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"]),
        sa.UniqueConstraint(
            "kind", "simulated", "site", "model", "index_date", "version", name="one_each"
        ),
    )
    op.create_table(
        "forecasts",
        *_key(sa.Integer, "version_id"),
        *_key(sa.Text, "measure level unit"),
        *_key(sa.Date, "index_date"),
        *_key(sa.Integer, "horizon"),
        *_required(sa.Date, "date"),
        *_required(sa.Double, "mean"),
        *_required(sa.Integer, "point q05 q10 q25 q75 q90 q95"),
        *_optional(sa.Text, "department fallback"),
        *_optional(sa.Double, "from_current beds over_beds weekday_mean"),
        *_optional(sa.Integer, "observed"),
        sa.ForeignKeyConstraint(["version_id"], ["versions.id"]),
    )
    op.create_table(
        "scores",
        *_key(sa.Integer, "version_id"),
        *_key(sa.Text, "measure level unit"),
        *_optional(sa.Double, "days mean_observed mae mae_sd mdae bias r2 r2_pearson wis success"),
        *_optional(sa.Double, "success_two_sided coverage_50 coverage_80 coverage_90 q10_met"),
        *_optional(sa.Double, "fallback_share"),
        sa.ForeignKeyConstraint(["version_id"], ["versions.id"]),
    )
    op.create_table(
        "work",
        *_key(sa.Text, "key"),
        *_required(sa.DateTime, "kept_at"),
        *_required(sa.LargeBinary, "tables"),
    )
    op.create_index("ix_work_kept_at", "work", ["kept_at"])


def _key(kind: type, names: str) -> list[sa.Column]:
    return [sa.Column(name, kind, primary_key=True) for name in names.split()]


def _required(kind: type, names: str) -> list[sa.Column]:
    return [sa.Column(name, kind, nullable=False) for name in names.split()]


def _optional(kind: type, names: str) -> list[sa.Column]:
    return [sa.Column(name, kind) for name in names.split()]
