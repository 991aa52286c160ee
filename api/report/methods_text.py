"""A methods paragraph for the user's paper. It states only what this run did."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from diffmodes.report.limits import describe_misfits
from diffmodes.report.number_format import format_count, format_percent, format_range, format_scope, join_words
from diffmodes.report.overview import Overview
from diffmodes.segment.pipeline.methods import METHODS
from diffmodes.tables.file_record import FileRecord
from diffmodes.tables.intervals import MIN_EVENTS
lazy from diffmodes.segment.states.steps import BOUNDARIES

CITATIONS = (
    "Dosset P et al. (2016) Automatic detection of diffusion modes within biological membranes using "
    "back-propagation neural network. BMC Bioinformatics 17:197.",
    "Wagner T, Kroll A, Haramagatti CR, Lipinski H-G, Wiemann M (2017) Classification and segmentation of "
    "nanoparticle diffusion trajectories in cellular micro environments. PLoS ONE 12(1):e0170165.",
)
MAX_LISTED_VALUES = 3  # more distinct values are given as a range
LEAST_SQUARES_NAMES = {"D": "diffusion coefficients", "alpha": "anomalous exponents"}


def build_methods_paragraph(records: Sequence[FileRecord], settings: dict[str, Any], overview: Overview) -> str:
    """Return the paragraph as plain text. It describes the headline figures first."""
    options = settings["options"]
    sentences = list(_describe_data(records, overview, settings["version"]))
    if overview.has_state_modes:
        sentences += _describe_state_model(records, options, overview)
        sentences += _describe_camera(records, options)
        sentences += overview.corrections
        sentences += _describe_state_estimates(overview)
        sentences += _describe_tests(overview)
        sentences += _describe_state_segments(options, overview)
    else:
        sentences += _describe_classification(records, options, overview)
        sentences += _describe_separate_states(records, options)
        if fits := list(_describe_fits(overview)):
            sentences += [*fits, *_describe_camera(records, options)]
        sentences += overview.corrections
        sentences += _describe_mode_estimates(settings, overview)
        sentences += _describe_tests(overview)
    return " ".join(sentences)


def _format_values(values: Iterable[float]) -> str:
    """Return the distinct values as "1", "1 or 2", or "1 to 9" if there are many."""
    texts = list(dict.fromkeys(f"{value:.4g}" for value in sorted(values)))
    return join_words(texts, "or") if len(texts) <= MAX_LISTED_VALUES else f"{texts[0]} to {texts[-1]}"


def _describe_data(records: Sequence[FileRecord], overview: Overview, version: str) -> Iterator[str]:
    """Yield the counts and the calibration."""
    tracks = format_count(sum(record.n_tracks for record in records), "track")
    positions = format_count(sum(record.n_positions for record in records), "position")
    files = format_count(len(records), "file")
    if len(overview.conditions) > 1:
        files += " (" + "; ".join(f"{each.title}: {each.file_count:,}" for each in overview.conditions) + ")"
    yield f"We analysed {tracks} ({positions}) from {files} with diffmodes {version}."
    if intervals := [record.dt for record in records if record.time_unit == "s"]:
        yield f"The frame interval was {_format_values(intervals)} s{format_scope(len(intervals), len(records))}."
    if len(intervals) < len(records):
        yield f"Times are in frames{format_scope(len(records) - len(intervals), len(records))}."
    calibrated = [record for record in records if record.length_unit != "pixel"]
    # A pixel size of 1 only declares that the coordinates are in µm.
    pixel_sizes = [record.image_pixel for record in calibrated if record.image_pixel and record.image_pixel != 1]
    if pixel_sizes:
        yield f"The pixel size was {_format_values(pixel_sizes)} µm{format_scope(len(pixel_sizes), len(records))}."
    if len(pixel_sizes) < len(calibrated):
        scope = format_scope(len(calibrated) - len(pixel_sizes), len(records))
        yield f"The coordinates were already calibrated{scope}."
    if len(calibrated) < len(records):
        yield f"Lengths are in pixels{format_scope(len(records) - len(calibrated), len(records))}."


def _describe_state_model(records: Sequence[FileRecord], options: dict[str, Any], overview: Overview) -> Iterator[str]:
    """Yield the switching model, and how its states were chosen."""
    yield (
        "The steps were fitted with one hidden Markov model, in which each state is a population with one mode of "
        f"motion ({_list_modes(overview)}). The Gaussian likelihood of a step, given up to {BOUNDARIES[-1] - 1} "
        "earlier steps, followed from the mode's mean squared displacement (MSD), with localisation error and "
        "motion blur."
    )
    if METHODS[options["method"]].follows_paper:
        yield f"The positions' modes were assigned beforehand, and held fixed, by {_name_classifier(records, options)}."
    else:
        yield f"It was combined with weighted evidence from {_name_classifier(records, options)}."
    subject = "The states' modes were" if _is_state_count_given(options) else "The states' number and modes were"
    source = " from all files together" if len(records) > 1 else ""
    if len({(record.length_unit, record.time_unit) for record in records}) > 1:
        source = " from all files in the same units together"
    state_counts = _format_values(record.n_states for record in records if record.n_states)
    number = "was fixed at" if _is_state_count_given(options) else "was"
    yield f"{subject} chosen by the Bayesian information criterion{source}; their number {number} {state_counts}."


def _is_state_count_given(options: dict[str, Any]) -> bool:
    return str(options.get("states")).isdecimal()


def _describe_state_estimates(overview: Overview) -> Iterator[str]:
    """Yield what the figures in the table of states are, and whether the model fits."""
    yield (
        f"Each file's shares of the {overview.share_basis}, parameters and lifetimes are maximum a posteriori "
        "estimates of that model; a lifetime is given only where the data showed exchange between states."
    )
    file_counts = [each.file_count for each in overview.conditions if each.states]
    if max(file_counts) > 1:
        yield "A condition's values are means over its files, with 95 % intervals from Student's t distribution."
    if min(file_counts) == 1:
        yield "The 95 % intervals of a single file are based on the information matrix."
    yield "Each state's observed MSD and jump lengths were compared with the model's."
    yield from describe_misfits({each.title: each.states for each in overview.conditions})


def _describe_state_segments(options: dict[str, Any], overview: Overview) -> Iterator[str]:
    """Yield how the details follow from the states."""
    if not METHODS[options["method"]].follows_paper:
        yield "Each position was labelled with the mode of its state, unless its own evidence was too weak."
    yield (
        f"Of all positions, {_list_undetermined_shares(overview)} remained undetermined. Successive positions of one "
        "mode and one state formed a segment. Values for single segments come from generalised least-squares fits to "
        "their MSD, with the model's localisation error and exposure."
    )


def _list_modes(overview: Overview) -> str:
    return join_words([each.mode for each in overview.conditions[0].modes[:-1]], "or")


def _list_undetermined_shares(overview: Overview) -> str:
    shares = {each.title: format_percent(each.modes[-1].share.value) for each in overview.conditions}
    return join_words([f"{share} ({title})" if len(shares) > 1 else share for title, share in shares.items()])


def _name_classifier(records: Sequence[FileRecord], options: dict[str, Any]) -> str:
    """Return the classifier with its settings."""
    windows = _format_values(record.window for record in records if record.window)
    rates = _format_values(record.resample for record in records if record.resample)
    context = "each track was judged alone" if options["independent"] else "the tracks of each file shared context"
    classifiers = {
        "deep": "a convolutional neural network trained on simulated experiments, which extends the classifiers of "
        f"Dosset et al. (2016) and Wagner et al. (2017); {context}",
        "dosset": f"the neural network of Dosset et al. (2016) on sliding windows of {windows} frames, with "
        "thresholds calibrated jointly to mislabel 5 % of simulated Brownian frames",
        "wagner": f"the random forest of Wagner et al. (2017) on sliding windows of {windows} frames, at a "
        f"resampling rate of {rates}",
    }
    classifier = classifiers.get(options["method"], f"the {options['method']} method")
    return f"{classifier}; the trained model was {options['model']}" if options["model"] else classifier


def _describe_classification(
    records: Sequence[FileRecord], options: dict[str, Any], overview: Overview
) -> Iterator[str]:
    """Yield the classifier, and the share of positions that it left undetermined."""
    yield f"Positions were classified as {_list_modes(overview)} by {_name_classifier(records, options)}."
    shares = _list_undetermined_shares(overview)
    yield f"The modes' shares are of all positions, of which {shares} remained undetermined."


def _describe_separate_states(records: Sequence[FileRecord], options: dict[str, Any]) -> Iterator[str]:
    """Yield what a segment is, and how version 0.2.0 fitted its states, if the result has those."""
    state_counts = [record.n_states for record in records if record.n_states]
    if not state_counts:
        yield "Successive positions of one mode formed a segment."
        return
    choice = "as specified" if _is_state_count_given(options) else "chosen from the data"
    yield (
        "Diffusive states were found by fitting a hidden Markov model to the steps of each file by expectation "
        f"maximisation; their number, {choice}, was {_format_values(state_counts)}. Their shares are of the steps."
    )
    if len(state_counts) > 1:
        yield "States were matched across files by their diffusion coefficients and anomalous exponents."
    yield "Successive positions of one mode and one state formed a segment."


def _describe_fits(overview: Overview) -> Iterator[str]:
    """Yield the segments' estimators that gave a value."""
    modes = [mode for condition in overview.conditions for mode in condition.modes]
    fitted_names = {name for mode in modes for name, median in mode.parameters.items() if median.text}
    subjects = [words for name, words in LEAST_SQUARES_NAMES.items() if name in fitted_names]
    if not subjects:
        return
    yield (
        f"{join_words(subjects).capitalize()} were fitted to each segment's mean squared displacement by generalised "
        "least squares, with missed frames treated as elapsed time."
    )
    if "speed" in fitted_names:
        yield "Speeds were taken from its quadratic rise."
    if "radius" in fitted_names:
        yield "Confinement radii were taken from the variance of the positions."


