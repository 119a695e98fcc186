"""Readers of users' own photos, tags and boxes."""
