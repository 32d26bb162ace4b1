"""Delimited files that are read, and the errors for those that are not."""

import pytest
from support.delimited import CLEAN

import evalpolicy
from evalpolicy import DataError
from evalpolicy.limits import DEFAULT_LIMITS, Limits

POLICY = {"positive_class": "a", "threshold": 0.5, "rules": ["recall >= 0.5"]}


@pytest.fixture
def refusal(write):
    def message(text, *, limits=DEFAULT_LIMITS, **keys):
        with pytest.raises(DataError) as caught:
            evalpolicy.check(POLICY | keys, write("t.csv", text), limits=limits)
        assert str(caught.value).startswith("t.csv")
        return str(caught.value)

    return message


@pytest.mark.parametrize(
    ("text", "words"),
    [
        *(
            (CLEAN + f"a,{cell}\n", "unreadable score: line 4")
            for cell in ("", "NaN", "inf", "-1e999", "NA", "high")
        ),
        ('label,score\na,"1,234"\nb,2\n', "line 2 ('1,234')"),
        (
            CLEAN + ",0.5\nNA,0.5\n",
            "column 'label': 2 rows with a missing label: line 4, line 5 ('NA')",
        ),
        (CLEAN + "a,0,95\n", "1 row with more fields than the header: line 4"),
        ("label,score,site\na,0.9,x\nb,0,95,y\n", "more fields than the header: line 3"),
        ('label;score;site\n"a";0.9;1;\n"b";0.1;2;\n', "2 rows with more fields"),
        (CLEAN + "a\n", "too few fields to hold the needed columns: line 4"),
        ('label,score,note\na,0.9,"open\nb,0.9,x\nb,0.1,y\n', "line 2 has a stray quote"),
        ('label,score,note\na,0.9,5" disk\nb,0.9,3" disk\nb,0.1,y\n', "line 2 has a stray quote"),
        ('label,score,note\nb,0.1,x\na,0.9,"open\n\nb,0.9,shut"\n', "line 3 has a stray quote"),
        ('note,label,score\n"open,b,0.9\nshut",a,0.9\nx,b,0.1\n', "line 2 has a stray quote"),
        (
            'label,score,"note\n' + "a,0.1,x\n" * 4 + "a,0.9,x\nb,0.1,x\n",
            "line 1 has a stray quote",
        ),
        ('label,score,"note\na,0.1,x"\na,0.9,x\nb,0.1,x\n', "line 1 has a stray quote"),
        ('label,score,note\na,0.9,x"""\nb,0.1,y"\n', "line 2 has a stray quote"),
        (
            "a,0.1\n" + CLEAN,
            "line 1 looks like a prediction, but the header comes after it, in line 2",
        ),
        ("a,0.1\na,0.2\nlabel,score\nz,0.1\n", "line 1 looks like a prediction"),
        (
            "label,scores\na,1\n",
            "the columns are 'label' and 'scores'\n  help: Did you mean 'scores'?",
        ),
        ("label,score,Score\na,1,0\n", "two columns are named 'score'"),
        (CLEAN + "Total,1.2\n", "line 4 ('Total') looks like a totals row"),
        ("label,score\n", "no rows"),
        ("label,score", "no rows"),
        ("", "no rows"),
        (
            CLEAN.encode() + b"\xe9,0.1\n",
            "line 4 is not UTF-8 text\n  help: Save the file as UTF-8, or name its",
        ),
        (CLEAN.encode("utf-16"), "--encoding"),
        (CLEAN.encode("utf-16-le"), "--encoding"),
    ],
)
def test_what_stops_a_run(refusal, text, words):
    assert words in refusal(text)


def test_all_faults_of_a_file_come_in_one_run(refusal):
    text = "id,label,score,w,n\n1,a,0.9,1,1\n\n2,b,,1,1\n3,,0.1,1,1\n4,b,0.1,-1,1\n5,b,0.1,1,1.5\n1,c,0.1,1,1\n"
    message = refusal(
        text + "7,b,0,1,1,1\n ,b,0.1,1,1\n", columns={"id": "id", "weight": "w", "count": "n"}
    )
    for words in (
        "unreadable score: line 4",
        "missing label: line 5",
        "column 'w': 1 row with a negative weight: line 6",
        "fractional count: line 7 ('1.5')",
        "repeated id: line 2 ('1'), line 8 ('1')",
        "'c' (1, first at line 8)",
        "more fields than the header: line 9",
        "no id: line 10",
    ):
        assert words in message


