"""``anyshot review``: a local page for labelling photos and fitting on them."""
