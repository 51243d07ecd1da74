"""What one pilot finds for a cell: its particles, and a few weighted points that stand for any dataset."""
