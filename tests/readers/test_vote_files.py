import csv
import gzip
import io
import json
import os
import pickle
import re
import subprocess
import sys
import zipfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from fastduel.readers import text_file
from fastduel.readers.votes import reader
from fastduel.readers.votes.log import differences_in
from fastduel.readers.votes.reader import read_votes
from fastduel.support.checks import InputError
from tests.helpers.paths import CASES, ROOT

NAMES = ["judge", "model_a", "model_b", "winner", "prompt"]
ROWS = [
    ["zoë", "007", "1e3", "model_a", "q2"],
    ["NA", "null", "007", "model_b", "q1"],
    ["zoë", "NA", "null", "tie (bothbad)", "q2"],
]
EXPECTED = [("zoë", "007", "1e3", 1), ("NA", "null", "007", 0), ("zoë", "NA", "null", 0.5)]
RECORDS = [dict(zip(NAMES, row, strict=True)) for row in ROWS]
COLUMNS = {name: [record[name] for record in RECORDS] for name in NAMES}
CSV = "".join(",".join(row) + "\n" for row in [NAMES, *ROWS])
JSON_LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)


def listed(votes):
    rows = zip(votes.evaluator, votes.first, votes.second, votes.outcome, strict=True)
    return [(votes.evaluators[e], votes.arms[a], votes.arms[b], won) for e, a, b, won in rows]


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "votes.txt"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_votes(path, **options)

    return read


def parquet(columns, **options):
    sink = pa.BufferOutputStream()
    pq.write_table(pa.table(columns), sink, row_group_size=2, **options)
    return sink.getvalue().to_pybytes()


def workbook():
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("xl/workbook.xml", "<workbook/>")
    return content.getvalue()


FILES = {
    "csv": CSV,
    "tabs": CSV.replace(",", "\t"),
    "semicolons": "sep=;\n" + CSV.replace(",", ";"),
    "padded": CSV.replace(",", " , "),
    "spaced quotes": CSV.replace(",007", ', "007"'),
    "spaced quotes, with a line": CSV.replace(",q1", ', "q1, and\nmore"'),
    "bars": CSV.replace(",", "|").replace("q1", ' "q1|\n"'),
    "aligned": CSV.replace("tie (bothbad)", '"tie (bothbad)"').replace(",", "   "),
    "spaces and tabs": CSV.replace(" (bothbad)", "").replace(",", " ").replace(" q", "\tq"),
    "commas after each row": CSV.replace("q1", "q1,").replace("q2", "q2,"),
    "end-of-file mark": CSV + "\x1a",
    "joined files": "\ufeff" + CSV.replace("q1\n", "q1\n\ufeff" + ",".join(NAMES) + "\n"),
    "upper header": ",".join(NAMES).upper() + CSV[CSV.index("\n") :],
    "title": '[draft] "Votes, a, b, and more\n\n' + CSV,
    "blank rows": CSV.replace("q1\n", "q1\n\n,,,,\n  \n"),
    "trailing commas": CSV.replace("q1", "q1,,"),
    "line in a cell": CSV.replace("q1", '"q1\nx,y,z,tie,""w"""'),
    "long cell": CSV.replace("q1", '"q1\n' + "x" * 3_000_000 + '"'),
    "repeated header": CSV.replace("q1\n", "q1\n" + ",".join(NAMES) + "\n"),
    "no last line end": CSV.strip(),
    "cr": CSV.replace("\n", "\r"),
    **{code: CSV.encode(code) for code in ("utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252")},
    "gzip": gzip.compress(CSV.encode()),
    "json": json.dumps(RECORDS, indent=1),
    "json wrapped": json.dumps({"version": 1, "battles": RECORDS}),
    "json columns": json.dumps(COLUMNS),
    "json indexed": json.dumps({name: dict(enumerate(cells)) for name, cells in COLUMNS.items()}),
    "json split": json.dumps({"columns": NAMES, "data": ROWS}),
    "json lines": JSON_LINES,
    "json lines, spaced": "\n" + JSON_LINES.replace("\n", "\r\n\r\n"),
    "json lines, nested": "\n".join(
        json.dumps({**record, "conversation_a": extra})
        for record, extra in zip(RECORDS, [[{"content": "hi"}], "text", {"a": [1]}], strict=True)
    ),
    "parquet": parquet(COLUMNS),
    "parquet, gzip": gzip.compress(parquet(COLUMNS)),
}


