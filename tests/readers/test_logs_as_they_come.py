import json
import re
import shlex
import warnings

import numpy as np
import pyarrow as pa
import pytest

import fastduel as fd
from fastduel.cli.main import main
from fastduel.readers.votes.log import counts_of, groupings_of, split_by
from fastduel.readers.votes.strings import column_of
from fastduel.readers.votes.table import coded
from fastduel.support.checks import InputError
from tests.helpers.paths import CASES

pytestmark = pytest.mark.filterwarnings("error:.*votes again")

CROWD = "id,worker,left,right,winner,lang|1,w,x,y,left,en|1,v,x,y,right,en|2,w,y,z,tie,de"
JUDGE = "ID,model_a,model_b,verdict,error|1,x,y,b,|2,y,z,,timeout|3,q,x,a,"


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(text, name="votes.csv"):
        (tmp_path / name).write_text(text.replace("|", "\n") + "\n", encoding="utf-8")
        return name

    return write


def rows(votes):
    found = zip(votes.evaluator, votes.first, votes.second, votes.outcome, strict=True)
    return [f"{votes.evaluators[e]} {votes.arms[a]}{votes.arms[b]} {y:g}" for e, a, b, y in found]


def test_a_crowd_and_a_judge_make_one_log(file):
    crowd, judge = file(CROWD, "crowd.csv"), file(JUDGE, "judge.csv")
    expected = ["w xy 1", "v xy 0", "w yz 0.5", "gpt xy 0", "gpt qx 1"]
    for options in ({}, {"evaluator": "worker"}, {"unique": ["worker", "id"]}):
        votes = fd.read_votes({"human": crowd, "gpt": judge}, where={"error": ""}, **options)
        assert rows(votes) == expected
    assert votes.codes("id").tolist() == [0, 0, 1, 0, 2]
    assert {key: len(part) for key, part in split_by(votes, "lang", 9).items()} == {
        "": 2,
        "de": 1,
        "en": 2,
    }
    assert fd.read_votes([crowd, judge], skip="").evaluators == ("judge", "v", "w")
    assert fd.read_votes([crowd, judge], skip="", evaluator=False).evaluators == ("everyone",)
    by_file = fd.read_votes({"human": crowd, "gpt": judge}, skip="", evaluator=False)
    assert by_file.evaluators == ("gpt", "human")
    with pytest.raises(InputError, match=r"judge\.csv: line 3: the 'verdict' cell is blank"):
        fd.read_votes([crowd, judge])
    with pytest.raises(InputError, match=r"line 2 of judge\.csv.*'lang' cell is blank"):
        votes.codes("lang")
    with pytest.raises(InputError, match="Did you mean 'worker'"):
        fd.read_votes([crowd, judge], evaluator="wroker")
    with pytest.raises(InputError, match="given twice"):
        fd.read_votes([crowd, f"./{crowd}"])


@pytest.mark.parametrize("seed", range(5))
def test_overlapping_pieces_of_a_log_read_as_the_whole(seed):
    rng = np.random.default_rng(seed)
    choices = {"judge": "uvw", "left": "pq", "right": "rs", "winner": "ab", "lang": "de"}
    cells = {name: rng.choice(list(values), 60) for name, values in choices.items()}
    table = pa.table(cells | {"vote_id": np.arange(60)})
    start, end = sorted(rng.integers(1, 59, 2))
    pieces = [table[:end], table[start:].select(table.column_names[::-1])]
    whole, joined = fd.read_votes(table), fd.read_votes(pieces)
    assert rows(joined) == rows(whole)
    assert [one.codes.tolist() for one in groupings_of(joined)] == [
        one.codes.tolist() for one in groupings_of(whole)
    ]
    chosen = table.filter(cells["lang"] == "d")
    assert rows(fd.read_votes(pieces, where={"lang": "d"})) == rows(fd.read_votes(chosen))


def test_two_judges_who_agree_are_not_copies_of_each_other(file):
    files = {name: file("id,a,b,winner|1,x,y,a|2,x,y,b", f"{name}.csv") for name in "gh"}
    assert len(fd.read_votes(files)) == len(fd.read_votes(files, unique="id")) == 4


def test_counts_in_only_one_file_leave_the_others_single(file):
    files = [file("winner,loser,n|x,y,3", "1.csv"), file("a,b,winner|x,y,b", "2.csv")]
    votes = fd.read_votes(files)
    assert (votes.count.tolist(), votes.has_sides) == ([3, 1], False)


def test_the_public_crowd_and_its_judge_go_together(public_data):
    files = {name: public_data / "votes" / f"llmfao_{name}.csv" for name in ("crowd", "gpt4")}
    assert repr(fd.read_votes(files)).startswith("11,070 votes, 59 arms, 125 evaluators")


