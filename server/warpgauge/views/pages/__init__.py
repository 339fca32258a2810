"""The pages that `tune`, `sass`, `verify` and `bench` show."""