@pytest.mark.parametrize("form", FILES)
def test_every_form_of_a_file_gives_the_same_votes(read, form):
    votes = read(FILES[form])
    assert listed(votes) == EXPECTED
    assert votes.arms == ("007", "1e3", "NA", "null")
    assert votes.evaluators == ("NA", "zoë")
    assert votes.codes("prompt").tolist() == [1, 0, 1]
    arrays = votes.evaluator, votes.first, votes.second, votes.codes("prompt")
    assert {array.dtype for array in arrays} == {np.dtype(np.int32)}


def test_tables_in_memory():
    pd, pl = pytest.importorskip("pandas"), pytest.importorskip("polars")
    for table in (
        pa.table(COLUMNS),
        pa.record_batch(COLUMNS),
        pd.DataFrame(COLUMNS),
        pd.DataFrame(COLUMNS).astype("category").set_index("judge"),
        pl.DataFrame(COLUMNS),
        pl.DataFrame(COLUMNS).with_columns(stamp=pl.lit(1, pl.Int128)),
        pl.DataFrame(COLUMNS).cast(pl.Categorical).lazy(),
    ):
        assert listed(read_votes(table)) == EXPECTED
    assert read_votes(pd.DataFrame(COLUMNS).astype("category")[:1]).arms == ("007", "1e3")


def test_numbers_are_names(read):
    pd = pytest.importorskip("pandas")
    columns = {"a": [7, 8], "b": [8.0, 9.5], "winner": [7.0, 9.5]}
    expected = [("everyone", "7", "8", 1), ("everyone", "8", "9.5", 0)]
    assert listed(read(parquet(columns))) == expected
    assert listed(read_votes(pd.DataFrame({**columns, "a": [7, "8"]}))) == expected
    lines = '{"a": 7, "b": 1e3, "winner": 7}\n{"a": "007", "b": 7, "winner": "7"}'
    assert listed(read(lines)) == [("everyone", "7", "1e3", 1), ("everyone", "007", "7", 0)]


