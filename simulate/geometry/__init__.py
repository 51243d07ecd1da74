"""What a model's likelihood looks like, apart from any one fit."""
