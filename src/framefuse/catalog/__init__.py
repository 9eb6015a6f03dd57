"""Where references are kept: records in SQL, bulk data in files that never change."""
