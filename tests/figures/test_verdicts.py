import csv
from collections import Counter

import numpy as np
import pytest
from pytest import approx
from samples import ROOT

from diffmodes.figures.series import compute_wilson_interval
from diffmodes.figures.verdicts import (
    Comparison,
    Evidence,
    ReplicationEstimate,
    estimate_from_repeats,
    estimate_from_samples,
    summarize_verdicts,
)


@pytest.mark.parametrize(
    ("paper", "estimate", "expected"),
    [
        ("7.2", ReplicationEstimate(8.2, 0.3, 0.4), "yes"),  # tolerance 1.96 × 0.5 + 0.05 = 1.03
        ("7.2", ReplicationEstimate(8.3, 0.3, 0.4), "no"),
        ("7.2", ReplicationEstimate(6.1, 0.3, 0.4), "no"),
        ("7", ReplicationEstimate(7.4), "yes"),
        ("7.0", ReplicationEstimate(7.4), "no"),
        ("< 10", ReplicationEstimate(10.5, 2.0, 2.0), "no"),
        ("< 10", ReplicationEstimate(0.0), "yes"),
        (">= 95", ReplicationEstimate(96.0, 0.1), "yes"),
        (">= 95", ReplicationEstimate(95.0), "yes"),
        ("> 95", ReplicationEstimate(95.0), "no"),
        ("7.2", ReplicationEstimate(np.nan), "no"),
    ],
)
def test_verdict_of_values_and_bounds(paper, estimate, expected):
    assert Comparison("quantity", paper, estimate).verdict == expected


def test_stand_in_is_not_comparable_even_if_equal():
    assert Comparison("quantity", "98", ReplicationEstimate(98), is_comparable=False).verdict == "not comparable"


def test_rule_accepts_about_95_percent_of_faithful_replications(rng):
    """The simulated paper has one training and 50 tracks; we have 20 trainings and 200 tracks."""
    verdicts = []
    for _ in range(600):
        paper_value = rng.normal(0, 0.15) + rng.normal(size=50).mean()
        scores = rng.normal(0, 0.15, (20, 1)) + rng.normal(size=200)
        verdicts.append(Comparison("quantity", f"{paper_value:.4f}", estimate_from_samples(scores, 50)).verdict)
    assert 0.92 < verdicts.count("yes") / len(verdicts) < 0.98


def test_estimate_from_samples_of_a_worked_example():
    estimate = estimate_from_samples([[0, 2, 4], [2, 4, 6]], paper_sample_count=8)
    assert estimate.value == 3
    assert estimate.standard_error**2 == approx(2 / 2 + 4 / 3)
    assert estimate.repeat_sd**2 == approx(2 + 4 / 8)


def test_sampling_error_is_the_lower_limit_of_the_repeat_sd():
    assert estimate_from_repeats([1, 3, 5], sampling_error=0.5) == ReplicationEstimate(3, approx(2 / 3**0.5), 2)
    assert estimate_from_repeats([3, 3, 3, 3], sampling_error=0.5) == ReplicationEstimate(3, 0.25, 0.5)


def test_wilson_interval_equals_the_published_value():
    assert compute_wilson_interval(8, 10) == approx([80, 49.02, 94.33], abs=0.01)


def test_agreements_are_counted_apart_by_their_evidence():
    comparisons = [
        Comparison("quantity", "1", ReplicationEstimate(value), is_comparable=is_comparable, evidence=evidence)
        for value, is_comparable, evidence in [
            (1, True, Evidence.INDEPENDENT),
            (9, True, Evidence.INDEPENDENT),
            (1, True, Evidence.WEAK),
            (1, False, Evidence.INDEPENDENT),
        ]
    ]
    expected = "1 of 2 independent, 0 of 0 selected, 1 of 1 weak agree; 1 not comparable"
    assert summarize_verdicts(comparisons) == expected


@pytest.mark.parametrize("paper", ["dosset", "wagner"])
def test_the_manual_counts_the_saved_verdicts(paper):
    rows = csv.DictReader((ROOT / "docs" / "replication.csv").read_text("utf-8-sig").splitlines())
    counts = Counter((row["evidence"], row["agrees"]) for row in rows if row["figure"].startswith(paper))
    cells = [f"{counts[kind, 'yes']} of {counts[kind, 'yes'] + counts[kind, 'no']}" for kind in Evidence]
    expected = f"(replication-{paper}.md) | {' | '.join(cells)} | {counts['', 'not comparable']} |"
    assert expected in (ROOT / "docs" / "replication.md").read_text("utf-8")
