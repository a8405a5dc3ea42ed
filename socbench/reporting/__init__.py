"""Tables and figures, made from results. Nothing here fits a model."""
