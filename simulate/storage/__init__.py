"""The results folder on disk: its manifest, tables and blocks."""
