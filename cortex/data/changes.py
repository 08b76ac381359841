"""The kinds of change, in the order that tables show them."""

CHANGE_TYPES = ("color", "material", "add", "drop", "move")
NO_CHANGE = "no_change"
SOME_CHANGE = "change"  # of a kind that is not known
PAIR_TYPES = (*CHANGE_TYPES, NO_CHANGE)
