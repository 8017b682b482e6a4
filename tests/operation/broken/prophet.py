"""Stands in for a library that takes its process down."""

import os

os._exit(1)
