"""The learning coefficient without data: annealing on K, and the interval from its slope."""
