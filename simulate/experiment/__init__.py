"""From a file, flags or keywords to validated cells."""