@pytest.mark.parametrize(
    ("text", "options", "outcomes"),
    [
        ("worker,left,right,label|w,x,y,y|w,y,z,y|w,x,z,draw", {}, [0, 1, 0.5]),
        ("modelA,modelB,Winner|x,y,Model B|x,y,LEFT|x,y,Both bad", {}, [0, 1, 0.5]),
        ("item1,item2,choice|x,y,2|x,y,1", {}, [0, 1]),
        ("a,b,is_B_selected|x,y,1|x,y,FALSE|x,y,0.5", {}, [0, 1, 0.5]),
        ("a,b,a_wins,tie|x,y,0,1|x,y,0,0|x,y,1.0,0", {}, [0.5, 0, 1]),
        (
            "model_a,model_b,response_a,response_b,winner_model_b,winner_model_a,winner_tie|"
            "x,y,p,q,0,1,0|x,y,p,q,1,0,0|x,y,p,q,0,0,1",
            {},
            [1, 0, 0.5],
        ),
        ("a,b,winner|x,y,1|x,y,0", {"first_wins": 1}, [1, 0]),
        ("a,b,winner|x,y,1.0|x,y,0", {"second_wins": "1"}, [0, 1]),
        ("a,b,winner|x,y,a|x,y,b", {"first_wins": "b"}, [0, 1]),
        ("a,b,winner|x,y,a|x,y,?|x,y,", {"tie": ["?", ""]}, [1, 0.5, 0.5]),
        ("a,b,winner|x,y,-1|x,y,1|x,y,0", {"first_wins": -1, "tie": 0}, [1, 0, 0.5]),
        ("p,q,r|x,y,x|x,y,y", {"first": "P", "second": "q", "winner": "r"}, [1, 0]),
        ("left,right,winner|x,y,left", {"first": "right", "second": "left"}, [0]),
        ("model_x,model_y,left,right,winner|1,2,x,y,right", {}, [0]),
        ("id_a,id_b,name_a,name_b,winner|1,2,x,y,y", {}, [0]),
        ("a,b,winner|x,y,a|x,y,b|x,y,both a", {"first_wins": "both a"}, [1, 0, 1]),
        (
            "a,b,vote|x,y,1|x,y,2|x,y,3|x,y,5",
            {"first_wins": 1, "second_wins": 5},
            [1, 0.75, 0.5, 0],
        ),
        ("a,b,vote|x,y,-2|x,y,1|x,y,0", {"first_wins": 2, "second_wins": -2}, [0, 0.75, 0.5]),
        ("a,b,vote|x,y,0.25|x,y,1|x,y,0", {"second_wins": 1}, [0.75, 0, 1]),
        ("a,b,a_wins|x,y,0.25|x,y,1", {}, [0.25, 1]),
        ("a,b,verdict|x,y,[[A>>B]]|x,y,A<B|x,y,b > a", {}, [1, 0, 0]),
        ("a,b,a_wins|x,y,1|x,y,2", {"first_wins": 2}, [1, 1]),
        ("a,b,a_wins,b_wins|x,y,1,|x,y,NA,0|x,y,,", {"skip": ["NA", ""]}, [1]),
        ("home,away,result|x,y,A", {}, [0]),
        ("a,b,winner|x,y,y|x,y,NA|,,NA", {"skip": "NA"}, [0]),
        ("a,b,winner,flip|x,y,x,1", {"swapped": "flip"}, [0]),
        ("x,y,b|y,x,a", {"header": False, "first": 0, "second": 1, "winner": 2}, [0, 1]),
        ('a,b,winner|"big" x,y,a', {}, [1]),
        # Arms whose names are also labels.
        ("left,right,winner|b,a,a|c,a,c", {}, [0, 1]),
        ("left,right,winner|b,a,a|b,c,a", {}, [1, 1]),
        ("left,right,winner|b,a,a", {"first_wins": "name"}, [0]),
        ("left,right,winner|b,a,a", {"first_wins": "a"}, [1]),
        ("left,right,winner|tie,x,tie|x,y,y", {}, [1, 0]),
        ("left,right,winner|tie,x,tie|x,y,left", {}, [0.5, 1]),
        ("left,right,winner|0,1,1|1,0,1", {"first_wins": "name"}, [0, 1]),
    ],
)
def test_outcomes(read, text, options, outcomes):
    assert read(text.replace("|", "\n"), **options).outcome.tolist() == outcomes


def test_winner_and_loser_columns_have_no_sides(read):
    votes = read("loser,winner,tie\nx,y,0\nx,z,1\n")
    assert listed(votes) == [("everyone", "y", "x", 1), ("everyone", "z", "x", 0.5)]
    assert not votes.has_sides
    assert read(CSV).has_sides


def test_names_that_look_alike_are_kept_apart_and_reported(read):
    votes = read("winner,loser\nGPT 4,gpt\xa04\n")
    assert len(votes.arms) == 2
    assert "look alike" in repr(votes)
    with pytest.warns(UserWarning, match="look alike"):
        assert "look alike" in repr(read("winner,loser\nash,\x1b[32mash\x1b[0m\n"))
    assert "look alike" not in repr(read(CSV))


