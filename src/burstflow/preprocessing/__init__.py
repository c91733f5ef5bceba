"""From a whole transcriptome to depths and to the genes of a network. Nothing is made dense."""
