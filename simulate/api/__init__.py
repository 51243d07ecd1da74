"""What `import simulate` offers: `run`, `replay` and `load`."""