def test_the_summary_counts_and_explains(read):
    summary = repr(read("a,b,winner\nx,x,x\n\nx,y,y\n"))
    assert summary.startswith("2 votes, 2 arms, 1 evaluator, 1 tie\n")
    for part in ("no evaluator column", "1 vote between an arm and itself", "Skipped 1 row"):
        assert part in summary
    assert read(CSV, evaluator=False).evaluators == ("everyone",)
    assert "\x1b" not in repr(read("a,b,w\x1b[2J\n" + "x,y,a\n" * 30, winner="w\x1b[2J"))


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", {}, "empty"),
        ("[]", {}, "no votes"),
        ("a,b,winner|", {}, "no votes"),
        ("p,q,r|x,y,x", {}, "no columns of arms.*--first.*p, q, r"),
        ("a,b,r|x,y,x", {}, "no winner column.*--winner"),
        ("a,b,winner|x,y,1|x,y,0", {}, r"first_wins=1 \(--first-wins 1\)"),
        ("a,b,winner|0,1,1|1,0,0", {}, "--first-wins name"),
        ("a,b,winner|x,y,1|x,y,0|x,y,2", {"first_wins": 1}, "line 3.*unknown label '0'"),
        (
            "Title|a,b,winner|x,y,a||x,y,c",
            {},
            "votes.txt: line 5: unknown label 'c'.*'a', 'c'.*--skip c",
        ),
        ('a,b,winner,t|x,y,a,"1|2"|x,y,c,3', {}, "line 4: unknown label"),
        ("a,b,winner,tie|x,y,,1|x,y,a,0|x,y,c,0", {}, "line 4: unknown label"),
        ("a,b,winner|x,y,x|x,y,y|x,y,z", {}, "line 4: the winner 'z' is neither 'x' nor 'y'"),
        ("left,right,winner|b,a,a", {}, "line 2.*--first-wins a.*--first-wins name"),
        ("a,b,winner|x,y,tie|tie,x,tie|x,y,x", {}, "line 3.*a tie or the arm"),
        ("model_a,model_b,team_a,team_b,winner|x,y,p,q,a", {}, "--first model_a.*--first team_a"),
        ("model_a,model_b,id_x,id_y,a_wins|p,q,r,s,y", {}, "--first model_a.*--first id_x"),
        ("a,b,u|x,y,1", {"count": ["u", "u"]}, "two roles"),
        ("judge,worker,a,b,winner|j,w,x,y,a", {}, "--evaluator judge.*--evaluator worker"),
        ("a,b,winner,winner|x,y,a,b", {}, "2 columns are called 'winner'"),
        ("a,b,winner|x,y,a", {"winner": "winer"}, "Did you mean 'winner'"),
        ("a,b,winner|x,y,a", {"evaluator": "a"}, "two roles"),
        ("a,b,winner|x,y,a|x,y", {}, "line 3: the 'winner' cell is blank"),
        ("a,b,winner|x,,a", {}, "line 2: the 'b' cell is blank"),
        ("a,b,winner,judge|x,y,a,", {}, "line 2: the 'judge' cell is blank"),
        ("a,b,winner|x,y,a|x,y,a,b", {}, "line 3 has 4 cells"),
        ('a,b,winner,t|x,y,a,"open|x,y,b,t', {}, "line 2 has a quote"),
        ('a,b,winner,t|x,y,a,t|x,y,a,"open|x,y,b,"big" t', {}, "line 3 has a quote"),
        ('a,b,winner,t|x,y,a, "1|2"|x,y,a|x,y,a,t,,|x,y,c,3', {}, "line 6: unknown label"),
        ('a,b,winner,t|x,y,a,"1|2"|x,y,a,t,u', {}, "line 4 has 5 cells"),
        ("a,b,winner|x,y,a,|x,y,a|x,y,a,b", {}, "line 4 has 4 cells"),
        ("a,b,a_wins,b_wins|x,y,1,0|x,y,1,1", {}, "line 3.*exactly one"),
        ("a,b,a_wins,b_wins|x,y,?,0", {}, r"line 2.*'\?'; write 1 or 0"),
        ("a,b,winner,count|x,y,a,2|x,y,a,3|x,y,b,-1", {}, "line 4.*0 or more"),
        ("a,b,winner,count|x,y,a,2|x,y,a,3|x,y,b,", {}, "line 4.*blank; write a number"),
        ("a;b;winner;count|x;y;a;1,500|x;y;b;900", {}, "line 2.*thousands"),
        ("a;b;winner;count|x;y;a;1,500|x;y;b;2.5", {}, "line 2.*thousands"),
        ("a,b,winner,n,weight|x,y,a,2,3", {}, "--count n.*--count weight.*--no-count"),
        # Beside labels that are not ours, a letter or a digit may mean anything.
        ("p1,p2,result|x,y,H|x,y,A", {"first_wins": "H"}, "unknown label 'A'.*'A', 'H'"),
        ("a,b,winner|x,y,A|x,y,B|x,y,C|x,y,D", {"second_wins": ["C", "D"]}, "unknown label 'A'"),
        ("p1,p2,vote|x,y,1|x,y,2|x,y,3|x,y,5", {"tie": 3, "second_wins": 5}, "unknown label '1'"),
        ("p1,p2,vote|x,y,1|x,y,2|x,y,4|x,y,5", {"skip": [4, 5]}, "does not say|unknown label"),
        ("a,b,winner|x,y,skip", {"skip": "skip"}, "no votes"),
        ("x,y|y,z", {"winner": 0, "loser": 1}, "--no-header"),
        (CSV, {"encoding": "klingon"}, "unknown encoding"),
        (CSV, {"encoding": "ascii"}, "not all ascii"),
        ("winner,loser|x,y", {"tie": "x"}, "need one column of labels"),
        (JSON_LINES + '{"judge": ', {}, "line 4 is not valid JSON"),
        ("// votes|" + JSON_LINES, {}, "line 1 is not valid JSON"),
        (JSON_LINES + "null", {}, "line 4 is None"),
        (JSON_LINES.replace('"null"', "null"), {}, "line 2: the 'model_a' cell is blank"),
        (json.dumps(RECORDS)[:-1], {}, "not valid JSON"),
        (json.dumps([*RECORDS, 3]), {}, "record 4 is 3"),
        (CSV, {"first": "model_a"}, "both arm columns"),
        (CSV, {"evaluator": True}, "name of a column"),
        (CSV, {"first_wins": 1, "tie": "1"}, "two meanings"),
    ],
)
def test_errors_name_the_place_and_the_cure(read, text, options, message):
    with pytest.raises(InputError, match=message):
        read(text.replace("|", "\n"), **options)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (FILES["gzip"][:-12], "gzip data is damaged"),
        (FILES["parquet"][:-12], "Parquet data is damaged"),
        (workbook(), "workbook"),
        (bytes(range(256)), "binary"),
    ],
    ids=["gzip", "parquet", "workbook", "binary"],
)
def test_files_that_are_not_tables(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_sources_that_cannot_be_read(tmp_path):
    with pytest.raises(FileNotFoundError):
        read_votes(tmp_path / "missing.csv")
    with pytest.raises(InputError, match="a path or an Arrow"):
        read_votes(3)


def test_codes(read, tmp_path):
    limit = csv.field_size_limit()
    votes = read(CSV.replace(",q1", ""))
    assert csv.field_size_limit() == limit
    assert pickle.loads(pickle.dumps(votes)).codes("judge").tolist() == [1, 0, 1]
    with pytest.raises(InputError, match="Did you mean 'prompt'"):
        votes.codes("promt")
    with pytest.raises(InputError, match="line 3: the 'prompt' cell is blank"):
        votes.codes("prompt")
    (tmp_path / "votes.txt").write_text("changed")
    with pytest.raises(InputError, match="has changed"):
        votes.codes("judge")


def test_codes_ignore_later_changes_to_the_frame():
    frame = pytest.importorskip("pandas").DataFrame(COLUMNS)
    votes = read_votes(frame)
    frame["prompt"] = ["q1", "q2", "q3"]
    assert votes.codes("prompt").tolist() == [1, 0, 1]


@pytest.mark.skipif(not os.path.isdir("/dev/fd"), reason="needs paths for pipes")
def test_a_pipe_is_read_once():
    reading, writing = os.pipe()
    os.write(writing, CSV.encode())
    os.close(writing)
    votes = read_votes(f"/dev/fd/{reading}")
    os.close(reading)
    assert listed(votes) == EXPECTED
    assert votes.codes("prompt").tolist() == [1, 0, 1]


def test_reading_a_file_imports_nothing_slow(tmp_path):
    (tmp_path / "votes.csv").write_text(CSV, encoding="utf-8")
    script = (
        "import sys; from fastduel.readers.votes.reader import read_votes;"
        "read_votes(sys.argv[1]); assert not {'numba', 'pandas', 'polars'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path / "votes.csv"], check=True)


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("llmfao_crowd", "8,931 votes, 59 arms, 124 evaluators, 3,471 ties"),
        ("tone_mapping", "1,213 votes, 7 arms, 18 evaluators, 0 ties"),
        ("llm_judges", "8,000 votes, 5 arms, 5 evaluators"),
    ],
)
def test_public_logs_need_no_options(public_data, name, counts):
    assert repr(read_votes(public_data / "votes" / f"{name}.csv")).startswith(counts)


