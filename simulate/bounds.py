"""The smallest and largest inputs that are accepted."""

MAX_DIM = 1_000
MAX_DISTANCE = 10_000
MAX_N = 10**7
MAX_ENTRIES = 10**8
MAX_CELLS = 100_000
MAX_REPLICATIONS = 10**9
MAX_BETA = 1_000
MIN_DRAWS = 20
MAX_DRAWS = 100_000
MAX_PARAMETERS = 30  # of a model whose learning coefficient is wanted
