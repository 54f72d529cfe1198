"""The agents that run our hooks: what each says, what it hears, and where its settings are."""