def test_unused_columns_are_listed_and_those_that_look_meaningful_get_a_cure():
    columns = {"winner": ["x"], "loser": ["y"], "result": ["tie"], "flip": [1], "day": [1]}
    notes = " ".join(read_votes(pa.table(columns)).notes)
    assert "Other columns: 'result', 'flip', 'day'." in notes
    assert "If 'result' marks ties" in notes
    assert "--swapped flip" in notes


def test_counts_are_used_unless_they_number_the_rows_or_are_turned_off(read):
    text = "winner,loser,n\nx,y,3\nx,y,0\ny,x,0.5\n"
    assert read(text).count.tolist() == [3, 0.5]
    assert repr(read(text)).startswith("3.5 votes")
    assert read(text, count=False).count is None
    assert read("n,winner,loser\n" + "".join(f"{n},x,y\n" for n in range(1, 6))).count is None
    named = read("a,b,u,v,w\nx,y,1,1,0\n", count=["u", "v", "w"])
    assert (named.outcome.tolist(), named.count.tolist()) == ([1, 0], [1, 1])


@pytest.mark.parametrize(
    ("encoding", "arms"),
    [
        ("cp1252", ("Málaga", "Müller", "Søren")),
        ("cp1251", ("Казань", "Москва", "Питер")),
        ("shift_jis", ("大阪", "札幌", "東京")),
    ],
)
def test_windows_encodings_are_detected_and_named(read, encoding, arms):
    rows = "".join(f"{a},{b},model_a\n" for a in arms for b in arms if a != b)
    votes = read(("model_a,model_b,winner\n" + rows * 20).encode(encoding))
    assert votes.arms == arms
    assert "The text is read as" in repr(votes)


