"""A folder is read only if its files are its rows, and what is no file of rows gets an error of its
own.
"""

import gzip
import json
import os
import resource
import socket
import stat
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from support.formats import FILES, FIXED, counts, same_as_frame, table

import evalpolicy
from evalpolicy import DataError
from evalpolicy.limits import Limits

ROWS = "label,score\n1,0.9\n0,0.1\n"
ONE_PART = (1, 0, 0, 1)
TWO_PARTS = (2, 0, 0, 2)
PART = "t/data/day=1/part-0.csv"
TABLES = {
    "a Delta table": {"t/_delta_log/00000000000000000000.json": "{}"},
    "a Hudi table": {"t/.hoodie/hoodie.properties": ""},
    "a Spark stream": {"t/_spark_metadata/0": "v1"},
    "an Iceberg table": {"t/metadata/v1.metadata.json": '{"format-version": 2}'},
    "Iceberg": {
        "t/metadata/00001-a.gz.metadata.json": gzip.compress(b"{}"),
        "t/metadata/snap-1-a.avro": "Obj",
    },
}


def refusal(data):
    with pytest.raises(DataError) as error:
        counts(data)
    return str(error.value)


@pytest.mark.parametrize("kind", TABLES)
def test_a_table_with_a_log_is_refused_however_it_is_reached(write, monkeypatch, kind):
    write(PART, ROWS)
    for name, content in TABLES[kind].items():
        write(name, content)
    for folder in ("links/to-folder", "links/to-file"):
        os.makedirs(folder)
    os.symlink(os.path.abspath("t/data/day=1"), "links/to-folder/day")
    os.symlink(os.path.abspath(PART), "links/to-file/a.csv")
    for data in [
        ".",
        "t",
        "t/data",
        "t/data/day=1",
        PART,
        [PART],
        *Path("links").glob("*"),
        *Path("links").glob("*/*"),
    ]:
        message = refusal(data)
        assert kind in message
        assert "export the current rows" in message
    monkeypatch.chdir("t/data/day=1")
    assert kind in refusal(".")
    assert kind in refusal("part-0.csv")


def test_a_table_whose_files_are_links_to_a_cache_is_refused(write):
    write("cache/a.csv", ROWS)
    write("t/_delta_log/0.json", "{}")
    os.symlink("../cache", "t/day=1")
    os.symlink("../cache/a.csv", "t/a.csv")
    assert "Delta" in refusal("t/day=1")
    assert "Delta" in refusal("t/a.csv")
    assert counts("cache") == ONE_PART


@pytest.mark.parametrize(
    "neighbour",
    [
        "metadata",
        "metadata/notes.json",
        "metadata/v1.metadata.json",
        "other/_delta_log/0.json",
        "_temporary/0/a.csv",
    ],
)
def test_a_folder_is_not_refused_for_its_neighbours(write, neighbour):
    write(PART, ROWS)
    write(f"t/{neighbour}", '{"model": "forest"}')
    assert counts("t/data") == counts(PART) == ONE_PART


def test_the_partitions_and_files_of_an_unfinished_job_are_refused(write):
    write("out/day=1/site=a/part-0.csv", ROWS)
    write("out/part-0.csv", ROWS)
    write("out/_temporary/0/task_1/part-1.csv", ROWS)
    for data in [
        "out/day=1/site=a",
        "out/day=1/site=a/part-0.csv",
        "out/part-0.csv",
        "out/_temporary/0/task_1",
    ]:
        assert "out is still being written" in refusal(data)


def test_the_folders_above_are_looked_at_once_for_all_parts(write, monkeypatch):
    parts = [write(f"a/b/c/{number}.csv", ROWS) for number in range(30)]
    is_folder = os.path.isdir
    asked = []
    monkeypatch.setattr(os.path, "isdir", lambda path: asked.append(str(path)) or is_folder(path))
    assert counts(parts) == (30, 0, 0, 30)
    logs = [path for path in asked if path.endswith("_delta_log")]
    assert len(logs) == len(Path(parts[0]).absolute().parents)


def part(write_id, task=0):
    return f"part-{task:05}-tid-{write_id}-c000.csv"


def commit(added=(), removed=()):
    return json.dumps({"added": list(added), "removed": list(removed)})


COMMITTED = {"_started_1": "", "_committed_1": commit([part(1)]), part(1): ROWS, "_SUCCESS": ""}
OVERWRITE = {"_started_2": "", "_committed_2": commit([part(2)], [part(1)]), part(2): ROWS}


def databricks(write, changes):
    for name, content in (COMMITTED | changes).items():
        if content is not None:
            write(f"out/day=1/{name}", content)
    return sorted(Path("out/day=1").glob("*.csv"))


@pytest.mark.parametrize(
    ("changes", "wanted"),
    [
        ({}, ONE_PART),
        ({"_started_2": "", "_committed_2": commit([part(2)]), part(2): ROWS}, TWO_PARTS),
        (OVERWRITE | {part(1): None}, ONE_PART),
        (
            {
                part(7): ROWS,
                "_committed_vacuum8": commit(removed=["_committed_7", "_committed_vacuum8"]),
            },
            TWO_PARTS,
        ),
        ({"_started_7": "", "_committed_vacuum8": commit(removed=["_started_7"])}, ONE_PART),
    ],
)
def test_a_databricks_folder_of_committed_files_is_read(write, changes, wanted):
    files = databricks(write, changes)
    assert counts("out") == counts(files) == wanted


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"_started_2": ""}, "started and never committed (_started_2)"),
        (OVERWRITE, f"a later write replaced ({part(1)})"),
        ({part(1, task=1): ROWS}, f"never committed ({part(1, task=1)})"),
        ({"_committed_1": ""}, "cannot be read (_committed_1)"),
        ({"_committed_1": "[1]"}, "cannot be read (_committed_1)"),
    ],
)
def test_a_databricks_folder_with_other_files_is_refused_as_is_a_glob_in_it(write, changes, words):
    files = databricks(write, changes)
    for data in ("out", files):
        assert "Databricks" in refusal(data)
        assert words in refusal(data)


