"""Every output column, declared once: its name, description, unit dimensions and type.

Unit conversion, the units in the summary and the report, `load_result` and the column tables of
docs/outputs.md all read this schema. To add a column, declare it here and compute it in its builder.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from diffmodes.features.wagner import FEATURE_NAMES
from diffmodes.sim.modes import LABEL_NAMES, MODES, Mode
from diffmodes.tables.table import Table

INTERVAL_SUFFIXES = ("", "_low", "_high")
PARAMETERS = tuple(dict.fromkeys(name for mode in Mode for name in mode.parameters))


@dataclass(frozen=True)
class Dimensions:
    """The physical dimensions of a column: length^length · time^time.

    Attributes
    ----------
    length, time : the powers.
    time_exponent_column : the column whose value multiplies the power of time, as alpha does for K.
    """

    length: int = 0
    time: int = 0
    time_exponent_column: str | None = None

    def format_unit(self, length_unit: str, time_unit: str) -> str:
        """Return the unit as text, such as "µm²/s"; "" if dimensionless."""
        if self.time_exponent_column:
            time_unit += "^α"
        numerator = denominator = ""
        for unit, power in ((length_unit, self.length), (time_unit, self.time)):
            text = f"{unit}²" if abs(power) == 2 else unit
            if power > 0:
                numerator += text
            elif power < 0:
                denominator += text
        return f"{numerator or 1}/{denominator}" if denominator else numerator


DIMENSIONLESS = Dimensions()
LENGTH = Dimensions(length=1)
AREA = Dimensions(length=2)
TIME = Dimensions(time=1)
RATE = Dimensions(time=-1)
SPEED = Dimensions(length=1, time=-1)
DIFFUSIVITY = Dimensions(length=2, time=-1)


@dataclass(frozen=True)
class Column:
    """One output column, or a family of columns that differ only in a suffix.

    Attributes
    ----------
    name : the column's name. `{}` stands for each of `variants`.
    description : one or two sentences of plain text.
    dimensions : the physical dimensions, in the file's length and time units.
    dtype : float, int, bool, str, or object for an id that is kept as the input has it.
    has_interval : whether the columns `<name>_low` and `<name>_high` hold its 95 % interval.
    variants : the suffixes of a family.
    """

    name: str
    description: str
    dimensions: Dimensions = DIMENSIONLESS
    dtype: type = float
    has_interval: bool = False
    variants: tuple[str, ...] = ("",)

    def list_names(self) -> list[str]:
        """Return the name of each column that this entry declares."""
        suffixes = INTERVAL_SUFFIXES if self.has_interval else ("",)
        return [self.name.format(variant) + suffix for variant in self.variants for suffix in suffixes]


def _declare_estimate(name: str, description: str, dimensions: Dimensions = DIMENSIONLESS) -> Column:
    """Return a column with a 95 % interval."""
    return Column(name, description, dimensions, has_interval=True)


AXES = ("x", "y", "z")
KEY_COLUMNS = (
    Column("condition", "The file's directory, or `all` for loose files from one directory.", dtype=str),
    Column("file", "The file's name. Empty in rows that summarise a condition.", dtype=str),
    Column("track", "The id as the input has it. Tracks without ids are numbered from 0.", dtype=object),
    Column(
        "branch",
        "0, unless the track splits or merges: then its unbranched pieces are numbered by their first frame.",
        dtype=object,
    ),
)
UNIT_COLUMNS = (
    Column("length_unit", "`µm` or `pixel`: the unit of every length in the row.", dtype=str),
    Column("time_unit", "`s` or `frame`: the unit of every time in the row.", dtype=str),
)
LEVEL = Column("level", "`file` or `condition`: what the row summarises.", dtype=str)
RESAMPLED = Column(
    "resampled",
    "The replicates behind the intervals: `files` for a condition that has several, otherwise `tracks`.",
    dtype=str,
)
MODE = Column("mode", "One of " + ", ".join(f"`{name}`" for name in LABEL_NAMES) + ".", dtype=str)
STATE = Column("state", "The diffusive state, counted from 0 for the slowest. Empty where there is none.", dtype=int)
EXTENT = (
    Column("start_frame", "The first frame.", dtype=int),
    Column("end_frame", "The last frame.", dtype=int),
    Column("n_positions", "The number of positions.", dtype=int),
)
LAG_TIME = Column("lag_time", "The time between the two positions of a pair.", TIME)
PAIR_COUNT = Column("n_pairs", "The number of pairs of positions.", dtype=int)

POSITIONS = (
    Column("frame", "The input's frame number.", dtype=int),
    Column("t", "The frame number times the frame interval, plus any pauses that the input's times show.", TIME),
    Column("{}", "The coordinates as measured. `z` is there for 3D tracks.", LENGTH, variants=AXES),
    Column("spot_id", "The tracker's id of the spot, if it has one.", dtype=object),
    Column("segment", "Counts from 0 within the track. Empty for a position that could not be used.", dtype=int),
    MODE,
    STATE,
    Column(
        "impossible_step",
        "The step to this position is far longer than the file's motion explains, as after a linking error. No fit "
        "uses that step. An outlier, whose next step leads straight back, is `undetermined`: it has the number of the "
        "segment around it, but is not among that segment's `n_positions`.",
        dtype=bool,
    ),
    Column(
        "p_{}",
        "`deep`: the mean of the network's and the states' probability; with `--states off`, the network's. "
        "`dosset`: the mean output. `wagner`: the share of the weighted votes. `mode` is not "
        "always the highest: `deep` removes flicker, and `dosset` applies thresholds.",
        variants=MODES,
    ),
    Column("drift_{}", "The drift that was subtracted before the analysis, if any was.", LENGTH, variants=AXES),
)

SEGMENTS = (
    Column("segment", "Counts from 0 within the track.", dtype=int),
    MODE,
    STATE,
    *EXTENT,
    Column("duration", "The time from the first position to the last.", TIME),
    Column(
        "at_track_end",
        "It touches an end of the track, a long gap or a linking error, so it may have lasted longer.",
        dtype=bool,
    ),
    Column("confidence", "The mean probability of its mode; for `wagner`, the mean weight of its positions' votes."),
    _declare_estimate(
        "D", "The diffusion coefficient: for normal, directed, confined and undetermined (taken as free).", DIFFUSIVITY
    ),
    _declare_estimate("speed", "For directed: the speed along the path.", SPEED),
    _declare_estimate("radius", "For confined: the radius of the disc or ball that confines as tightly.", LENGTH),
    _declare_estimate("alpha", "For anomalous: the exponent in MSD = 2 · dimensions · K · t^α."),
    _declare_estimate("K_alpha", "For anomalous: K in that law.", Dimensions(2, -1, "alpha")),
    _declare_estimate("noise", "The localisation error per axis, if it can be distinguished from blur.", LENGTH),
    Column("msd_offset", "What noise adds to the segment's fitted MSD, per axis.", AREA),
    Column("empty_reason", "Why an estimate that applies to its mode is empty.", dtype=str),
    Column("K_mean", "The posterior mean of K under the states, for any mode.", Dimensions(2, -1, "alpha_mean")),
    Column("alpha_mean", "The posterior mean of alpha under the states, for any mode."),
    Column(
        "msd_D",
        "D of the mode's own model. For normal motion, a line through the origin and the first four lags.",
        DIFFUSIVITY,
    ),
    Column("msd_D_1_4", "A quarter of the slope over the first four lags, with a free intercept.", DIFFUSIVITY),
    Column("msd_speed", "From Wagner Eq 4.", SPEED),
    Column("msd_radius", "From Wagner Eq 5 with A1 = A2 = 1.", LENGTH),
    Column(
        "msd_L",
        "Dosset's L = √3 · `msd_radius`, the side of a square. The diameter of a disc is 2 · `msd_radius` = 1.15 L.",
        LENGTH,
    ),
    Column("msd_shaped_radius", "From Wagner Eq 5 in full, with D fixed at `msd_D_1_4`.", LENGTH),
    Column("msd_A{}", "The shape constants of that fit.", variants=("1", "2")),
    Column("msd_alpha", "The exponent of Wagner Eq 3."),
    Column("msd_K_alpha", "The coefficient of Wagner Eq 3.", Dimensions(2, -1, "msd_alpha")),
    Column("msd_r_squared", "The goodness of fit of the mode's model."),
    Column("msd_alpha_r_squared", "The goodness of fit of the power law."),
    Column(
        "feature_{}", "Wagner's nine features, for segments of 6 positions or more that move.", variants=FEATURE_NAMES
    ),
    Column("centre_{}", "The centre of gravity.", LENGTH, variants=AXES),
    Column("mean_speed", "Path length over duration. It includes diffusion and noise, unlike `speed`.", SPEED),
)

TRACKS = (
    *EXTENT,
    Column("n_segments", "The number of segments.", dtype=int),
    Column("kind", "The track's one mode, or `mixed` if it has several.", dtype=str),
    Column(
        "D_1_4",
        "Dosset's apparent D of the whole track: a quarter of the slope of the MSD in x and y over lags 1 to 4.",
        DIFFUSIVITY,
    ),
    Column("share_{}", "The mode's share of all the track's positions.", variants=LABEL_NAMES),
    Column("n_segments_{}", "The number of segments in that mode.", dtype=int, variants=MODES),
)

TRACK_MSD = (
    LAG_TIME,
    PAIR_COUNT,
    Column("msd", "The mean squared displacement over all axes, with noise and blur left in.", AREA),
)

SHARES = (
    MODE,
    Column("n_positions", "The number of positions in the mode.", dtype=int),
    Column("n_classified", "The number of positions that are not undetermined.", dtype=int),
    Column("n_all", "The number of all positions.", dtype=int),
    _declare_estimate("share", "Of the classified positions. It is biased where many are undetermined."),
    _declare_estimate("share_of_all", "Of all positions. The summary gives it if there are no states."),
    Column("mean_confidence", "The mean `confidence` over the mode's positions."),
)

DWELL_TIMES = (
    MODE,
    Column("n_segments", "The number of runs of the mode. A change of state does not end a run.", dtype=int),
    Column("n_cut_off", "The number of runs that are cut off: see `at_track_end`.", dtype=int),
    _declare_estimate(
        "median_complete",
        "The median duration of the other runs. It is too short, because long runs are cut off most often.",
        TIME,
    ),
    _declare_estimate(
        "mean_dwell", "All the time in the mode over `n_exits`, which is unbiased if dwell times are exponential.", TIME
    ),
    Column("n_exits", "The number of runs that were followed by another mode.", dtype=int),
    Column("longest_duration", "The duration of the longest run.", TIME),
)

TRANSITIONS = (
    Column("from_mode", "The mode that ended.", dtype=str),
    Column("to_mode", "The mode that followed.", dtype=str),
    Column("count", "The number of such transitions.", dtype=int),
    _declare_estimate("rate", "The count over the time spent in `from_mode`.", RATE),
)

SURVIVAL = (
    MODE,
    Column("time", "The time since the run of the mode was first observed.", TIME),
    Column("n_at_risk", "The number of runs that were observed for at least this long.", dtype=int),
    _declare_estimate("survival", "The Kaplan–Meier estimate of the share of runs that last longer."),
)

PERCENTILES = (5, 25, 75, 95)
PARAMETER_MEDIANS = (
    MODE,
    Column("parameter", "The column of segments.csv that the row summarises, in its unit.", dtype=str),
    Column("n_segments", "The number of the mode's segments that have a value.", dtype=int),
    _declare_estimate("median", "The median over those segments."),
    Column("percentile_{}", "The percentiles over those segments.", variants=tuple(map(str, PERCENTILES))),
    Column("n_missing", "The number of the mode's segments that have no value.", dtype=int),
)

MSD = (
    Column("mode", "A mode, or `all` for whole tracks.", dtype=str),
    LAG_TIME,
    PAIR_COUNT,
    _declare_estimate("msd", "The ensemble mean squared displacement, at lags of up to 20 frames.", AREA),
)

STATES = (
    STATE,
    Column("mode", "The state's mode. A mode can have several states.", dtype=str),
    Column("n_positions", "The number of positions that were assigned to the state.", dtype=int),
    _declare_estimate("D", "The diffusion coefficient; for anomalous, over one frame. 0 for immobile.", DIFFUSIVITY),
    _declare_estimate(
        "K", "For normal, anomalous and immobile: K in MSD = 2 · dimensions · K · t^α.", Dimensions(2, -1, "alpha")
    ),
    _declare_estimate("alpha", "The exponent in that law. It is 1 for normal and 0 for immobile, by definition."),
    _declare_estimate("speed", "For directed: the mean speed along the path.", SPEED),
    _declare_estimate(
        "run_length", "For directed: the mean distance until a run ends or reverses, if runs do.", LENGTH
    ),
    _declare_estimate(
        "persistence_time", "For directed: the time in which the velocity decorrelates, if it does.", TIME
    ),
    _declare_estimate("radius", "For confined: the radius of the disc or ball with the same plateau.", LENGTH),
    _declare_estimate("D_long", "For confined: the diffusion coefficient over many traps, if they leak.", DIFFUSIVITY),
    _declare_estimate("spread", "The standard deviation of ln D between visits; 0 unless the data show one."),
    _declare_estimate("share", "Of the steps in tracks of two or more positions: the share that the summary gives."),
    _declare_estimate("share_corrected", "The share after correction for loss from the focal plane (`--focal-depth`)."),
    _declare_estimate("lifetime", "The mean time until the state is left, if the data show exchange.", TIME),
    Column("n_exits", "The expected number of times that the state was left."),
    Column("misfit", "What the state fails to describe: `MSD`, `jump lengths` or both. Empty if it fits.", dtype=str),
)

STATE_MSD = (
    STATE,
    LAG_TIME,
    Column("n_pairs", "The expected number of pairs of positions within one visit to the state."),
    Column("msd", "Their observed mean squared displacement over all axes.", AREA),
    Column("fitted_msd", "What the state predicts for them, with noise and blur.", AREA),
)

STATE_TRANSITIONS = (
    Column("from_state", "The state that ended.", dtype=int),
    Column("to_state", "The state that followed.", dtype=int),
    Column("count", "The expected number of such transitions."),
    _declare_estimate("rate", "The rate of the continuous-time chain, if the data show such transitions.", RATE),
)

D_DISTRIBUTION = (
    Column("D_{}", "The edges of a bin, evenly spaced in log D.", DIFFUSIVITY, variants=("start", "end")),
    Column(
        "observed_share",
        "The share of the steps whose segment has its apparent D in the bin: its mean squared jump in x and y over "
        "4 frame intervals, with noise and transport left in.",
    ),
    Column("share", "The share that the fitted states predict."),
)

JUMP_LENGTHS = (
    LAG_TIME,
    Column("length_{}", "The edges of a bin of jump length.", LENGTH, variants=("start", "end")),
    Column("n_jumps", "The number of jumps in the bin.", dtype=int),
    Column("density", "The observed probability density.", Dimensions(length=-1)),
    Column("fitted_density", "The density that the fitted states predict.", Dimensions(length=-1)),
)

CONTRASTS = (
    Column("reference", "The condition that `condition` is compared with.", dtype=str),
    Column("quantity", "What is compared: a share, a parameter, a time or `drift_speed`.", dtype=str),
    Column("mode", "The mode that the quantity belongs to. Empty for a state.", dtype=str),
    Column("state", "The state that the quantity belongs to. Empty for a mode.", dtype=int),
    Column("measure", "`difference` for shares, alpha and `drift_speed`, and `ratio` for the rest.", dtype=str),
    _declare_estimate("estimate", "The difference of the files' means, or the ratio of their geometric means."),
    Column("p_value", "Adjusted by Holm's method for all the distinct tests in the table."),
    Column("p_value_unadjusted", "The p-value of this comparison alone, which corresponds to the interval."),
    Column("n_files", "The number of the condition's files that have a value.", dtype=int),
    Column("n_reference_files", "The same for the reference.", dtype=int),
    Column("note", "Why the row has no p-value.", dtype=str),
)

# Each table's own columns, by the stem of its file name.
FILE_TABLES = {"positions": POSITIONS, "segments": SEGMENTS, "tracks": TRACKS, "track_msd": TRACK_MSD}
COMPARISON_TABLES = {
    "shares": SHARES,
    "dwell_times": DWELL_TIMES,
    "transitions": TRANSITIONS,
    "survival": SURVIVAL,
    "parameters": PARAMETER_MEDIANS,
    "msd": MSD,
    "states": STATES,
    "state_transitions": STATE_TRANSITIONS,
    "state_msd": STATE_MSD,
    "D_distribution": D_DISTRIBUTION,
    "jump_lengths": JUMP_LENGTHS,
    "contrasts": CONTRASTS,
}
STATE_TABLE_NAMES = (
    "states",
    "state_transitions",
    "state_msd",
    "D_distribution",
    "jump_lengths",
)  # absent without states


@cache
def get_columns(table_name: str) -> dict[str, Column]:
    """Return every column that a table can have, in order.

    Parameters
    ----------
    table_name : a key of FILE_TABLES or COMPARISON_TABLES, such as "segments".

    Returns
    -------
    dict from a column's name to the entry that declares it.
    """
    if table_name in FILE_TABLES:
        entries = (*KEY_COLUMNS, *FILE_TABLES[table_name], *UNIT_COLUMNS)
    else:
        entries = (*KEY_COLUMNS, LEVEL, *COMPARISON_TABLES[table_name], RESAMPLED, *UNIT_COLUMNS)
    return {name: entry for entry in entries for name in entry.list_names()}


def get_column(table_name: str, column_name: str) -> Column:
    """Return the entry that declares the column `column_name` of the table `table_name`."""
    return get_columns(table_name)[column_name]


def format_unit(column_name: str, length_unit: str, time_unit: str) -> str:
    """Return a column's unit as text.

    Parameters
    ----------
    column_name : a column of any table, such as "D". Columns that share a name share their dimensions.
    length_unit, time_unit : the file's units, such as "µm" and "s".

    Returns
    -------
    str, such as "µm²/s"; "" for a dimensionless column.
    """
    for table_name in (*FILE_TABLES, *COMPARISON_TABLES):
        if column := get_columns(table_name).get(column_name):
            return column.dimensions.format_unit(length_unit, time_unit)
    raise KeyError(column_name)


def convert_time_unit(table_name: str, columns: Table, tick_time: float) -> Table:
    """Convert columns whose times are in ticks (the analysed frames) to the file's time unit.

    Parameters
    ----------
    table_name : the table that declares the columns.
    columns : Table, with lengths already in the file's length unit.
    tick_time : the duration of one tick, in the file's time unit.

    Returns
    -------
    Table
    """
    converted = dict(columns)
    for name, values in columns.items():
        dimensions = get_column(table_name, name).dimensions
        if dimensions.time_exponent_column:
            exponent = columns[dimensions.time_exponent_column]
            # 1 ** NaN is 1, but a coefficient without its exponent has no unit.
            converted[name] = np.where(np.isnan(exponent), np.nan, values * tick_time ** (dimensions.time * exponent))
        elif dimensions.time:
            converted[name] = values * tick_time**dimensions.time
    return converted
