"""Learning lessons without a model, by choosing passages that stand alone and quoting them."""
