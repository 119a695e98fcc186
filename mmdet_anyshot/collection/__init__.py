"""A user's photos and labels, and the files that hold them."""
