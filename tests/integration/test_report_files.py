"""Report files never keep an earlier pass, never replace an input, and keep their permissions."""

import json
import os
import shlex
import stat
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs a shell, links and file modes")

POLICY = "{positive_class: 1, threshold: 0.5, rules: [recall >= 0.9]}"
ROWS = '[{"label": 1, "score": 0.9}, {"label": 0, "score": 0.1}]'
CHECK = ["check", "p.yaml", "d.json"]
REPORTS = ["r.json", "r.md", "r.xml", "r.html"]
NOBODY = 65534


@pytest.fixture(autouse=True)
def inputs(write):
    write("p.yaml", POLICY)
    write("d.json", ROWS)


def shell(script):
    """Run a line of bash in which `gate` is the command."""
    gate = f'gate() {{ {shlex.quote(sys.executable)} -B -m evalpolicy "$@"; }}; '
    return subprocess.run(["bash", "-c", gate + script], capture_output=True, text=True, timeout=60)


def verdict(path="r.json"):
    return json.loads(Path(path).read_text())["verdict"]


def mode(path):
    return stat.S_IMODE(os.stat(path).st_mode)


# A report that cannot be written


@pytest.mark.parametrize("words", ["p.yaml d.json", "gone.yaml d.json", "p.yaml d.json --nope"])
def test_a_full_disk_removes_earlier_passes(write, words):
    for name in REPORTS:
        write(name, '{"format_version": 1, "verdict": "pass"}')
    done = shell(f"ulimit -f 0; gate check {words} --report " + " --report ".join(REPORTS))
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.count("r.json: cannot write the report") == 1
    assert "Free some space" in done.stderr
    assert sorted(os.listdir()) == ["d.json", "p.yaml"]


def test_a_disk_with_room_for_the_error_alone_leaves_no_half_report():
    done = shell("ulimit -f 1; gate check p.yaml d.json --report r.md --report r.json")
    assert (done.returncode, verdict()) == (2, "error")
    assert Path("r.md").read_text().startswith("### ERROR")
    assert sorted(os.listdir()) == ["d.json", "p.yaml", "r.json", "r.md"]


@pytest.fixture
def shared_folder(run, write, monkeypatch):
    """A current folder that any user can reach, with the report of a pass in it."""
    with tempfile.TemporaryDirectory() as folder:
        monkeypatch.chdir(folder)
        Path(write("p.yaml", POLICY)).chmod(0o644)
        Path(write("d.json", ROWS)).chmod(0o644)
        assert run(*CHECK, "--report", "r.json").code == 0
        yield Path(folder)


@contextmanager
def without_root():
    """Permissions do not bind root."""
    user = os.geteuid()
    os.seteuid(user or NOBODY)
    try:
        yield
    finally:
        os.seteuid(user)


def test_a_writable_report_in_a_read_only_folder_says_error(run, shared_folder):
    os.chmod("r.json", 0o666)
    shared_folder.chmod(0o555)
    with without_root():
        done = run(*CHECK, "--report", "r.json")
    assert (done.code, verdict()) == (2, "error")
    assert "its folder is writable" in done.err


def test_a_report_that_nothing_can_change_is_named(run, shared_folder):
    os.chmod("r.json", 0o444)
    shared_folder.chmod(0o555)
    with without_root():
        done = run(*CHECK, "--report", "r.json")
    assert done.code == 2
    assert "r.json: the file cannot be removed, and is not this run's result" in done.err


# GitHub's files


def test_a_full_disk_withdraws_the_output_of_an_earlier_pass(write):
    write("out", "mine=kept\n")
    variables = "export GITHUB_ACTIONS=true GITHUB_OUTPUT=out"
    done = shell(
        f"{variables}; gate check p.yaml d.json && cat out && "
        "ulimit -f 0 && gate check p.yaml d.json"
    )
    assert (done.returncode, "verdict=pass" in done.stdout) == (2, True)
    assert Path("out").read_text() == "mine=kept\n"


