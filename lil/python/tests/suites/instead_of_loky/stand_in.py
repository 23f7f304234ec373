"""Our back end, as joblib's tests expect to find its default."""

import sng.joblib


class LokyBackend(sng.joblib.Backend):
    # A default back end is sequential until it is asked for more.
    default_n_jobs = 1
