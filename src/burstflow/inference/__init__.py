"""Fitting the model to snapshots, on arrays and frozen records alone."""
