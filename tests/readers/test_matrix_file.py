import io
import os
import pickle
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

from fastduel.readers.matrix_file import MAX_FILE_BYTES, read_matrix
from fastduel.support.checks import InputError

P = np.array([[0.5, 0.6, 0.75], [0.4, 0.5, 0.2], [0.25, 0.8, 0.5]])
BASIC = "0.5,0.6,0.75\n0.4,0.5,0.2\n0.25,0.8,0.5\n"
SPACED = BASIC.replace(",", " ")
ABC = ("a", "b", "c")


def labelled(*names, rows=BASIC):
    return "".join(f"{n}{row}\n" for n, row in zip(names, rows.splitlines(), strict=True))


NAMED = labelled("a,", "b,", "c,")


def saved(save, *arrays, **options):
    stream = io.BytesIO()
    save(stream, *arrays, **options)
    return stream.getvalue()


def zipped(name, content):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        archive.writestr(name, content)
    return stream.getvalue()


HUGE_NPY = saved(
    np.lib.format.write_array_header_1_0,
    {"descr": "<f8", "fortran_order": False, "shape": (10**6, 10**6)},
)


def short_id(value):
    return ascii(value)[:40]


@pytest.fixture
def read(tmp_path):
    def read_content(content, **options):
        path = tmp_path / "prefs.dat"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_matrix(path, **options)

    return read_content


@pytest.mark.parametrize(
    "content",
    [
        BASIC,
        SPACED,
        BASIC.replace(",", "\t"),
        BASIC.replace(",", "\t\t"),
        BASIC.replace(",", " , "),
        BASIC.replace("\n", ",,\n,,,,\n\n"),
        labelled(",", ",", ","),
        "sep=;\n" + BASIC.replace(",", ";").replace(".", ","),
        SPACED.replace(".", ","),
        BASIC + "\x1a",
        "3\n" + BASIC,
        "3 3\n" + SPACED,
        "Table 1\n\n" + SPACED,
        "My preference matrix\n" + SPACED,
        "Rankers, 2024\n" + BASIC + "End of report\n",
        "# note\n" + BASIC.replace("\n", " # why, 1\n"),
        BASIC.replace("0.5", ""),
        BASIC.replace("0.5", "0"),
        BASIC.replace("0.5", "½"),
        SPACED.replace("0.5", "NA"),
        SPACED.replace("0.5", "   "),
        "50%,60%,75%\n40%,50%,20%\n25%,80%,50%",
        "50 % 60 % 75 %\n40 % 50 % 20 %\n25 % 80 % 50 %",
        "50 60 75\n40 50 20\n25 80 50",
        saved(np.savetxt, P, header="made by a script"),
        saved(np.save, np.asfortranarray(P)),
        saved(np.save, P.astype(">f4")),
        saved(np.savez_compressed, p=P, seeds=np.arange(4)),
    ],
    ids=short_id,
)
def test_layouts_without_names(read, content):
    matrix = read(content)
    np.testing.assert_allclose(matrix.preferences, P, atol=1e-7)
    assert matrix.names is None