@pytest.mark.parametrize(
    ("where", "outcomes"),
    [
        ({"turn": 1}, [1, 0]),
        ({"turn": "1", "ok": True}, [1]),
        ({"turn": [2, None]}, [0.5, 1]),
        ({"Winner": "b"}, [0]),
    ],
)
def test_where_keeps_matching_rows_before_any_is_checked(file, where, outcomes):
    log = file("a,b,winner,turn,ok|x,y,a,1,TRUE|x,y,b,1.0,no|x,y,tie,2,|x,y,a,,|x,,?,01,")
    assert fd.read_votes(log, where=where).outcome.tolist() == outcomes


def test_where_reaches_a_nested_field(file):
    log = [{"winner": name, "loser": "z", "meta": {"lang": name}} for name in "xy"]
    assert fd.read_votes(file(json.dumps(log)), where={"meta.lang": "y"}).arms == ("y", "z")


def test_copies_count_once():
    votes = fd.read_votes(CASES / "duplicate_rows.csv")
    every = fd.read_votes(CASES / "duplicate_rows.csv", unique=False)
    assert (len(every), rows(votes)) == (600, rows(every)[::2])
    assert "Skipped 300 rows" in repr(votes)


@pytest.mark.parametrize(
    ("text", "size"),
    [
        ("a,b,winner|x,y,a|x,y,a", 2),
        ("id,a,b,winner|1,x,y,a|2,x,y,a| 1 ,x,y,a", 2),
        ("id,a,b,winner|,x,y,a|,x,y,a|1,x,y,a", 3),
        ("id,a,b,winner,note|1,x,y,a,p|1,x,y,a,q", 2),
        ("id,a,b,winner,note|1,x,y,a|1,x,y,a|2,x,y,a,p", 2),
        ("at,a,b,winner|2024-01-02 10:00:01,x,y,a|2024-01-02 10:00:01,x,y,a", 1),
        ("id,a,b,winner|1,x,y,a|1,X,y,a|1,\uff58,y,a", 1),
        ("id,winner,loser|1,x,y|1,y,x", 2),
        ("id,a,b,wins_a,wins_b|1,x,y,3,2|1,x,y,3,2", 5),
    ],
)
def test_a_copy_has_an_id_or_a_time_and_differs_in_nothing(file, text, size):
    assert counts_of(fd.read_votes(file(text))).sum() == size


@pytest.mark.parametrize("column", ["date", "prompt_id", "session_id"])
@pytest.mark.parametrize("values", [3, 30, 150])
@pytest.mark.parametrize("judges", [0, 3])
def test_new_votes_that_agree_by_chance_all_count(column, values, judges):
    rng = np.random.default_rng(values)
    cells = {
        "a": rng.choice(["p", "q"], 900),
        "b": rng.choice(["r", "s"], 900),
        "winner": rng.choice(["a", "b"], 900, p=[0.8, 0.2]),
        column: (np.datetime64("2024-01-01") + rng.integers(values, size=900)).astype(str),
    }
    if judges:
        cells["judge"] = rng.integers(judges, size=900)
    assert len(fd.read_votes(pa.table(cells))) == 900


def test_a_date_shows_copies_only_where_they_are_too_many_for_chance(file):
    header, *lines = (CASES / "drift.csv").read_text().splitlines()
    assert len(fd.read_votes(CASES / "drift.csv")) == 1300
    assert len(fd.read_votes(file("|".join([header, *lines, *lines])))) == len(set(lines))


