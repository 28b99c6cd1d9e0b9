"""Seeded random homes from the whole configuration grammar, with properties and timelines."""
