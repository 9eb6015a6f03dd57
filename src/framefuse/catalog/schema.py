"""The tables as they are today. `migrations` says how a database gets there."""

import sqlalchemy as sa

FORMAT_VERSION = 1

metadata = sa.MetaData()

state = sa.Table(
    "state",
    metadata,
    # The one row. Every change raises `generation` first, so writers take turns and readers notice.
    sa.Column("generation", sa.BigInteger, nullable=False),
    sa.Column("identity", sa.Text, primary_key=True),
    sa.Column("edition", sa.Text, nullable=False),
    sa.Column("files", sa.Text),
)

editions = sa.Table(
    "editions",
    metadata,
    # One way to describe the references. There is a second only while a rebuild is unfinished.
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("preset", sa.Text, nullable=False),
    sa.Column("vocabulary", sa.LargeBinary, nullable=False),
)

references = sa.Table(
    "videos",
    metadata,
    sa.Column("number", sa.BigInteger, primary_key=True, autoincrement=False),  # The generation that added it.
    sa.Column("id", sa.Text, nullable=False, unique=True),
    sa.Column("digest", sa.Text, nullable=False),
    sa.Column("source", sa.LargeBinary),  # A path need not be valid text.
    sa.Column("seconds", sa.Double, nullable=False),
    sa.Column("collection", sa.Text, nullable=False, index=True),
    sa.Column("enabled", sa.Boolean, nullable=False, index=True),
    sa.Column("can_match", sa.Boolean, nullable=False),
    sa.Column("added_at", sa.Double, nullable=False),
    sa.Column("excluded", sa.Text, nullable=False),  # This and the next are JSON lists.
    sa.Column("uploaders", sa.Text, nullable=False),
)

labels = sa.Table(
    "labels",
    metadata,
    sa.Column("number", sa.BigInteger, primary_key=True),
    sa.Column("key", sa.Text, primary_key=True),
    sa.Column("value", sa.Text, nullable=False),
    sa.Index("ix_labels_key_value", "key", "value"),
)

files = sa.Table(
    "files",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("size", sa.BigInteger, nullable=False),
    sa.Column("checksum", sa.Text, nullable=False),
    # Null while the file is in use. One that is being written, or is obsolete, may go from this time on.
    sa.Column("expires_at", sa.Double, index=True),
)

records = sa.Table(
    "records",
    metadata,
    sa.Column("number", sa.BigInteger, primary_key=True),
    sa.Column("edition", sa.Text, primary_key=True),
    sa.Column("file", sa.Text, nullable=False),
)

segments = sa.Table(
    "segments",
    metadata,
    sa.Column("file", sa.Text, primary_key=True),
    sa.Column("edition", sa.Text, nullable=False),
    sa.Column("members", sa.LargeBinary, nullable=False),  # The references' numbers, as little-endian int64.
    # Only of a settled segment: what the shards that do not own it need to know of it.
    sa.Column("summary", sa.LargeBinary),
)

tombstones = sa.Table(
    "tombstones",
    metadata,
    # A removed reference whose postings a segment still holds.
    sa.Column("number", sa.BigInteger, primary_key=True),
    sa.Column("edition", sa.Text, primary_key=True),
    sa.Column("removed_at", sa.Double, nullable=False),
)

notes = sa.Table(
    "notes",
    metadata,
    # What the gateways of one catalog tell each other: who holds a lease, and how a request was answered.
    sa.Column("key", sa.Text, primary_key=True),
    sa.Column("value", sa.LargeBinary, nullable=False),
    sa.Column("expires_at", sa.Double, nullable=False, index=True),
)

dismissals = sa.Table(
    "dismissals",
    metadata,
    sa.Column("reference_id", sa.Text, primary_key=True),
    sa.Column("reference_digest", sa.Text, primary_key=True),
    sa.Column("query_digest", sa.Text, primary_key=True),
)

policies = sa.Table(
    "policies",
    metadata,
    sa.Column("collection", sa.Text, primary_key=True),
    sa.Column("rules", sa.Text, nullable=False),
)

journal = sa.Table(
    "journal",
    metadata,
    sa.Column("number", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("time", sa.Double, nullable=False),
    sa.Column("actor", sa.Text, nullable=False),
    sa.Column("action", sa.Text, nullable=False),
    sa.Column("collection", sa.Text, nullable=False),
    sa.Column("reference", sa.Text, nullable=False),
    sa.Column("detail", sa.Text, nullable=False),
)
