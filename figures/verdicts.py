"""The rule that decides whether one of our results agrees with a value that a paper states.

A paper's value comes from one training and one finite sample, so it is as uncertain as one repeat of its
experiment. A stated value agrees if

    |ours - paper| <= 1.96 √(standard error of ours² + SD of one repeat²) + half the paper's last digit.

A stated bound agrees if our value satisfies it, with no tolerance.
"""

import operator
import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from numpy.typing import ArrayLike

from diffmodes.features.fitting.intervals import Z_95

BOUND_OPERATORS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
STATEMENT_PATTERN = re.compile(r"(?P<relation>[<>]=?)? *(?P<number>-?\d+(\.(?P<decimals>\d+))?)")


class Verdict(StrEnum):
    """The values of the column `agrees` in replication.csv."""

    AGREES = "yes"
    DISAGREES = "no"
    NOT_COMPARABLE = "not comparable"


class Evidence(StrEnum):
    """What an agreement shows: the values of the column `evidence`."""

    INDEPENDENT = "independent"  # it could have failed, and no reading was selected on it
    SELECTED = "selected"  # the declared reading was selected because it fits this value
    WEAK = "weak"  # it can hardly fail: an identity, a calibrated rate, or a tolerance as large as the effect


@dataclass(frozen=True)
class ReplicationEstimate:
    """Our result for one quantity. All three fields are in that quantity's unit.

    Attributes
    ----------
    value : the mean over trainings and samples.
    standard_error : of `value`.
    repeat_sd : the standard deviation of one repeat of the paper's experiment: one training, and the paper's
        sample size.
    """

    value: float
    standard_error: float = 0.0
    repeat_sd: float = 0.0


def estimate_from_samples(scores: ArrayLike, paper_sample_count: int) -> ReplicationEstimate:
    """Estimate a mean over test tracks, which each of several independently trained models has scored.

    `scores` has the shape (trainings, samples), or (samples,) without a model. `paper_sample_count` is the number of
    samples that the paper averaged.
    """
    scores = np.atleast_2d(np.asarray(scores, dtype=float))
    training_count, sample_count = scores.shape
    training_variance = _compute_variance(scores.mean(axis=1))
    our_sampling_variance = _compute_variance(scores.mean(axis=0)) / sample_count
    paper_sampling_variance = np.mean([_compute_variance(row) for row in scores]) / paper_sample_count
    return ReplicationEstimate(
        value=float(scores.mean()),
        standard_error=float(np.sqrt(training_variance / training_count + our_sampling_variance)),
        repeat_sd=float(np.sqrt(training_variance + paper_sampling_variance)),
    )


def estimate_from_repeats(values: ArrayLike, sampling_error: float = 0.0) -> ReplicationEstimate:
    """Estimate a quantity from whole repeats of the paper's experiment, each with its own training and samples.

    `sampling_error` is the known standard error of one repeat. The scatter of a few repeats can fall below it by
    chance, so it is the lower limit of `repeat_sd`.
    """
    values = np.asarray(values, dtype=float)
    repeat_sd = float(max(np.sqrt(_compute_variance(values)), sampling_error))
    return ReplicationEstimate(float(values.mean()), repeat_sd / len(values) ** 0.5, repeat_sd)


def _compute_variance(values: np.ndarray) -> float:
    """Return the unbiased sample variance, or 0 for a single value."""
    return float(values.var(ddof=1)) if len(values) > 1 else 0.0


@dataclass(frozen=True)
class Comparison:
    """One value that a paper states, beside ours.

    Attributes
    ----------
    quantity : what is compared, with its unit.
    paper : the value as printed, such as "7.2", or a bound such as "< 10" or ">= 95".
    estimate : ours.
    reading : empty for the paper's declared reading; otherwise the name of another reading, whose rows go to the
        second table.
    is_comparable : False if ours comes from other data than the paper's, such as a simulated stand-in.
    evidence : what an agreement shows.
    """

    quantity: str
    paper: str
    estimate: ReplicationEstimate
    reading: str = ""
    is_comparable: bool = True
    evidence: Evidence = Evidence.INDEPENDENT

    def _parse_statement(self) -> re.Match[str]:
        """Split `paper` into its relation, number and decimals."""
        statement = STATEMENT_PATTERN.fullmatch(self.paper)
        if statement is None:
            raise ValueError(f"`paper` must be a number or a bound such as '< 10', but got '{self.paper}'")
        return statement

    @property
    def tolerance(self) -> float:
        """The largest difference from the paper's value that agrees; NaN where none applies."""
        statement = self._parse_statement()
        if statement["relation"] or not self.is_comparable:
            return np.nan
        rounding_error = 0.5 / 10 ** len(statement["decimals"] or "")
        difference_sd = np.hypot(self.estimate.standard_error, self.estimate.repeat_sd)
        return float(Z_95 * difference_sd + rounding_error)

    @property
    def verdict(self) -> Verdict:
        """The outcome under the rule in this module's docstring."""
        if not self.is_comparable:
            return Verdict.NOT_COMPARABLE
        statement = self._parse_statement()
        stated_value = float(statement["number"])
        if statement["relation"]:
            agrees = BOUND_OPERATORS[statement["relation"]](self.estimate.value, stated_value)
        else:
            agrees = abs(self.estimate.value - stated_value) <= self.tolerance
        return Verdict.AGREES if agrees else Verdict.DISAGREES


def build_verdict_table(rows: Sequence[tuple[str, Comparison]], has_reading_column: bool) -> dict[str, np.ndarray]:
    """Return the columns of replication.csv or replication-readings.csv, from (figure name, comparison) pairs."""
    comparisons = [comparison for _, comparison in rows]
    values = np.array([comparison.estimate.value for comparison in comparisons])
    margins = Z_95 * np.array([comparison.estimate.standard_error for comparison in comparisons])
    table = {
        "figure": np.array([figure_name for figure_name, _ in rows]),
        "quantity": np.array([comparison.quantity for comparison in comparisons]),
        "paper": np.array([comparison.paper for comparison in comparisons]),
        "ours": values,
        "ours_low": values - margins,
        "ours_high": values + margins,
        "agrees": np.array([comparison.verdict.value for comparison in comparisons]),
        "tolerance": np.array([comparison.tolerance for comparison in comparisons]),
        "evidence": np.array([comparison.evidence if comparison.is_comparable else "" for comparison in comparisons]),
    }
    if has_reading_column:
        table["reading"] = np.array([comparison.reading for comparison in comparisons])
    return table


def summarize_verdicts(comparisons: Sequence[Comparison]) -> str:
    """Count the agreements among `comparisons`, separately for each kind of evidence."""
    comparable = [comparison for comparison in comparisons if comparison.is_comparable]
    counts = []
    for evidence in Evidence:
        verdicts = [comparison.verdict for comparison in comparable if comparison.evidence == evidence]
        counts.append(f"{verdicts.count(Verdict.AGREES)} of {len(verdicts)} {evidence}")
    return f"{', '.join(counts)} agree; {len(comparisons) - len(comparable)} not comparable"