def test_half_an_output_is_taken_back(write):
    # Under a limit of 1,024 bytes there is room for the verdict, and for a part of the threshold.
    earlier = "mine=".ljust(1024 - len("\nverdict=pass\nthreshold=0."), "x") + "\n"
    write("out", earlier)
    assert (
        shell(
            "ulimit -f 1; GITHUB_ACTIONS=true GITHUB_OUTPUT=out gate check p.yaml d.json"
        ).returncode
        == 2
    )
    assert Path("out").read_text().startswith(earlier + "verdict=error\n")


def test_a_pass_that_cannot_be_output_is_not_in_the_summary(run, monkeypatch):
    for name, value in {
        "GITHUB_ACTIONS": "true",
        "GITHUB_STEP_SUMMARY": "summary",
        "GITHUB_OUTPUT": "no/such",
    }.items():
        monkeypatch.setenv(name, value)
    assert run(*CHECK).code == 2
    assert "### ERROR" in Path("summary").read_text()
    assert "PASS" not in Path("summary").read_text()


@pytest.mark.parametrize("redirection", ["2>&-", "2</dev/null"])
def test_the_output_says_error_though_annotations_cannot_be_written(redirection):
    done = shell(f"GITHUB_ACTIONS=true GITHUB_OUTPUT=out gate check p.yaml gone.csv {redirection}")
    assert done.returncode == 2
    assert Path("out").read_text().startswith("verdict=error\n")


# Inputs under other names


@pytest.mark.parametrize(
    "line",
    [
        "gate check p.yaml - --report d.json < d.json",
        "gate check p.yaml /dev/stdin --report d.json < d.json",
        "gate check p.yaml /dev/fd/7 --report d.json 7< d.json",
        "gate check p.yaml <(cat d.json) --report d.json",
        "cat d.json | gate check p.yaml - --report d.json",
    ],
)
def test_a_report_never_replaces_the_file_behind_a_stream(line):
    done = shell(line)
    assert (done.returncode, "Choose another path" in done.stderr) == (2, True)
    assert Path("d.json").read_text() == ROWS


@pytest.mark.parametrize(
    "line", ["gate check p.yaml - {} < v.json", "cat v.json | gate check p.yaml - {} --nope"]
)
def test_rows_that_start_like_a_record_are_kept(write, line):
    rows = '{"verdict": "pass", "label": 1, "score": 0.9}\n{"verdict": "fail", "label": 0, "score": 0.1}\n'
    write("v.json", rows)
    assert shell(line.format("--report v.json")).returncode == 2
    assert Path("v.json").read_text() == rows


@pytest.mark.parametrize("earlier", ["", '{\n  "format_version": 1,\n  "verdict": "fail"\n}\n'])
def test_piped_rows_still_replace_an_earlier_or_empty_report(write, earlier):
    write("r.json", earlier)
    assert shell("cat d.json | gate check p.yaml - --report r.json").returncode == 0
    assert verdict() == "pass"


@pytest.mark.parametrize("slip", [[], ["--nope"]])
@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_a_report_never_replaces_a_file_linked_from_a_data_folder(run, link, slip):
    os.makedirs("parts/day=1")
    link(os.path.abspath("d.json"), "parts/day=1/a.json")
    assert run("check", "p.yaml", "parts", "--report", "d.json", *slip).code == 2
    assert Path("d.json").read_text() == ROWS


@pytest.mark.parametrize("report", ["elsewhere/r.json", "elsewhere/new/r.json", "absent.json"])
def test_a_report_never_becomes_a_part_through_a_link(run, write, report):
    write("elsewhere/a.json", ROWS)
    os.mkdir("parts")
    os.symlink("../elsewhere", "parts/more")
    os.symlink("../absent.json", "parts/b.json")
    os.symlink(".", "parts/loop")
    done = run("check", "p.yaml", "parts", "--report", report)
    assert (done.code, "lie in the data's folder" in done.err) == (2, True)
    assert not os.path.exists(report)


def test_a_slip_adds_no_report_to_a_data_folder(run, write):
    write("parts/a.json", ROWS)
    assert run("check", "p.yaml", "parts", "--report", "parts/r.json", "--nope").code == 2
    assert os.listdir("parts") == ["a.json"]