def test_one_file_can_be_named_in_a_databricks_folder_that_is_not_whole(write):
    databricks(write, {"_committed_1": commit([part(1), part(1, task=1)])})
    assert f"a committed file missing ({part(1, task=1)})" in refusal("out")
    write("out/day=1/renamed.csv", ROWS)
    assert "never committed (renamed.csv)" in refusal("out")
    assert counts("out/day=1/renamed.csv") == ONE_PART


def bind(path):
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(path)


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (os.mkfifo, "out/b is a named pipe"),
        (bind, "out/b is a socket"),
        (lambda path: os.symlink(os.devnull, path), "out/b is a device"),
        (lambda path: os.symlink(".", path), "out/b is a link loop: it leads back to out"),
        (lambda path: os.symlink("..", path), "is a link loop"),
        (lambda path: os.symlink("b", path), "out/b is a link loop"),
        (lambda path: os.symlink("gone", path), "out/b is a link to nothing"),
        (
            lambda path: os.symlink("a", path),
            "out/b is given twice: it is the same folder as out/a",
        ),
        (
            lambda path: os.symlink("a/t.csv", path),
            "out/b is given twice: it is the same file as out/a/t.csv",
        ),
        (
            lambda path: os.link("out/a/t.csv", path),
            "out/b is given twice: it is the same file as out/a/t.csv",
        ),
    ],
)
def test_an_entry_that_is_no_part_is_named(write, make, words):
    write("out/a/t.csv", ROWS)
    make("out/b")
    assert words in refusal("out")


def test_links_to_different_files_and_copies_are_read(write):
    write("out/a.csv", ROWS)
    os.symlink("../" + write("b.csv", ROWS), "out/b.csv")
    assert counts("out") == TWO_PARTS


def test_closed_standard_input(write, run, monkeypatch):
    monkeypatch.setattr(sys, "stdin", None)
    done = run("check", write("p.yaml", json.dumps(FIXED)), "-")
    assert done.code == 2
    assert "standard input is closed" in done.err


def test_a_missing_temporary_folder_is_blamed(write, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", "gone")
    message = refusal(write("t.parquet.gz", FILES["t.parquet.gz"](table())))
    assert "to the temporary folder gone" in message
    assert "TMPDIR" in message


@pytest.mark.parametrize(("room", "code"), [(resource.RLIM_INFINITY, 0), (100, 2)])
def test_temporary_files_are_gone_at_exit_also_when_there_is_no_room(write, room, code):
    os.mkdir("spools")
    write("p.yaml", json.dumps(FIXED | {"positive_class": "fraud", "rules": ["rows >= 60"]}))
    done = subprocess.run(
        [sys.executable, "-B", "-m", "evalpolicy", "check", "p.yaml", "-"],
        input=FILES["t.parquet.gz"](table()),
        env=os.environ | {"TMPDIR": os.path.abspath("spools")},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
        capture_output=True,
    )
    assert done.returncode == code
    assert (b"to the temporary folder" in done.stderr) == bool(code)
    assert os.listdir("spools") == []


def test_an_inflated_copy_is_private_and_goes_once_it_is_read(write, monkeypatch):
    os.mkdir("spools")
    monkeypatch.setattr(tempfile, "tempdir", os.path.abspath("spools"))
    modes = []

    def note_modes(done, total):
        modes.extend(stat.S_IMODE(path.stat().st_mode) for path in Path("spools").rglob("*"))

    data = write("t.parquet.gz", FILES["t.parquet.gz"](table()))
    evalpolicy.check(
        FIXED | {"positive_class": "fraud"}, data, progress=note_modes, limits=Limits(batch_rows=7)
    )
    assert set(modes) == {0o700, 0o600}
    assert os.listdir("spools") == []


@pytest.mark.parametrize("name", ["t.parquet", "t.csv", "t.jsonl"])
def test_a_hive_folder(write, name):
    for (site,), part in table().partition_by("site", as_dict=True, include_key=False).items():
        write(
            f"out/site={(site or '__HIVE_DEFAULT_PARTITION__').replace(',', '%2C')}/{name}",
            FILES[name](part),
        )
    for other in ("_SUCCESS", ".part.crc", "part.crc"):
        write(f"out/{other}", "junk")
    write("out/part-empty", "")
    same_as_frame("out")


def test_no_part_of_a_folder_goes_missing_silently(write):
    write("out/a.csv", "label,score\n1,0.9\n0,0.1\n")
    write("out/_b.csv", "label,score\n1,0.2\n")
    assert counts("out") == counts(["out/a.csv", "out/_b.csv"])
    write("out/c.csv", "")
    with pytest.raises(DataError, match=r"c\.csv: the file is empty"):
        counts("out")
    write("out/_temporary/0/d.csv", "")
    with pytest.raises(DataError, match="still being written"):
        counts("out")


def test_folders_and_lists_that_would_count_wrong_rows(write):
    write("delta/_delta_log/0.json", "{}")
    write("empty/_SUCCESS", "")
    write("t.csv", "label,score\n1,0.9\n")
    for data, words in [
        ("delta", "Delta table"),
        ("empty", "no rows"),
        (["t.csv", "./t.csv"], "given twice"),
    ]:
        with pytest.raises(DataError, match=words):
            counts(data)
