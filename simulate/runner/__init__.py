"""Blocks of replications: fitting them, saving them, and spreading them over workers."""