def test_a_log_full_of_colour_codes_is_text():
    assert read_votes(CASES / "colour_codes.csv").arms == ("ash", "birch")


def test_uneven_rows_keep_their_places_across_blocks(read):
    ends = [",note", "", ",note,,", ",note", ",note"]
    rows = [f"x{row % 7},y,{'ab'[row % 2]}{ends[row % 5]}\n" for row in range(100_000)]
    votes = read("a,b,winner,note\n" + "".join(rows))
    assert votes.first.tolist() == [row % 7 for row in range(100_000)]
    assert votes.outcome.tolist() == [1, 0] * 50_000
    assert "Found 20,000 rows shorter than the header." in votes.notes


def test_a_separator_is_told_from_a_decimal_comma_without_a_header(read):
    votes = read("x;y;0,5;1,5\n", header=False, winner=0, loser=1, count=3)
    assert (votes.arms, votes.count.tolist()) == (("x", "y"), [1.5])


def test_thousands_in_a_column_of_differences_are_refused(read):
    votes = read("a;b;winner;length;gap\nx;y;a;-1,200;1.200\nx;y;b;30;2.125\n")
    assert differences_in(votes, "gap").tolist() == [1.2, 2.125]
    with pytest.raises(InputError, match=r"line 2.*thousands"):
        differences_in(votes, "length")


def test_a_parquet_page_that_fails_its_checksum_is_refused(read):
    content = parquet(COLUMNS, compression="none", write_page_checksum=True)
    assert listed(read(content)) == EXPECTED
    with pytest.raises(InputError, match="Parquet data is damaged"):
        read(content.replace(b"1e3", b"1e4", 1))


