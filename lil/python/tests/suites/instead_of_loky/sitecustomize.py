"""On `PYTHONPATH`, this makes our back end joblib's default in the tests' scripts and workers."""
# mypy: disable-error-code="import-untyped"

import joblib
import stand_in

joblib.register_parallel_backend("loky", stand_in.LokyBackend)