@pytest.mark.parametrize("seed", range(8))
def test_the_quick_numbering_of_ids_agrees_with_the_plain_one(seed):
    rng = np.random.default_rng(seed)
    for ids in ([rng.bytes(16).hex() for _ in range(20)], list(map(str, range(20)))):
        if seed % 2:
            ids.insert(seed, ids[seed])
        cells = pa.chunked_array([ids[:5], ids[5:]], pa.large_string())[seed // 4 :]
        quick, plain = column_of("", cells), coded("", cells.to_pylist(), np.arange(len(cells)))
        assert (quick.texts, quick.codes.tolist()) == (plain.texts, plain.codes.tolist())


def test_a_log_that_was_appended_to_itself_is_found_by_its_questions(file):
    lines = (CASES / "two_games.csv").read_text(encoding="utf-8").splitlines()
    votes = fd.read_votes(file("|".join(lines + lines[1:])), winner=["g1_winner", "g2_winner"])
    assert len(votes) == 960


def test_a_second_vote_under_one_id_is_warned_of_and_can_replace_the_first(file):
    with pytest.warns(UserWarning, match=r"54 rows.*unique=\['judge', 'battle_id'\]"):
        assert len(fd.read_votes(CASES / "revote.csv")) == 454
    log = file(
        "id,judge,a,b,winner|1,u,x,y,a|1,v,x,y,a|1,u,x,y,b|,u,x,z,a|,u,x,z,b|1,,x,y,a|1,,x,y,b"
    )
    votes = fd.read_votes(log, unique=["judge", "id"], anonymous="n")
    assert rows(votes) == ["v xy 1", "u xy 0", "u xz 1", "u xz 0", "n xy 1", "n xy 0"]


@pytest.mark.parametrize(
    "text",
    [
        "id,judge,a,b,winner|1,u,x,y,a|1,u,y,x,a",
        "id,judge,a,b,winner,facet|1,u,x,y,a,style|1,u,x,y,b,truth",
        "id,a,b,winner|1,x,y,a|1,x,y,b",
    ],
)
def test_both_orders_two_aspects_and_unnamed_voters_are_no_second_votes(file, text):
    assert len(fd.read_votes(file(text))) == 2


def test_the_cure_for_second_votes_keeps_both_orders(file):
    log = file("id,judge,a,b,winner|1,u,x,y,a|1,u,y,x,a|1,u,x,y,b")
    with pytest.warns(UserWarning, match=r"unique=\['judge', 'id', 'a', 'b'\]"):
        fd.read_votes(log)
    assert rows(fd.read_votes(log, unique=["judge", "id", "a", "b"])) == ["u yx 1", "u xy 0"]


def test_each_winner_column_is_a_vote(file):
    log = file("judge,a,b,g1,g2|u,x,y,a,b|u,y,z,tie,error|u,x,z,b,a")
    options = {"winner": ["g1", "g2"], "skip": "error"}
    straight = ["u xy 1", "u xy 0", "u yz 0.5", "u xz 0", "u xz 1"]
    assert rows(fd.read_votes(log, **options)) == straight
    turned = ["u xy 1", "u yx 0", "u yz 0.5", "u xz 0", "u zx 1"]
    assert rows(fd.read_votes(log, **options, swapped="g2")) == turned
    log = file("judge,a,b,g1,g2|u,x,y,x,x")
    assert rows(fd.read_votes(log, **options, swapped="g2")) == ["u xy 1", "u yx 0"]


@pytest.mark.parametrize(
    ("text", "options", "outcomes", "counts"),
    [
        ("a,b,wins_a,wins_b,ties,both_bad,tie_rate|x,y,3,2,1,4,0.5", {}, [1, 0, 0.5], [3, 2, 5]),
        ("a,b,wins_a,wins_b,ties_good,ties_bad,total_ties|x,y,3,0,1,4,5", {}, [1, 0.5], [3, 5]),
        ("a,b,p,q,r,s,t|x,y,3,0,1,1,1", {"count": list("pqrst")}, [1, 0.5], [3, 3]),
        ("a,b,wins_a,wins_b,n|x,y,3,2,5", {}, [1, 0], [3, 2]),
        ("a,b,wins_a,wins_b,weight|x,y,3,2,2", {}, [1, 0], [6, 4]),
        ("a,b,winner,sampleWeight|x,y,a,0.5", {}, [1], [0.5]),
        ("a,b,winner,n_comparisons|x,y,a,7", {}, [1], [7]),
        ("a,b,winner,token_count,weight_class|x,y,a,7,heavy", {}, [1], [1]),
        ("a,b,winner,rater_count|x,y,a,7", {"count": False}, [1], [1]),
        ("home,away,home_score,away_score|A,B,3,0|A,B,2,2|A,B,9,10", {}, [1, 0.5, 0], [1, 1, 1]),
        ("home_team,away_team,away_goals,home_goals|x,y,1,0|x,y,NA,NA", {"skip": "NA"}, [0], [1]),
        ("a,b,score_a,score_b|x,y,-1,-2.5", {"winner": ["score_b", "score_a"]}, [1], [1]),
        ("home,away,home_score,away_score|x,y,1,0|x,y,,2", {"skip": ""}, [1], [1]),
        ("a,b,score_a,score_b,winner|x,y,9,1,b", {}, [0], [1]),
        ("a,b,winner|Ash,Elm,ash|Ash,Elm,ELM", {}, [1, 0], [1, 1]),
    ],
)
def test_ties_weights_and_scores(file, text, options, outcomes, counts):
    votes = fd.read_votes(file(text), **options)
    assert (votes.outcome.tolist(), counts_of(votes).tolist()) == (outcomes, counts)


def test_spellings_of_an_arm_are_merged_unless_they_meet(file):
    log = file("judge,winner,loser|u,GPT 4,m|U,gpt4,M|u,gpt4,v1 1|u,m,M|u,v11,m")
    votes = fd.read_votes(log)
    assert (votes.arms, votes.evaluators) == (("M", "gpt4", "m", "v1 1", "v11"), ("U", "u"))
    assert len(fd.read_votes(log, exact_names=True).arms) == 6
    many = fd.read_votes(file("winner,loser|" + "|".join(f"a{n},z|A{n},z" for n in range(30))))
    assert all(f"'a{n}' as 'A{n}'" in repr(many) for n in range(30))


@pytest.mark.parametrize(
    ("text", "options", "said", "unsaid"),
    [
        (CROWD, {"where": {"lang": "fr"}}, "no 'lang' cell is 'fr'.*'de', 'en'", "skip"),
        (CROWD, {"where": {"lang": "de", "id": 1}}, "no row meets", "skip"),
        (CROWD, {"where": "lang=en"}, "must be a dict", "skip"),
        (CROWD, {"unique": "idd"}, "Did you mean 'id'", "skip"),
        ("a,b,winner,rater_count|x,y,a,7", {}, "--count rater_count.*--no-count", "skip"),
        ("winner,loser,count|x,y,1|x,y,2|x,y,3|x,y,4", {}, "may be a weight", "skip"),
        ("winner,loser,weight|x,y,|x,y,|x,y,3", {}, "'weight' cell is blank", "skip"),
        ("a,b,score_a,score_b|x,y,1,2", {}, "--winner score_a --winner score_b", "--first"),
        ("a,b,a_goals,b_goals|x,y,1,2", {"winner": "a_goals"}, "--winner b_goals", "two ends"),
        ("club_a,club_b,xg_a,xg_b,winner|x,y,1,2,a|x,y,3,4,a", {}, "--first club_a", "--first xg"),
        ("a,b,g1_winner,g2_winner|x,y,a,b", {}, "--winner g1_winner --winner g2_winner", "skip"),
        ("a,b,a_wins,b_wins|x,y,1,0", {"winner": ["a_wins", "b_wins"]}, "one vote", "skip"),
        ("a,b,winner|ash,elm,elm|ash,cedar,cedra", {}, "correct it", "skip"),
        ("a,b,winner|ash,elm,elm|ash,fir,elm", {}, "correct it", "skip"),
        ("a,b,winner|x,y,a|x,y,b|x,y,x", {}, "unknown label 'x'", "skip"),
        ("a,b,winner,tie|x,y,a,?", {}, "write 1 or 0", "skip"),
        ("a,b,winner|x,y,tie|tie,x,tie|x,y,x", {}, "rename the arm", "--tie"),
    ],
)
def test_an_error_offers_only_cures_that_read_the_log_rightly(file, text, options, said, unsaid):
    with pytest.raises(InputError, match=said) as error:
        fd.read_votes(file(text), **options)
    assert unsaid not in str(error.value)


@pytest.mark.parametrize(
    ("command", "leader", "size"),
    [
        ("judge_error_tie.csv --where error=", "ash", None),
        ("revote.csv --unique judge --unique battle_id", "ash", 400),
        ("two_games.csv --winner g1_winner --winner g2_winner", "birch", 960),
        ("spellings.csv", "Ash", 203),
        ("four_counts.csv", "ash", 415),
        (
            "four_counts.csv --count wins_a --count wins_b --count ties --count ties_bothbad",
            "ash",
            415,
        ),
        ("sample_weight.csv", "q", None),
        ("humans=spellings.csv gpt=four_counts.csv", "Ash", 618),
    ],
)
def test_the_command_gets_the_cases_right(command, leader, size, capsys, monkeypatch):
    monkeypatch.chdir(CASES)
    assert main(["fit", *shlex.split(command), "--format", "json"]) == 0
    arms = json.loads(capsys.readouterr().out)["arms"]
    assert arms[0]["arm"] == leader
    assert size is None or sum(arm["votes"] for arm in arms) == 2 * size


def test_blank_cells_are_a_part_of_their_own():
    with warnings.catch_warnings(action="ignore"):
        fits = fd.fit(CASES / "judge_error_tie.csv", by="error")
    assert (list(fits), fits[""].arms["arm"][0].as_py()) == (["", "timeout"], "ash")


@pytest.mark.parametrize(
    "command",
    [
        "fit v.csv --by a --by b",
        "fit v.csv --evaluator a --no-evaluator",
        "fit v.csv --no-cluster --cluster a",
        "fit v.csv --header --no-header",
        "run --horizon 10 --horizon 20",
        "sweep s.toml --out a --out b",
        "plot d --metric a --metric b",
    ],
)
def test_a_repeated_flag_drops_no_value(command, capsys):
    with pytest.raises(SystemExit):
        main(command.split())
    assert re.search("takes one value|disagree", capsys.readouterr().err)
