"""Student's t for an estimate with a standard error. Importing `scipy.stats` would slow start-up."""

from typing import Any

from scipy.special import stdtr, stdtrit


def reach(standard_error: Any, freedom: float) -> Any:
    """Half the width of the 95% interval, for a number, an array or a Series."""
    return stdtrit(freedom, 0.975) * standard_error


def p_value(t: Any, freedom: float) -> Any:
    """Two-sided."""
    return 2 * stdtr(freedom, -abs(t))
