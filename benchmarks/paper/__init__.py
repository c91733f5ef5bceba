"""The CardamomOT paper's figures, rebuilt. Each part writes its tables and pictures."""
