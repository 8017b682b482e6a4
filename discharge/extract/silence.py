"""Counts too low to be chance at a site's own rate: missing days, late discharges, a draining census."""

from dataclasses import dataclass
from itertools import takewhile

import numpy as np
from numpy.typing import NDArray

from discharge.extract.timeline import Flags, Integers, Timeline

# Every day of a history is tested, so silence needs stronger evidence than the last days do.
_IMPROBABLE_GAP = 1e-6
_IMPROBABLE_END = 1e-4
_FAR_BELOW = 0.5
_REFERENCE_DAYS = 56
# The variance of a site's level from one season to the next, as a share of its square.
_DRIFT = 0.02
_LATE_DAYS = 14
IDLE_DAYS = 28


@dataclass(frozen=True)
class Usual:
    """A daily count's mean on each weekday (by day modulo 7), and its spread beyond Poisson."""

    means: NDArray[np.float64]
    dispersion: float
    drift: float

    @classmethod
    def of(cls, counts: Integers, days: Integers) -> "Usual | None":
        seen = np.bincount(days % 7, minlength=7)
        if seen.min() < 2 or not counts[days].any():
            return None
        means = np.bincount(days % 7, counts[days]) / seen
        fitted = means[days % 7]
        excess = ((counts[days] - fitted) ** 2).sum() * len(days) / (len(days) - 7) - fitted.sum()
        return cls(means, max(0, excess / (fitted**2).sum()), _DRIFT + 1 / fitted.sum())

    def expected(self, line: Timeline, days: Integers) -> NDArray[np.float64]:
        """The least that these days would usually bring. A holiday may halve the quietest weekday."""
        expected = np.where(line.quiet[days], self.means.min() / 2, self.means[days % 7])
        if not line.settings.country:  # any one of them may then be a holiday
            expected[expected.argmax()] = min(expected.max(), self.means.min())
        return expected

    def chance(self, count: int, expected: NDArray[np.float64]) -> float:
        """The negative binomial chance of no more than `count` over days with these means."""
        mean = expected.sum()
        if count >= mean:
            return 1.0
        # Each weekday's mean rests on about eight days, so is uncertain itself.
        daily = (self.dispersion * (expected**2).sum() + mean / 8) / mean**2
        size = 1 / (self.drift + daily)
        steps = np.log((size + np.arange(count)) / np.arange(1, count + 1) * mean / (size + mean))
        return float(np.exp(size * np.log(size / (size + mean)) + np.cumsum([0, *steps])).sum())


def _usual_before(line: Timeline, counts: Integers, day: int, doubtful: Flags) -> Usual | None:
    ordinary = np.flatnonzero(~(line.excluded | line.quiet | doubtful))
    return Usual.of(counts, ordinary[ordinary < day][-_REFERENCE_DAYS:])


def _usual_after(line: Timeline, counts: Integers, day: int, doubtful: Flags) -> Usual | None:
    ordinary = np.flatnonzero(~(line.excluded | line.quiet | doubtful))
    return Usual.of(counts, ordinary[ordinary > day][:_REFERENCE_DAYS])


