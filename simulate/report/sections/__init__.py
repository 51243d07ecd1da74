"""The sections of the page: each is a function from a run to a `Section`."""
