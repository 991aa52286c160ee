"""The comparison tables: rows for each file and each condition, and the contrasts between conditions."""

from collections import defaultdict
from collections.abc import Sequence

from diffmodes.tables.conditions import build_table, group_by_condition
from diffmodes.tables.contrasts import build_contrasts_table, collect_file_values
from diffmodes.tables.file_result import FileResult
from diffmodes.tables.mode_statistics import summarize_modes
from diffmodes.tables.state_statistics import summarize_states
from diffmodes.tables.table import Row, Table
from diffmodes.tables.totals import merge_totals


def build_comparison_tables(files: Sequence[FileResult], reference: str | None = None) -> dict[str, Table]:
    """Summarise each file and each condition, and compare the conditions.

    Parameters
    ----------
    files : the analysed files. Those in different units are never pooled.
    reference : the condition that the others are compared with; by default, the first.

    Returns
    -------
    dict of Table, by the names in schema.COMPARISON_TABLES.
    """
    rows: dict[str, list[Row]] = defaultdict(list)

    def add_rows(summary: dict[str, list[Row]], shared_columns: Row) -> None:
        for table_name, own_rows in summary.items():
            rows[table_name] += [shared_columns | row for row in own_rows]

    for condition, members in group_by_condition(files).items():
        summaries = [_summarize_files([file]) for file in members]
        for file, summary in zip(members, summaries):
            add_rows(summary, condition.to_columns("file", "tracks", file.record.file))
        if len(members) == 1:
            add_rows(summaries[0], condition.to_columns("condition", "tracks"))
        else:
            add_rows(_summarize_files(members), condition.to_columns("condition", "files"))
    tables = {table_name: build_table(table_name, table_rows) for table_name, table_rows in rows.items()}
    return tables | {"contrasts": build_contrasts_table(collect_file_values(tables, files), reference)}


def _summarize_files(files: Sequence[FileResult]) -> dict[str, list[Row]]:
    """Return the rows for one file, whose replicates are its tracks, or for several, which are the replicates."""
    file_totals = [file.totals for file in files if file.totals]
    totals = file_totals[0] if len(files) == 1 else merge_totals(file_totals)
    fitted_states = [file.states for file in files if file.states]
    return summarize_modes(totals) | (summarize_states(fitted_states) if fitted_states else {})
