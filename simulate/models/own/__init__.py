"""The user's own models: loading them, and finding their mistakes."""
