"""Fixtures that several files of this folder use."""

import json

import pytest
import yaml
from support.command import (
    REPORTS,
)


@pytest.fixture
def old_passes(write):
    write("r.json", '{\n  "format_version": 1,\n  "verdict": "pass"\n}\n')
    for name in REPORTS[1:]:
        write(name, "PASS from yesterday")


@pytest.fixture
def pin(run, write):
    """The `dataset` key that the command prints for a policy and some files."""

    def pin(policy, *files):
        done = run("fingerprint", write("pinned.yaml", json.dumps(policy)), *files)
        assert done.code == 0, done.err
        return yaml.load(done.out, yaml.BaseLoader)

    return pin
