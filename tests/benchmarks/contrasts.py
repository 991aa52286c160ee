"""Coverage, false positives and power of the comparisons between conditions: the table in docs/statistics.md.

    python tests/benchmarks/contrasts.py [EXPERIMENTS]

Cells differ in D, radius, dwell time and size. The labels are given, so this measures the statistics alone.
Each experiment draws its files from a large population of simulated cells, whose values are the truth.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "helpers"))

from labelled_files import simulate_cell

from diffmodes.tables.conditions import Condition, build_table
from diffmodes.tables.contrasts import Quantity, build_contrasts_table, collect_file_values
from diffmodes.tables.mode_statistics import summarize_modes
from diffmodes.tables.table import concatenate_tables, list_rows, make_constant_column
from diffmodes.tables.totals import merge_totals

POPULATION_SIZE = 1000
DESIGNS = ((3, 3), (5, 5), (10, 10), (3, 10))  # files in the condition and in the reference
ESTIMATES = {"shares": "share_of_all", "parameters": "median", "dwell_times": "mean_dwell"}
TREATMENT = {"D": 0.6, "confined_dwell": 60.0}  # three times the D, and twice the dwell time
FILE_COLUMNS = Condition("", "µm", "s").to_columns("file", "tracks")


def simulate_population(rng, **treatment):
    """Return the totals and the tables of each cell."""
    population = []
    for _ in range(POPULATION_SIZE):
        totals = simulate_cell(rng, **treatment).totals
        rows = summarize_modes(totals)
        tables = {name: build_table(name, [FILE_COLUMNS | row for row in rows[name]]) for name in ESTIMATES}
        no_lags = {"lag_times": np.zeros(0), "squared_sums": np.zeros((1, 6, 0)), "pair_counts": np.zeros((1, 6, 0))}
        population.append((replace(totals, **no_lags), tables))
    return population


def stack_files(**conditions):
    """Return each condition's values of each quantity."""
    stacked = {}
    for name in ESTIMATES:
        parts = []
        for condition, cells in conditions.items():
            table = concatenate_tables([tables[name] for _, tables in cells])
            parts.append(table | {"condition": make_constant_column(condition, len(table["mode"]))})
        stacked[name] = concatenate_tables(parts)
    return collect_file_values(stacked, [])


def estimate_condition(cells):
    """Return (value, low, high) of each estimate of a condition, by table, mode and parameter."""
    rows = summarize_modes(merge_totals([totals for totals, _ in cells]))
    return {
        (name, row["mode"], row.get("parameter")): [row[column + suffix] for suffix in ("", "_low", "_high")]
        for name, column in ESTIMATES.items()
        for row in rows[name]
        if row[column] > 0
    }


def compute_true_contrasts(control, treated):
    """Return the difference of means, or the ratio of geometric means, of each quantity."""
    control_values, treated_values = stack_files(control=control, treated=treated).values()
    return {
        quantity: np.exp(np.mean(np.log(treated_values[quantity])) - np.mean(np.log(values)))
        if quantity.is_ratio
        else np.mean(treated_values[quantity]) - np.mean(values)
        for quantity, values in control_values.items()
    }


def format_coverage(hits):
    """Return the range of the quantities' coverages."""
    coverages = [100 * np.mean(values) for values in hits.values()]
    return f"{min(coverages):.1f}–{max(coverages):.1f} %"


def main(experiment_count=2000):
    rng = np.random.default_rng(0)
    control = simulate_population(rng)
    treated = simulate_population(rng, **TREATMENT)
    true_estimates = estimate_condition(control)
    true_contrasts = compute_true_contrasts(control, treated)

    def draw_cells(population, count):
        return [population[index] for index in rng.integers(len(population), size=count)]

    print("| files | a condition's intervals | the contrasts' intervals | any false positive | threefold D found |")
    print("|---|---|---|---|---|")
    for file_count, reference_count in DESIGNS:
        condition_hits, contrast_hits, false_positives, detections = {}, {}, [], []
        for _ in range(int(experiment_count)):
            cells = draw_cells(control, file_count)
            reference = draw_cells(control, reference_count)
            for key, (_, low, high) in estimate_condition(cells).items():
                condition_hits.setdefault(key, []).append(low <= true_estimates[key][0] <= high)
            null_table = build_contrasts_table(stack_files(control=reference, repeat=cells))
            false_positives.append(np.any(null_table["p_value"] < 0.05))
            table = build_contrasts_table(stack_files(control=reference, treated=draw_cells(treated, file_count)))
            for row in list_rows(table):
                quantity = Quantity(row["quantity"], row["mode"])
                is_covered = row["estimate_low"] <= true_contrasts[quantity] <= row["estimate_high"]
                contrast_hits.setdefault(quantity, []).append(is_covered)
                if quantity == Quantity("D", "normal"):
                    detections.append(row["p_value"] < 0.05)
        print(
            f"| {file_count} against {reference_count} | {format_coverage(condition_hits)} "
            f"| {format_coverage(contrast_hits)} | {100 * np.mean(false_positives):.1f} % "
            f"| {100 * np.mean(detections):.0f} % |",
            flush=True,
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