def test_many_faults_are_counted_and_the_first_few_shown(write, run):
    write("p.yaml", "positive_class: a\nthreshold: 0.5\nrules: [recall >= 0.5]\n")
    done = run("check", "p.yaml", write("t.csv", CLEAN + "a,\n" * 1200))
    assert (done.code, done.out) == (2, "")
    assert "1,200 rows" in done.err
    assert "line 4, line 5, line 6, line 7, line 8, ..." in done.err


def test_counts_too_large_to_add_are_refused(refusal):
    assert "a count above" in refusal(
        "label,score,n\na,1,1e308\na,1,1e308\nb,0,1\n", columns={"count": "n"}
    )


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-8-sig"])
def test_a_named_encoding(write, encoding):
    data = write("t.csv", CLEAN.replace("a,", "é,").encode(encoding))
    assert (
        evalpolicy.check(POLICY | {"positive_class": "é"}, data, encoding=encoding).metrics["tp"]
        == 1
    )


def test_prose_with_commas_is_not_taken_for_swallowed_predictions(write, refusal):
    keys = {"columns": {"prediction": "guess"}}
    policy = {"positive_class": "a", "rules": ["recall >= 0.5"]} | keys
    write("t.csv", 'text,label,guess\n"one, two, three\nfour",a,a\nx,b,b\n')
    assert evalpolicy.check(policy, "t.csv").metrics["rows"] == 2
    with pytest.raises(DataError, match="line 2 has a stray quote"):
        evalpolicy.check(policy, write("t.csv", 'text,label,guess\n"x,a,b\ny",a,a\nx,b,b\n'))


@pytest.mark.parametrize("rows_before", range(300, 400, 7))
def test_a_quoted_field_of_nearly_a_chunk_after_short_lines(write, rows_before):
    text = "label,score,note\n" + "b,0.1,\n" * rows_before
    text += 'a,0.9,"' + "a line\n" * 130 + '"\n' + "a,0.9,\n" * 200
    limits = Limits(chunk_bytes=1000, chunk_lines=20)
    metrics = evalpolicy.check(POLICY, write("t.csv", text), limits=limits).metrics
    assert (metrics["tp"], metrics["tn"]) == (201, rows_before)


def test_a_quoted_field_that_reads_as_rows_is_pointed_to_parquet(refusal):
    assert "as Parquet" in refusal('label,score,note\na,0.9,"one\nb,0.1,two"\nb,0.1,x\n')


def test_faults_keep_their_lines_across_chunks(refusal, write):
    limits = Limits(chunk_bytes=50)
    assert "score: line 44 ('x'), line 85 ('x')" in refusal(
        CLEAN + ("a,0.5\r\n" * 40 + "b,x\r\n") * 2, limits=limits
    )
    assert "line 44 has a stray quote" in refusal(
        CLEAN + "a,0.5\n" * 40 + '"b,0.5\n' + "a,0.5\n" * 40, limits=limits
    )
    json_lines = '{"label": "a", "score": 0.5}\n' * 9 + '\n{"label": "b"}\n'
    with pytest.raises(DataError, match="score: line 11"):
        evalpolicy.check(POLICY, write("t.jsonl", json_lines), limits=limits)


def test_numbers_with_a_rival_reading_are_refused(refusal):
    assert "line 3 ('10')" in refusal("label,score\n1,90%\n1,10\n0,5%\n")
    assert "thousands: line 3" in refusal(
        "label;score;n\n1;1;50\n1;0;1.000\n0;0;5\n", columns={"count": "n"}
    )


def test_labels_in_scientific_notation(write):
    text = "label,score\n1.000000000000000000e+00,0.1\n1,0.9\n0.0e+00,0.1\n0,0.2\n"
    assert vars(evalpolicy.check(POLICY | {"positive_class": 1}, write("t.csv", text)).counts) == {
        "tp": 1,
        "fp": 0,
        "fn": 1,
        "tn": 2,
    }
