"""Where a piece of work stands, quoted from its turns with no model.

`resume`, the brief's recent work, compaction and episodes all show what `state.follow` finds.
"""
