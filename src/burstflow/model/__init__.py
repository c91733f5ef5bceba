"""The bursting model and its simulators, on arrays and frozen records alone.

Two conventions hold here and in `inference`:

- Arrays have genes before cells, so that vector instructions stay full with only a few genes.
- Time is in hours. mRNA and protein are scaled so that a fully active gene averages 1.
"""