@pytest.mark.parametrize(
    ("content", "names"),
    [
        ("a,b,c\n" + BASIC, ABC),
        ("a b c\n" + SPACED, ABC),
        (NAMED, ABC),
        (",a,b,c\na,,0.6,0.75\nb,,,0.2\nc,,,\n", ABC),
        ("Title\n,a,b,c\na\nb,40\nc,25,80\n", ABC),
        ("arm;a;b;c\na;0,5;0,6;0,75\nb;-;0,5;0,2\nc;-;-;0,5\n", ABC),
        (("arm,a,b,c\n" + NAMED).replace(",", ",,"), ABC),
        (",e\u0301,b,c\n" + labelled("é,", "b,", "c,"), ("é", "b", "c")),
        ("Title\n3\narm,a,b,c\n" + NAMED, ABC),
        (",a,b,c\n" + NAMED.replace("0.5", ""), ABC),
        (",a,b,c\n" + "\n".join(reversed(NAMED.splitlines())), ABC),
        ("Three search rankers\n" + NAMED.replace(",", " "), ABC),
        (",0,1,2\n" + NAMED, ABC),
        (",a,b,c\n" + labelled("0,", "1,", "2,"), ABC),
        ("0,1,2\n" + BASIC, ("0", "1", "2")),
        (labelled("1,", "2,", "3,"), ("1", "2", "3")),
        (",0,1,2\n" + labelled("0,", "1,", "2,"), ("0", "1", "2")),
        (",0,1,2\n" + labelled("0,", "1,", "2,").replace("0.5", ""), ("0", "1", "2")),
        (",007,1e3,NA\n" + labelled("007,", "1e3,", "NA,"), ("007", "1e3", "NA")),
        ("id,7,30,best\n" + labelled("7,", "30,", "best,"), ("7", "30", "best")),
        ('"V1" "V2" "V3"\n' + labelled('"1" ', '"2" ', '"3" ', rows=SPACED), ("V1", "V2", "V3")),
        ('"","a.1","X2","c"\n' + labelled('"a-1",', '"2",', '"c",'), ("a-1", "2", "c")),
        ('"# 1" "a # b" "c d"\n' + SPACED, ("# 1", "a # b", "c d")),
        (labelled("C#,", "run #2,", '"x, ""y""",'), ("C#", "run #2", 'x, "y"')),
        (labelled("m 1,", "m 2,", "m 3,").replace(",", "\t"), ("m 1", "m 2", "m 3")),
    ],
    ids=short_id,
)
def test_layouts_with_names(read, content, names):
    matrix = read(content)
    np.testing.assert_allclose(matrix.preferences, P)
    assert matrix.names == names


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (",0.7\n0.3,", 0.7),
        ("2\n0,1\n0,0", 1),
        ("50 50\n50 50", 0.5),
        (";0,7\n0,3;", 0.7),
        (",0,1\n0,0.5,0.7\n1,0.3,0.5", 0.7),
        ("0.5 0.33\n0.66 0.5", 0.335),
        ("0.5 0.334\n0.667 0.5", 0.3335),
        ("0.5 0.0123\n0.988 0.5", 0.01215),
        ("0.5 1.000\n0.001 0.5", 0.9995),
        ("50 33\n66 50", 0.335),
    ],
)
def test_two_arms_and_forgiven_rounding(read, content, expected):
    np.testing.assert_allclose(read(content), [[0.5, expected], [1 - expected, 0.5]])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "found no matrix"),
        ("0.5", "at least 2 arms"),
        ("#\n0.5 0.525\n0.465 0.5", r"0.525 \(line 2, column 2\) and 0.465 \(line 3, column 1\)"),
        ("0.5 0.5\n0.495 0.5", "sum to 0.995"),
        ("0.5 0.6\n0.5 0.5", "sum to 1.1"),
        ("50% 52.5%\n46.5% 50%", "sum to 99, not 100"),
        ("0.5 0.5\n" * 3, "not square.*3 rows of 2"),
        ("0.5 0.5 0.5\n" * 2, "not square.*2 rows of 3"),
        (BASIC.replace(",0.2\n", "\n"), "line 2 has 2 cells but line 1 has 3"),
        (BASIC.replace("0.6", "0.6o"), "line 1 has '0.6o'"),
        (BASIC.replace("0.8", "0_8"), "line 3, column 2 is '0_8'"),
        (BASIC.replace("0.6", "nan"), "line 1, column 2 is 'nan'"),
        (BASIC.replace("0.6", ""), "line 1, column 2 is empty"),
        (BASIC.replace("0.6", "-0.6"), "negative"),
        (BASIC.replace("0.6", "1e308"), "too large"),
        (BASIC.replace("0.6", "6"), "above 1.*correct it$"),
        (BASIC.replace("0.5", "1"), "diagonal"),
        ("4\n" + BASIC, "line 1 gives the size as 4"),
        ("a,b,a\n" + BASIC, "'a' is used twice"),
        ("a,,c\n" + BASIC, "arm 2 of 3 has no name"),
        ("a,b,c,d\n" + BASIC, "4 names for 3 columns"),
        (",a,b,d\n" + NAMED, "'c' on line 4 is not in the header"),
        (labelled("my a ", "my b ", "my c ", rows=SPACED), "in quotes"),
        (NAMED + "Total,1.15,1.9,1.45", "4 rows of 3 numbers.*no totals"),
        (",a,b,Total\na,,3,3\nb,2,,2\nTotal,2,3,", "remove the totals"),
        (BASIC.replace("0.5", "#DIV/0!", 1), "line 1, column 1 is '#DIV/0!'"),
        ("0 6 3\n4 0 1\n1 4 0", "counts=True.*--counts"),
        ("0.5 " * 300_000, "too long for a matrix of up to 2,000 arms"),
        ("0.5 0.5\n" * 3000, "too many lines"),
        (zipped("xl/workbook.xml", ""), "xlsx.*CSV"),
        (bytes(range(256)), "binary"),
        (pickle.dumps(P), "found no matrix|binary"),
        (saved(np.save, P.astype(object)), "pickle"),
        (saved(np.save, P.astype(complex)), "complex"),
        (saved(np.save, P)[:-8], "cut short"),
        (saved(np.savez, P)[:-30], "cut short"),
        (saved(np.savez, p=P, q=P), r"which of \['p', 'q'\]"),
        (saved(np.save, np.where(P == 0.2, np.nan, P)), r"cell \[1, 2\] is 'nan'"),
        (saved(np.savez, P[0]), r"the shape is \(3,\)"),
        (HUGE_NPY, "not 1,000,000"),
        (zipped("p.npy", HUGE_NPY), "not 1,000,000"),
    ],
    ids=lambda value: short_id(value) if isinstance(value, str) else "binary",
)
def test_bad_content_names_the_file_and_cause(read, content, message):
    with pytest.raises(InputError, match=f"prefs.dat: .*{message}"):
        read(content)


