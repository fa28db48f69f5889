import csv
import io
import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastduel as fd
from tests.helpers.labels import ODD_LABELS
from tests.helpers.paths import STORED


@pytest.fixture(scope="module")
def results():
    return fd.simulate(fd.BradleyTerry(4, 3), ["ucb", "bs-k"], 40, 12, checkpoints=4)


def test_the_summary_agrees_with_pandas(results):
    final = results.curves.to_pandas().query("round == 40")
    for row in results.summary().to_pylist():
        own = final[final.policy == row["policy"]].cumulative_weak_regret
        assert row["replicates"] == 12
        assert_allclose(row["cumulative_weak_regret"], own.mean())
        assert_allclose(row["cumulative_weak_regret_se"], own.sem())
        assert_allclose(row["cumulative_weak_regret_median"], own.median())
        assert_allclose(row["cumulative_weak_regret_q95"], own.quantile(0.95))


def test_saved_results_come_back_whole_and_open_in_other_tools(results, tmp_path):
    results.save(tmp_path / "a")
    back = fd.load(tmp_path / "a")
    assert back.curves.equals(results.curves)
    assert back.settings.items() >= results.settings.items()
    assert_array_equal(back.instance(7).preferences, results.instance(7).preferences)
    assert len(pd.read_parquet(tmp_path / "a")) == len(results.curves)
    assert pl.read_parquet(tmp_path / "a" / "curves.parquet").columns == back.curves.column_names


def test_the_first_run_format_still_opens():
    results = fd.load(STORED / "run-1")
    expected = json.loads((STORED / "run-1.json").read_text())
    assert results.curves.to_pydict() == expected["curves"]
    assert_allclose(results.instance(1).preferences, expected["preferences"])
    assert_allclose(results.instance(1).reliability, expected["reliability"])


def test_saving_never_replaces_results_unasked(results, tmp_path):
    other = fd.simulate(fd.BradleyTerry(3), "ucb", 5, 1)
    results.save(tmp_path)
    with pytest.raises(ValueError, match="overwrite"):
        other.save(tmp_path)
    assert fd.load(tmp_path).curves.equals(results.curves)
    other.save(tmp_path, overwrite=True)
    assert fd.load(tmp_path).curves.equals(other.curves)


def test_a_failed_write_leaves_the_old_results(results, tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    results.save(tmp_path)
    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(OSError, match=r"No space.*curves\.parquet"):
        fd.simulate(fd.BradleyTerry(3), "ucb", 5, 1).save(tmp_path, overwrite=True)
    assert [path.name for path in tmp_path.iterdir()] == ["curves.parquet"]
    assert fd.load(tmp_path).curves.equals(results.curves)


def test_loading_names_what_is_wrong(results, tmp_path):
    with pytest.raises(OSError, match="nowhere"):
        fd.load(tmp_path / "nowhere")
    with pytest.raises(ValueError, match="holds no results"):
        fd.load(tmp_path)
    results.save(tmp_path)
    file = tmp_path / "curves.parquet"
    file.write_bytes(file.read_bytes()[:-40])
    with pytest.raises(ValueError, match="damaged"):
        fd.load(tmp_path)
    pq.write_table(results.curves, file)
    with pytest.raises(ValueError, match="not a fastduel run"):
        fd.load(tmp_path)
    header = json.dumps({"format": "run", "format_version": 99})
    pq.write_table(results.curves.replace_schema_metadata({"fastduel": header}), file)
    with pytest.raises(ValueError, match=r"version 99.*upgrade"):
        fd.load(tmp_path)


def test_a_flipped_bit_in_a_saved_run_is_found_or_harmless(results, tmp_path):
    results.save(tmp_path)
    content = (file := tmp_path / "curves.parquet").read_bytes()
    assert fd.load(tmp_path).curves.equals(results.curves)
    refused = 0
    for place in range(0, len(content), 7):
        file.write_bytes(content[:place] + bytes([content[place] ^ 1]) + content[place + 1 :])
        try:
            loaded = fd.load(tmp_path)
            assert repr(loaded) == repr(results)
            assert loaded.curves.equals(results.curves)
        except fd.InputError:
            refused += 1
    assert refused


def test_a_trace_keeps_only_the_listed_rounds():
    def kept(rounds):
        return fd.trace(fd.BradleyTerry(3), "ucb", 9, rounds=rounds)["round"].to_pylist()

    assert (kept([5, 2]), kept(3), kept([])) == ([2, 5], [3], [])
    with pytest.raises(fd.InputError, match="not 'log'"):
        kept("log")


@pytest.mark.parametrize("column", ["policy", "round", "cumulative_weak_regret"])
def test_changed_values_in_a_sound_parquet_file_are_found(results, tmp_path, column):
    results.save(tmp_path)
    with pq.ParquetFile(file := tmp_path / "curves.parquet") as parquet:
        table = parquet.read().replace_schema_metadata(parquet.metadata.metadata)
    pq.write_table(table, file, row_group_size=5)
    assert fd.load(tmp_path).curves.equals(results.curves)
    place = table.column_names.index(column)
    pq.write_table(table.set_column(place, column, table[column][::-1]), file)
    with pytest.raises(ValueError, match="table fails its checksum"):
        fd.load(tmp_path)


def test_the_plot_draws_the_means(results):
    means = results.curves.to_pandas().query("policy == 'bs-k'").groupby("round").mean(True)
    weak = means.cumulative_weak_regret
    assert_allclose(results.plot().axes[1].lines[1].get_ydata(), weak)
    assert_allclose(results.plot(per_round=True).axes[1].lines[1].get_ydata(), weak / weak.index)


def test_labels_stay_text_everywhere():
    policies = [fd.Policy("ucb", label=label) for label in ODD_LABELS]
    results = fd.simulate(fd.BradleyTerry(3), policies, 5, 2)
    assert results.summary()["policy"].to_pylist() == ODD_LABELS
    assert "\x1b" not in repr(results)
    assert "<b>" not in results._repr_html_()
    figure = results.plot()
    assert figure._repr_png_().startswith(b"\x89PNG")
    assert len(figure.legends[0].get_texts()) == len(ODD_LABELS)
    table = pa.table({"policy": ODD_LABELS, "value": -np.ones(4)})
    assert list(csv.reader(io.StringIO(fd.format_table(table, "csv"))))[2] == ["'=1+1", "-1.0"]
    assert r"\textless{}b\textgreater{}\$x\_1\&" in fd.format_table(table, "latex")
    assert r"&lt;b&gt;\$x\_1&amp;" in fd.format_table(table, "markdown")
    assert json.loads(fd.format_table(table, "json")) == table.to_pylist()


def test_objects_can_be_copied_and_sent_to_other_processes(results):
    agent = fd.Agent("bs-un:gamma=3,label=a, b", ["x", "y", "z"])
    agent.observe("ann", "x", "y", 1)
    policy, twin, again = pickle.loads(pickle.dumps((agent.policy, agent, results)))
    assert (policy.label, policy.options) == ("a, b", agent.policy.options)
    assert [twin.select("bo") for _ in range(9)] == [agent.select("bo") for _ in range(9)]
    assert again.summary().equals(results.summary())