def test_unused_parquet_columns_may_share_a_name(read):
    table = pa.table([*COLUMNS.values(), [1, 2, 3]], names=[*NAMES, "prompt"])
    assert listed(read(parquet(table))) == EXPECTED


WITHOUT_PANDAS = """
import sys

class NoPandas:
    def find_spec(self, name, *_):
        if name == "pandas":
            raise ModuleNotFoundError(name)

sys.meta_path.insert(0, NoPandas())
from fastduel.readers.votes.reader import read_votes
for name in sys.argv[2:]:
    votes = read_votes(sys.argv[1], evaluator=name, anonymous="none")
    print(*votes.evaluator)
"""


def test_arrow_values_that_python_lacks_are_told_apart(tmp_path):
    ticks = pa.array([10**9 + 1, 10**9 + 2, 10**9 + 1])
    instants = ticks.cast(pa.timestamp("ns"))
    odd = {
        "instant": instants,
        "zoned": ticks.cast(pa.timestamp("ns", "Nowhere/City")),
        "span": ticks.cast(pa.duration("ns")),
        "clock": ticks.cast(pa.time64("ns")),
        "far": pa.array([2**60, 2**60 + 1, 2**60]).cast(pa.timestamp("us")),
        "day": pa.array([4_000_000, 4_000_001, 4_000_000], pa.int32()).cast(pa.date32()),
        "listed": pa.ListArray.from_arrays([0, 1, 2, 3], instants),
        "nested": pa.StructArray.from_arrays([instants], ["at"]),
        "bytes": pa.array([b"\xfe", b"\xff", b"\xfe"]).view(pa.string()),
    }
    (tmp_path / "votes").write_bytes(parquet(COLUMNS | odd))
    command = [sys.executable, "-c", WITHOUT_PANDAS, tmp_path / "votes", *odd]
    assert subprocess.check_output(command, text=True).splitlines() == ["0 1 0"] * len(odd)
    assert listed(read_votes(tmp_path / "votes")) == EXPECTED


def test_an_encoding_can_be_named_and_only_utf_8_needs_no_note(read):
    content = "winner,loser\nŁódź,Kraków\n".encode("cp1250")
    assert read(content, encoding="cp1250").arms == ("Kraków", "Łódź")
    assert "encoding" not in repr(read(CSV)) + repr(read("winner,loser\nx,y\n"))
    late = "winner,loser\n" + "x,y\n" * 100_000 + "zoë,x\n"
    assert "zoë" in read(late.encode("cp1252")).arms


def test_half_an_emoji_in_a_name_is_spelled_out(read):
    assert read('[{"winner": "\\ud83d", "loser": "x"}]').arms == ("\\ud83d", "x")


@pytest.mark.parametrize("options", [{}, {"encoding": "utf-8"}])
def test_a_huge_line_or_unpacked_size_is_refused(read, monkeypatch, options):
    monkeypatch.setattr(text_file, "MAX_LINE_BYTES", 1000)
    with pytest.raises(InputError, match="a line is over the limit"):
        read(gzip.compress(b"a,b,winner\n" + b"x" * 5000), **options)
    assert len(read(gzip.compress(json.dumps(RECORDS * 50).encode()), **options)) == 150
    monkeypatch.setattr(reader, "MAX_TEXT_BYTES", 2000)
    with pytest.raises(InputError, match=r"over the limit of 0\.002 MB"):
        read(gzip.compress((CSV * 50).encode()), **options)


def test_the_recipes_for_wide_and_ranked_tables():
    pd = pytest.importorskip("pandas")
    page = (ROOT / "docs" / "vote-files.md").read_text(encoding="utf-8")
    tables = {
        "wide": pd.DataFrame({"judge": ["j"], "y vs x": ["y"], "x vs z": [None]}),
        "ranked": pd.DataFrame({"judge": "j", "prompt": 1, "arm": ["x", "y"], "rank": [2, 1]}),
    }
    *_, wide, ranked = re.findall("```python\n(.*?)```", page, re.S)
    for recipe in (wide, ranked):
        exec(recipe, tables)
        assert listed(read_votes(tables.pop("long"))) == [("j", "y", "x", 1)]