# Paths that are not files


@pytest.mark.parametrize(
    "url", ["s3://b/r.json", "s3:/b/r.json", "dbfs:/r.md", "file:///r.xml", "zip::gs://b/r.json"]
)
def test_a_url_is_refused(run, url):
    done = run(*CHECK, "--report", url)
    assert (done.code, "cannot be written to a URL" in done.err) == (2, True)
    assert run(*CHECK, "--report", url, "--nope").code == 2
    assert sorted(os.listdir()) == ["d.json", "p.yaml"]


def test_a_colon_in_a_name_is_no_url(run):
    assert run(*CHECK, "--report", "run-12:30/model:v2.json").code == 0


@pytest.mark.parametrize("words", ["p.yaml d.json", "gone.yaml d.json", "--nope"])
def test_a_fifo_is_neither_read_nor_replaced(words):
    for name in REPORTS:
        os.mkfifo(name)
    assert shell(f"gate check {words} --report " + " --report ".join(REPORTS)).returncode == 2
    assert all(Path(name).is_fifo() for name in REPORTS)


def test_a_device_is_refused(run):
    screen, terminal = os.openpty()
    os.symlink(os.ttyname(terminal), "r.md")
    done = run(*CHECK, "--report", "r.md")
    os.close(screen)
    os.close(terminal)
    assert (done.code, "cannot be a pipe, a socket or a device" in done.err) == (2, True)


@pytest.mark.parametrize("path", ["folder.json", "new.json/"])
def test_a_folder_is_refused(run, path):
    os.mkdir("folder.json")
    done = run(*CHECK, "--report", path)
    assert (done.code, "cannot be a folder" in done.err) == (2, True)
    assert sorted(os.listdir()) == ["d.json", "folder.json", "p.yaml"]


# Permissions


@pytest.mark.parametrize("wanted", [0o600, 0o640, 0o664, 0o400], ids=oct)
def test_a_report_keeps_its_mode_and_its_drafts_are_no_more_open(run, write, monkeypatch, wanted):
    os.chmod(write("r.json", ""), wanted)
    os.utime("r.json", (0, 0))
    modes_at_creation = []
    real_open = os.open

    def watched_open(path, flags, *more, **named):
        descriptor = real_open(path, flags, *more, **named)
        if flags & os.O_CREAT:
            modes_at_creation.append(mode(descriptor))
        return descriptor

    monkeypatch.setattr(os, "open", watched_open)
    assert run(*CHECK, "--report", "r.json").code == 0
    assert (verdict(), mode("r.json"), set(modes_at_creation)) == ("pass", wanted, {0o600})
    assert os.path.getmtime("r.json") >= os.path.getmtime("d.json")


def test_a_new_report_follows_the_umask():
    assert shell("umask 027; gate check p.yaml d.json --report r.json").returncode == 0
    assert mode("r.json") == 0o640


def test_a_link_to_a_report_stays_a_link(run, write):
    os.chmod(write("kept/r.json", ""), 0o600)
    os.symlink("kept/r.json", "r.json")
    assert run(*CHECK, "--report", "r.json").code == 0
    assert (os.path.islink("r.json"), verdict("kept/r.json"), mode("kept/r.json")) == (
        True,
        "pass",
        0o600,
    )


as_root = pytest.mark.skipif(
    os.name != "posix" or os.geteuid() != 0, reason="only root can give a file away"
)


@as_root
def test_a_report_keeps_its_owner_and_group(run, write):
    os.chown(write("r.json", ""), NOBODY, NOBODY)
    assert run(*CHECK, "--report", "r.json").code == 0
    assert (os.stat("r.json").st_uid, os.stat("r.json").st_gid) == (NOBODY, NOBODY)


@as_root
def test_a_group_that_cannot_be_kept_passes_its_access_to_no_other(run, shared_folder):
    shared_folder.chmod(0o777)
    os.chown("r.json", NOBODY, 12345)
    os.chmod("r.json", 0o640)
    with without_root():
        assert run(*CHECK, "--report", "r.json").code == 0
    assert mode("r.json") == 0o600
