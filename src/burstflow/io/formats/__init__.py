"""The kinds of file that hold counts. Start reading at `opening.py`."""