def _describe_camera(records: Sequence[FileRecord], options: dict[str, Any]) -> Iterator[str]:
    """Yield the localisation error and the exposure that the fits allowed for."""
    if options["noise"] is not None:
        yield f"The localisation error was set to {options['noise']:g} {records[0].length_unit}."
    else:
        noises = [(record.noise, record.length_unit) for record in records if record.noise is not None]
        if noises:
            scope = format_scope(len(noises), len(records))
            yield f"The localisation error was estimated from the tracks as {format_range(noises)} per axis{scope}."
        if len(noises) < len(records):
            scope = format_scope(len(records) - len(noises), len(records))
            yield f"Localisation error was not separable from motion blur{scope}; the fits allowed for their sum."

    if options["exposure"] is not None:
        yield f"Motion blur was computed for an exposure of {options['exposure']:g} s."
    if estimated := [record for record in records if record.exposure_source == "estimated"]:
        percents = format_range([(round(100 * record.exposure_in_frames), "%") for record in estimated])
        scope = format_scope(len(estimated), len(records))
        yield f"The exposure was estimated as {percents} of the time between positions{scope}."
    if count := sum(record.exposure_source == "undetermined" for record in records):
        yield f"The exposure was unknown{format_scope(count, len(records))}; the intervals allow for that."


