"""The one way from results to metrics, which commands, workers and bundles all take."""
