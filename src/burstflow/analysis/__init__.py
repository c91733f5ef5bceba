"""Questions put to a model, answered as tables and AnnData."""