def _describe_mode_estimates(settings: dict[str, Any], overview: Overview) -> Iterator[str]:
    """Yield how the modes' dwell times and intervals were computed."""
    if any(mode.lifetime.text for condition in overview.conditions for mode in condition.modes):
        yield (
            "Dwell times are the time spent in a mode divided by the number of exits from it; with fewer than "
            f"{MIN_EVENTS} exits, only a lower bound is given."
        )
    replicates = {"files" if each.file_count > 1 else "tracks" for each in overview.conditions if each.track_count > 1}
    if replicates:
        unit = "files as replicates, or tracks for a condition of one file"
        if len(replicates) == 1:
            unit = f"{next(iter(replicates))} as replicates"
        method = "resampling" if settings.get("migrated_from_format") == 1 else "Student's t distribution"
        yield f"The 95 % intervals of the modes' shares, medians and dwell times are based on {method}, with {unit}."


def _describe_tests(overview: Overview) -> Iterator[str]:
    """Yield the tests between conditions, if there are any."""
    tested = [contrast for contrast in overview.contrasts if contrast.p_value >= 0]
    if tested:
        yield (
            f"Conditions were compared with '{tested[0].reference}' by two-sided t-tests on one value per file (the "
            "more conservative of Welch's and Student's), on a logarithmic scale for ratios. P-values were adjusted "
            "for multiple comparisons by Holm's method; the intervals are not adjusted."
        )
