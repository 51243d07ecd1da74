"""What a model's likelihood looks like without data: π_t ∝ prior(w)·exp(−t·K(w)), and how its mass falls with t."""