@pytest.mark.parametrize(
    "content",
    ["0 6 3\n4 0 1\n1 4 0", ",1.5,3\n1,,1\n1,4,", ",0,1,2\n0,,6,3\n1,4,,1\n2,1,4,"],
)
def test_counts_become_shares_of_wins(read, content):
    np.testing.assert_allclose(read(content, counts=True), P)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a b c\n0 6 0\n4 0 1\n0 4 0", r"line 2, column 'c'.*line 4, column 'a'.*never played"),
        (BASIC, "wins over itself"),
        ("0;1,500\n900;0", "thousands"),
        (";1,500\n2.5;", "thousands"),
        (",3,4\n3,,5\n4,2,", "names or win counts"),
    ],
)
def test_bad_counts(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content, counts=True)


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_unicode_encodings_and_line_ends(read, encoding, mark, line_end):
    content = (mark + '"一",é,🙂\n' + BASIC).replace("\n", line_end).encode(encoding)
    for options in ({}, {"encoding": encoding}):
        matrix = read(content, **options)
        np.testing.assert_allclose(matrix.preferences, P)
        assert matrix.names == ("一", "é", "🙂")


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("cp1252", ("café", "Müller", "œuvre")),
        ("cp1251", ("Москва", "Питер", "Казань")),
        ("shift_jis", ("東京", "大阪", "札幌")),
    ],
)
def test_windows_encodings(read, encoding, names):
    matrix = read((",".join(names) + "\n" + BASIC).encode(encoding))
    assert matrix.names == names
    assert "The text is read as" in matrix.notes[0]


def test_missing_and_oversized_files(tmp_path):
    path = tmp_path / "big.csv"
    with pytest.raises(FileNotFoundError):
        read_matrix(path)
    with path.open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    with pytest.raises(InputError, match="limit of 128 MB"):
        read_matrix(path)


def test_reader_imports_nothing_slow():
    code = "import sys, fastduel.readers.matrix_file; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numba", "pyarrow", "scipy"} & set(loaded)


@pytest.fixture
def public():
    if not os.environ.get("FASTDUEL_DATA"):
        pytest.skip("set FASTDUEL_DATA to the folder of public data")
    return Path(os.environ["FASTDUEL_DATA"], "matrices")


@pytest.mark.parametrize("name", ["six_rankers", "cyclic", "arithmetic", "mslr5_non_condorcet"])
def test_public_text_matrices(public, name):
    path = public / f"{name}.txt"
    np.testing.assert_array_equal(read_matrix(path), np.loadtxt(path))


def test_public_archive(public):
    path = public / "mslr136_informational.npz"
    with np.load(path) as archive:
        np.testing.assert_array_equal(read_matrix(path), archive["PMat"])


def test_public_typing_error(public):
    with pytest.raises(InputError, match=r"0\.525 .* and 0\.465 .* sum to 0\.99,"):
        read_matrix(public / "mslr5_condorcet_typo.txt")
