from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from samples import experiment

from diffmodes import InputError, Tracks, analyze
from diffmodes.segment.models import model_file
from diffmodes.segment.models.model_file import (
    SHIPPED,
    compute_model_checksum,
    load_model,
    load_shipped_model,
    save_model,
)
from diffmodes.segment.pipeline.options import Options


@pytest.mark.parametrize("method", ["deep", "dosset", "wagner"])
def test_shipped_models_name_their_recipe_and_pass_as_a_users(method):
    model = Options(method, model=SHIPPED / f"{method}.npz").select_model()
    assert {"seed", "ranges"} <= set(model.about)


def test_shipped_models_total_under_ten_megabytes():
    assert sum(path.stat().st_size for path in SHIPPED.glob("*.npz")) < 10e6


def test_a_saved_model_opens_unchanged(tmp_path):
    save_model(load_shipped_model("dosset"), tmp_path / "m.npz")
    assert compute_model_checksum(load_model(tmp_path / "m.npz")) == compute_model_checksum(
        load_shipped_model("dosset")
    )


@pytest.mark.parametrize("method", ["dosset", "wagner"])
def test_models_of_format_1_still_open_and_work(method):
    """These files are never regenerated: they stand for what users have saved."""
    table = experiment(modes="directed", speed=10, tracks=2)
    result = analyze(Tracks.from_table(table), method, model=Path(__file__).with_name(f"format-1-{method}.npz"))
    assert np.mean(result.positions["mode"] == "directed") > 0.95


def test_invalid_files_are_refused(tmp_path, monkeypatch):
    (tmp_path / "text.npz").write_text("hello")
    (tmp_path / "cut.npz").write_bytes((SHIPPED / "dosset.npz").read_bytes()[:900])
    np.savez(tmp_path / "other.npz", a=[1])
    np.savez(tmp_path / "pickled.npz", header=np.array([{}], dtype=object))
    save_model(replace(load_shipped_model("dosset"), method="deep"), tmp_path / "method.npz")
    with monkeypatch.context() as patch:
        patch.setattr(model_file, "FORMAT_VERSION", 99)
        save_model(load_shipped_model("dosset"), tmp_path / "future.npz")
    for path in [*tmp_path.iterdir(), tmp_path / "missing.npz"]:
        with pytest.raises(InputError, match=path.name):
            Options("dosset", model=path).select_model()


def test_a_forest_with_a_loop_is_refused(tmp_path):
    arrays = {name: array[:3].copy() for name, array in load_shipped_model("wagner").arrays.items()}
    arrays["left"][:] = 0
    save_model(replace(load_shipped_model("wagner"), arrays=arrays), tmp_path / "loop.npz")
    with pytest.raises(InputError, match="damaged"):
        Options("wagner", model=tmp_path / "loop.npz").select_model()
