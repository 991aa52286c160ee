"""The bound fraction and the free D: the two figures that a study of short tracks quotes."""

from collections.abc import Mapping, Sequence

from diffmodes.report.number_format import format_percent, join_words
from diffmodes.report.populations import Population, sum_shares

# Molecules on chromatin are about 100 times slower than free ones, and slowed but unbound ones about 10 times.
MIN_D_RATIO = 30
MIN_FREE_SHARE = 0.01  # a rarer state does not set the free D
UNCORRECTED_WARNING = (
    "Without the focal depth a bound fraction is too high, because free molecules leave the focus sooner. "
    "Give `focal_depth` to correct it, unless the molecules stay in one plane."
)


def describe_bound_fractions(states_by_title: Mapping[str, Sequence[Population]], is_corrected: bool) -> list[str]:
    """Return a sentence for each condition that has both bound and free states."""
    sentences = []
    for title, states in states_by_title.items():
        bound, free = _split_states(states)
        if not (bound and free):
            continue
        subject = f"In '{title}', the" if len(states_by_title) > 1 else "The"
        sentence = (
            f"{subject} bound fraction is {sum_shares(bound, states).text}, and the free D is {_format_free_D(free)}."
        )
        if [state.mode for state in bound] != ["immobile"]:
            sentence += f" Bound means {join_words([state.phrase for state in bound])}."
        if is_corrected:
            step_share = format_percent(sum(state.step_share for state in bound))
            sentence += f" Before the correction for the focal depth, the fraction was {step_share}."
        sentences.append(sentence)
    return sentences + [UNCORRECTED_WARNING] if sentences and not is_corrected else sentences


def _split_states(states: Sequence[Population]) -> tuple[list[Population], list[Population]]:
    """Return the bound and the free states. Transport is neither."""
    diffusing = [state for state in states if "D" in state.parameters and state.mode != "directed"]
    common = [state for state in diffusing if state.share.value >= MIN_FREE_SHARE]
    max_bound_D = max((state.parameters["D"].value for state in common), default=0) / MIN_D_RATIO
    bound = [state for state in states if state.mode == "immobile"]
    bound += [state for state in diffusing if state.parameters["D"].value <= max_bound_D]
    return bound, [state for state in common if state.parameters["D"].value > max_bound_D]


def _format_free_D(free: Sequence[Population]) -> str:
    """Return the D of each free state. Only a single normal state needs no name."""
    if [state.mode for state in free] == ["normal"]:
        return free[0].parameters["D"].text
    return join_words([f"{state.parameters['D'].text} in {state.phrase}" for state in free])
