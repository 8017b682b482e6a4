"""Forecasts, scores and finished work, in SQLite or PostgreSQL. It holds no patient."""

from discharge.store.database import Store, open_store

__all__ = ["Store", "open_store"]
