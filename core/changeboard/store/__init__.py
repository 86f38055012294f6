"""The workspace's SQLite file: schema, migrations and queries."""
