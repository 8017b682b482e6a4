"""The files and the terminal summary that people read."""

from discharge.report.output import write
from discharge.report.summary import show

__all__ = ["show", "write"]
