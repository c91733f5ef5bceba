"""Refitting without some cells, and judging the model by those cells."""
