"""Every release opens what is in `formats`, which earlier releases made. It is never made anew."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from footage import near, spans

from framefuse import Catalog, CatalogError
from framefuse.catalog import schema

FORMATS = Path(__file__).parent / "formats"


@pytest.mark.parametrize("version", range(1, schema.FORMAT_VERSION + 1))
def test_a_stored_catalog_opens_answers_and_takes_more(version, shorts, tmp_path):
    with Catalog(shutil.copytree(FORMATS / str(version), tmp_path / "catalog")) as catalog:
        listed = [(each.id, each.collection, each.labels, each.enabled) for each in catalog.references()]
        assert listed == [("first", "drawn", {"year": "2027"}, True), ("second", "default", {}, False)]
        assert catalog.check() == []
        catalog.add(shorts[0], "new")
        assert spans(catalog.detect(FORMATS / "query.mp4")) == [near("first", 0, 2, 1, 3)]
        assert [copy.reference for copy in catalog.detect(FORMATS / "query-1.fingerprint")] == ["first"]
        assert spans(catalog.detect(shorts[0])) == [near("new", 0, 2, 0, 2)]


def test_a_newer_format_is_refused(tmp_path):
    shutil.copytree(FORMATS / "1", tmp_path / "catalog")
    with closing(sqlite3.connect(tmp_path / "catalog/catalog.sqlite")) as connection, connection:
        connection.execute("UPDATE alembic_version SET version_num = '99'")
    with pytest.raises(CatalogError, match=r"has format 99.*upgrade framefuse"):
        Catalog(tmp_path / "catalog").page()


def test_the_migrations_make_todays_tables(any_place):
    with Catalog(any_place) as catalog:
        catalog.create()
        with catalog.store.database.reading() as connection:
            assert compare_metadata(MigrationContext.configure(connection), schema.metadata) == []
