"""An append-only table of rows about photos, which results and indexes are both kept in."""
