import numpy as np
import pytest
from samples import experiment

from diffmodes import InputError, Tracks, analyze
from diffmodes.segment.labels import Labels, restrict_modes
from diffmodes.segment.models.model_file import Model, save_model
from diffmodes.segment.pipeline.methods import METHODS, Method, MethodSettings
from diffmodes.sim.modes import MOTION_MODES, Mode


def classify_as_confined(task):
    probabilities = np.zeros((len(task.frame), len(MOTION_MODES)))
    probabilities[:, Mode.CONFINED] = 1
    return Labels.of(probabilities.argmax(axis=1), probabilities), MethodSettings()


def test_one_registry_entry_adds_a_method(monkeypatch, tmp_path):
    model = Model("constant", {}, {"weight": np.ones(1)})
    method = Method(
        name="constant",
        modes=(Mode.NORMAL, Mode.CONFINED),
        classify=classify_as_confined,
        is_valid_model=lambda model: "weight" in model.arrays,
        train=lambda seed, ranges, progress: model,
        get_training_ranges=dict,
    )
    monkeypatch.setitem(METHODS, method.name, method)
    save_model(model, tmp_path / "constant.npz")
    tracks = Tracks.from_table(experiment(tracks=2))
    result = analyze(tracks, "constant", model=tmp_path / "constant.npz")
    result.save(tmp_path / "out")
    assert set(result.positions["mode"]) == {"confined"}
    with pytest.raises(InputError, match="normal, confined"):
        analyze(tracks, "constant", modes="directed")


def test_an_excluded_mode_passes_its_probability_to_its_fallback():
    probabilities = np.array([[0.1, 0.2, 0.05, 0.25, 0.4]])
    restricted = restrict_modes(probabilities, [Mode.NORMAL, Mode.CONFINED])
    assert restricted[0] == pytest.approx([0.1 / 0.8, 0, 0.7 / 0.8, 0, 0])
