"""What `installation.prepare` applies to an empty database, in place of most migrations."""
