"""Why a model answers as it does: contributions, rules, importance, plots and the report."""
