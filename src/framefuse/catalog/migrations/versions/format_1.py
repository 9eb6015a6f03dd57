"""Format 1."""

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "state",
        sa.Column("generation", sa.BigInteger, nullable=False),
        sa.Column("identity", sa.Text, primary_key=True),
        sa.Column("edition", sa.Text, nullable=False),
        sa.Column("files", sa.Text),
    )
    op.create_table(
        "editions",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("preset", sa.Text, nullable=False),
        sa.Column("vocabulary", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "videos",
        sa.Column("number", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("id", sa.Text, nullable=False, unique=True),
        sa.Column("digest", sa.Text, nullable=False),
        sa.Column("source", sa.LargeBinary),
        sa.Column("seconds", sa.Double, nullable=False),
        sa.Column("collection", sa.Text, nullable=False, index=True),
        sa.Column("enabled", sa.Boolean, nullable=False, index=True),
        sa.Column("can_match", sa.Boolean, nullable=False),
        sa.Column("added_at", sa.Double, nullable=False),
        sa.Column("excluded", sa.Text, nullable=False),
        sa.Column("uploaders", sa.Text, nullable=False),
    )
    op.create_table(
        "labels",
        sa.Column("number", sa.BigInteger, primary_key=True),
        sa.Column("key", sa.Text, primary_key=True),
        sa.Column("value", sa.Text, nullable=False),
        sa.Index("ix_labels_key_value", "key", "value"),
    )
    op.create_table(
        "files",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("size", sa.BigInteger, nullable=False),
        sa.Column("checksum", sa.Text, nullable=False),
        sa.Column("expires_at", sa.Double, index=True),
    )
    op.create_table(
        "records",
        sa.Column("number", sa.BigInteger, primary_key=True),
        sa.Column("edition", sa.Text, primary_key=True),
        sa.Column("file", sa.Text, nullable=False),
    )
    op.create_table(
        "segments",
        sa.Column("file", sa.Text, primary_key=True),
        sa.Column("edition", sa.Text, nullable=False),
        sa.Column("members", sa.LargeBinary, nullable=False),
        sa.Column("summary", sa.LargeBinary),
    )
    op.create_table(
        "tombstones",
        sa.Column("number", sa.BigInteger, primary_key=True),
        sa.Column("edition", sa.Text, primary_key=True),
        sa.Column("removed_at", sa.Double, nullable=False),
    )
    op.create_table(
        "notes",
        sa.Column("key", sa.Text, primary_key=True),
        sa.Column("value", sa.LargeBinary, nullable=False),
        sa.Column("expires_at", sa.Double, nullable=False, index=True),
    )
    op.create_table(
        "dismissals",
        sa.Column("reference_id", sa.Text, primary_key=True),
        sa.Column("reference_digest", sa.Text, primary_key=True),
        sa.Column("query_digest", sa.Text, primary_key=True),
    )
    op.create_table(
        "policies",
        sa.Column("collection", sa.Text, primary_key=True),
        sa.Column("rules", sa.Text, nullable=False),
    )
    op.create_table(
        "journal",
        sa.Column("number", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("time", sa.Double, nullable=False),
        sa.Column("actor", sa.Text, nullable=False),
        sa.Column("action", sa.Text, nullable=False),
        sa.Column("collection", sa.Text, nullable=False),
        sa.Column("reference", sa.Text, nullable=False),
        sa.Column("detail", sa.Text, nullable=False),
    )
