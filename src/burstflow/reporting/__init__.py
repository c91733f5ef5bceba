"""The report: one HTML file that opens offline. Start reading at `writing.py`."""