def runs(flags: Flags) -> Integers:
    """The first and one past the last position of each unbroken run, a row for each."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)


def _silences(line: Timeline, counts: Integers) -> Flags:
    """Runs of empty days that are improbable at the rate both before and after them."""
    positions = np.arange(len(counts))
    rates = np.bincount(positions % 7, counts) / np.bincount(positions % 7)
    due = np.cumsum([0, *rates[positions % 7]])
    empty = runs((counts == 0) & ~line.excluded)
    suspects = empty[due[empty[:, 1]] - due[empty[:, 0]] > 10]
    doubtful, silent = np.zeros((2, len(counts)), dtype=bool)
    for first, stop in suspects:
        doubtful[first:stop] = True
    for first, stop in suspects:
        days = positions[first:stop]
        sides = (side(line, counts, first, doubtful) for side in (_usual_before, _usual_after))
        chances = [usual.chance(0, usual.expected(line, days)) for usual in sides if usual]
        silent[days] = max(chances, default=1) < _IMPROBABLE_GAP
    return silent


def missing_days(line: Timeline, draining: bool) -> Flags:
    """Days with no admission or no discharge against the odds, and days left short by those."""
    unadmitted = _silences(line, line.admissions)
    if draining:
        unadmitted[-line.drain_days :] = False
    blank = _silences(line, line.admissions + line.discharges)
    missing = unadmitted | blank | _silences(line, line.discharges)
    # Patients whose admissions are lost are lost from the next days' discharges too.
    for first, stop in runs(unadmitted | blank):
        nights = np.bincount((line.discharged - line.admitted)[line.closed]) / line.closed.sum()
        lost = np.convolve(np.ones(stop - first), nights)[stop - first :][: len(missing) - stop]
        days = stop + np.flatnonzero(np.minimum.accumulate(lost) > 0.3)
        usual = _usual_before(line, line.discharges, first, missing)
        if usual and line.discharges[days].sum() < 0.8 * usual.means[days % 7].sum():
            missing[days] = True
    return missing


def shortfall(line: Timeline, counts: Integers, last_days: int) -> tuple[float, float]:
    """The last days' count as a share of the usual, and the chance of one so low."""
    first = len(counts) - last_days
    usual = _usual_before(line, counts, first, np.zeros(len(counts), bool)) if first > 0 else None
    days = np.arange(first, len(counts))
    if usual is None or line.excluded[days].any():
        return 1.0, 1.0
    expected, count = usual.expected(line, days), counts[days].sum()
    return count / max(expected.sum(), 1e-9), usual.chance(count, expected)


def ends_short(line: Timeline, counts: Integers, last_days: int = 1) -> bool:
    share, chance = shortfall(line, counts, last_days)
    return share < _FAR_BELOW and chance < _IMPROBABLE_END


def late_days(line: Timeline) -> int:
    """How many of the last days lack most of their discharges, while admissions go on."""
    counts = line.discharges
    if len(counts) < 3 * _LATE_DAYS:
        return 0
    usual = _usual_before(line, counts, len(counts) - _LATE_DAYS, np.zeros(len(counts), bool))
    days = np.arange(len(counts) - 1, len(counts) - 1 - _LATE_DAYS, -1)
    if usual is None or line.excluded[-1]:
        return 0
    expected = usual.expected(line, days)
    # A hospital that admits fewer patients discharges fewer.
    expected *= min(1, line.admissions[days].sum() / usual.means[days % 7].sum())
    # The late days are those that are nearer to nothing than to their usual count, taken together.
    length = int(np.cumsum(0.7 * expected - counts[days]).argmax()) + 1
    count, expected = counts[days[:length]].sum(), expected[:length]
    late = count < _FAR_BELOW * expected.sum() and usual.chance(count, expected) < _IMPROBABLE_END
    return length if late else 0


def probable_pause(line: Timeline, since: int) -> int:
    """For how many days from `since`, after the last admission, the quiet can be put down to chance."""
    first, lengths = since - line.start, []
    for counts in (line.admissions, line.admissions + line.discharges):
        usual = _usual_before(line, counts, first, np.zeros(len(counts), bool)) if first > 0 else None
        if usual is None:
            return 0
        spans = (np.arange(first, stop) for stop in range(first + 1, len(counts)))
        chances = (usual.chance(counts[days].sum(), usual.expected(line, days)) for days in spans)
        lengths.append(sum(1 for _ in takewhile(lambda chance: chance >= _IMPROBABLE_END, chances)))
    return min(lengths)


def is_draining(line: Timeline) -> bool:
    """Whether the hospital is empty, as never before, by the time that its admissions stop."""
    admitting = np.flatnonzero(line.admissions)
    if not len(admitting):
        return False
    last = admitting[-1]
    # Where no stay ends on its first day, the last patients to be admitted leave a day later.
    left = line.census[min(last + 1, len(line.census) - 1)]
    earlier = line.census[: max(last - 6, 0)][-26 * 7 :]
    if len(earlier) < 21 or left > 0.35 * np.median(earlier):
        return False
    usual = Usual.of(earlier, np.arange(len(earlier)))
    if usual is None or (line.quiet[last] and left > 0):
        return False
    lowest = usual.means.min(keepdims=True)
    return bool(left < earlier.min() and usual.chance(left, lowest) < 100 * _IMPROBABLE_END)
