"""The first schema."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    counter = op.create_table("revision", sa.Column("number", sa.BigInteger, nullable=False))
    op.bulk_insert(counter, [{"number": 0}])
    op.create_table(
        "settings",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("document", sa.JSON, nullable=False),
    )
    op.create_table(
        "sites",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("settings_id", sa.Integer, sa.ForeignKey("settings.id"), nullable=False),
        sa.Column("column_overrides", sa.JSON, nullable=False),
        sa.Column("created_at", sa.Text, nullable=False),
    )
    op.create_table(
        "bundles",
        sa.Column("site", sa.Text, sa.ForeignKey("sites.name"), primary_key=True),
        sa.Column("version", sa.Text, primary_key=True),
        sa.Column("target", sa.Text, nullable=False),
        sa.Column("basis", sa.Text, nullable=False),
        sa.Column("records", sa.Integer, nullable=False),
        sa.Column("default_method", sa.Text, nullable=False),
        sa.Column("methods", sa.JSON, nullable=False),
        sa.Column("created_at", sa.Text, nullable=False),
        sa.Column("created_by", sa.Text, nullable=False),
        sa.Column("data", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "activations",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("site", sa.Text, sa.ForeignKey("sites.name"), nullable=False),
        sa.Column("target", sa.Text, nullable=False),
        sa.Column("version", sa.Text, nullable=False),
        sa.Column("pinned", sa.Text),
    )
    op.create_table(
        "imports",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("site", sa.Text, sa.ForeignKey("sites.name"), nullable=False),
        sa.Column("name", sa.Text),
        sa.Column("digest", sa.Text, nullable=False),
        sa.Column("reading", sa.JSON, nullable=False),
        sa.Column("steps", sa.JSON, nullable=False),
        sa.Column("created_at", sa.Text, nullable=False),
        sa.Column("created_by", sa.Text, nullable=False),
    )
    op.create_table(
        "records",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("site", sa.Text, sa.ForeignKey("sites.name"), nullable=False),
        sa.Column("label", sa.Text),
        sa.Column("date", sa.Text),
        sa.Column("simulated", sa.Boolean, nullable=False),
        sa.Column("withdrawn", sa.Boolean, nullable=False),
        sa.Column("import_id", sa.Integer, sa.ForeignKey("imports.id")),
        sa.Column("line", sa.Integer),
        sa.Column("prediction_id", sa.Text),
        sa.Column("created_at", sa.Text, nullable=False),
        sa.Column("created_by", sa.Text, nullable=False),
        sa.Column("revision", sa.Integer, nullable=False),
        sa.Column("flyrock_m", sa.Double),
        sa.Column("backbreak_m", sa.Double),
        sa.Column("cost_usd", sa.Double),
        sa.Column("quantities", sa.Text, nullable=False),
        sa.Column("forecast", sa.Text),
        sa.Column("history", sa.Text),
        sa.Index("records_by_site", "site", "id"),
        sa.Index("records_by_prediction", "prediction_id", unique=True),
    )
    op.create_table(
        "alerts",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("site", sa.Text, sa.ForeignKey("sites.name"), nullable=False),
        sa.Column("record_id", sa.Integer, sa.ForeignKey("records.id"), nullable=False),
        sa.Column("measured_m", sa.Double, nullable=False),
        sa.Column("people_m", sa.Double, nullable=False),
        sa.Column("plant_m", sa.Double, nullable=False),
        sa.Column("clearance_was_given", sa.Boolean, nullable=False),
        sa.Column("created_at", sa.Text, nullable=False),
        sa.Column("acknowledged_at", sa.Text),
        sa.Column("acknowledged_by", sa.Text),
        sa.Column("note", sa.Text),
        sa.Index("alerts_by_site", "site", "acknowledged_at"),
        sa.Index("alerts_by_record", "record_id"),
    )
    op.create_table(
        "training_sets",
        sa.Column("site", sa.Text, sa.ForeignKey("sites.name"), primary_key=True),
        sa.Column("version", sa.Text, primary_key=True),
        sa.Column("records", sa.JSON, nullable=False),
    )
    op.create_table(
        "jobs",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("site", sa.Text, sa.ForeignKey("sites.name"), nullable=False),
        sa.Column("target", sa.Text, nullable=False),
        sa.Column("options", sa.JSON, nullable=False),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("done", sa.Integer, nullable=False),
        sa.Column("total", sa.Integer),
        sa.Column("step", sa.Text, nullable=False),
        sa.Column("created_at", sa.Text, nullable=False),
        sa.Column("created_by", sa.Text, nullable=False),
        sa.Column("finished_at", sa.Text),
        sa.Column("version", sa.Text),
        sa.Column("activated", sa.Boolean, nullable=False),
        sa.Column("summary", sa.JSON, nullable=False),
        sa.Column("error", sa.Text),
    )
    op.create_table(
        "keys",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("role", sa.Text, nullable=False),
        sa.Column("digest", sa.Text, nullable=False),
        sa.Column("created_at", sa.Text, nullable=False),
        sa.Column("revoked_at", sa.Text),
    )
    op.create_table(
        "changes",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("time", sa.Text, nullable=False),
        sa.Column("who", sa.Text, nullable=False),
        sa.Column("site", sa.Text),
        sa.Column("action", sa.Text, nullable=False),
        sa.Column("detail", sa.JSON, nullable=False),
    )
    ulid = sa.String(26).with_variant(sa.String(26, collation="C"), "postgresql")
    op.create_table(
        "predictions",
        sa.Column("id", ulid, primary_key=True),
        sa.Column("time", sa.Text, nullable=False),
        sa.Column("site", sa.Text),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("target", sa.Text),
        sa.Column("status", sa.Integer, nullable=False),
        sa.Column("key", sa.Text),
        sa.Column("label", sa.Text),
        sa.Column("exploratory", sa.Boolean, nullable=False),
        sa.Column("basis", sa.Text),
        sa.Column("method", sa.Text),
        sa.Column("model_version", sa.Text),
        sa.Column("settings_id", sa.Integer),
        sa.Column("query", sa.Text, nullable=False),
        sa.Column("request_type", sa.Text, nullable=False),
        sa.Column("answer_type", sa.Text, nullable=False),
        sa.Column("request", sa.LargeBinary, nullable=False),
        sa.Column("answer", sa.LargeBinary, nullable=False),
    )
    op.create_index(
        "predictions_filters",
        "predictions",
        ["id", "site", "target", "kind", "status", "exploratory", "key", "model_version", "label"],
    )
    if op.get_bind().dialect.name == "postgresql":
        # Compressing a batch takes several times as long as answering it.
        op.execute(
            "ALTER TABLE predictions ALTER request SET STORAGE EXTERNAL, "
            "ALTER answer SET STORAGE EXTERNAL, SET (toast_tuple_target = 8000)"
        )
