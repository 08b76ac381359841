"""What our own systems are called. Each entry has the fields of a `SystemName`."""

SPOTTER = "spotter"
NAMES = {
    "matcher": {"title": "Matcher", "role": "our own model", "at_opening": True},
    SPOTTER: {"title": "Spotter", "role": "ours, for photos"},
}
