"""The only place where theory meets a measured number."""
