"""Files and AnnData in, one checked time course out; and results written safely."""
