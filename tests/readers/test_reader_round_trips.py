"""Whatever is written as a log or a matrix is read back."""

import csv
import gzip
import io
import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import fastduel as fd

quick = settings(max_examples=150, deadline=None, derandomize=True, database=None)
names = st.text(st.sampled_from("ab01 ,;|\t\n\"'#.é中😀"), max_size=8).map("n{}z".format)
rows = st.lists(
    st.tuples(names, names, names, st.sampled_from(["left", "right", "tie"]), st.integers(1, 999)),
    min_size=1,
    max_size=8,
)
HEADER = ["judge", "left", "right", "winner", "times"]
encodings = st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-32"])
dialects = st.fixed_dictionaries(
    {
        "delimiter": st.sampled_from(",;\t|"),
        "lineterminator": st.sampled_from(["\n", "\r\n"]),
        "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    }
)


def as_csv(lines, dialect):
    csv.writer(text := io.StringIO(), **dialect).writerows(lines)
    return text.getvalue()


@quick
@given(
    rows, st.sampled_from(["csv", "json", "lines", "parquet"]), dialects, encodings, st.booleans()
)
def test_a_log(tmp_path_factory, rows, form, dialect, encoding, packed):
    records = [dict(zip(HEADER, row, strict=True)) for row in rows]
    texts = {
        "csv": as_csv([HEADER, *rows], dialect),
        "json": json.dumps(records, ensure_ascii=False),
        "lines": "\n".join(map(json.dumps, records)),
    }
    pq.write_table(pa.Table.from_pylist(records), parquet := io.BytesIO())
    content = texts[form].encode(encoding) if form in texts else parquet.getvalue()
    path = tmp_path_factory.getbasetemp() / "votes"
    path.write_bytes(gzip.compress(content) if packed else content)
    votes, labels = (
        fd.read_votes(path, exact_names=True, count="times"),
        {1: "left", 0: "right", 0.5: "tie"},
    )
    found = zip(votes.evaluator, votes.first, votes.second, votes.outcome, votes.count, strict=True)
    assert rows == [
        (votes.evaluators[e], votes.arms[a], votes.arms[b], labels[y], n) for e, a, b, y, n in found
    ]


@quick
@given(
    st.lists(
        st.text("abé中 _-", max_size=5).map("n{}z".format), min_size=2, max_size=5, unique=True
    ),
    st.integers(0, 999),
    dialects,
    encodings,
    st.booleans(),
)
def test_a_matrix(tmp_path_factory, names, seed, dialect, encoding, halved):
    upper = np.triu(np.random.default_rng(seed).integers(0, 101, (len(names),) * 2) / 100 - 0.5, 1)
    matrix = (0.5 + upper - upper.T).round(2)
    lines = [[name, *[""] * (i * halved), *matrix[i, i * halved :]] for i, name in enumerate(names)]
    path = tmp_path_factory.getbasetemp() / "matrix"
    path.write_bytes(as_csv([["", *names], *lines], dialect).encode(encoding))
    assert_allclose(found := fd.read_matrix(path), matrix, atol=1e-12)
    assert found.names == tuple(names)
