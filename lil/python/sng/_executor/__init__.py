"""`sng.Executor`. `docs/architecture.md` says how its parts fit together."""
