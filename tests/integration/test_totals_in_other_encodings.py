import gzip

import pytest

import evalpolicy

POLICY = {"positive_class": "a", "threshold": 0.5, "rules": ["recall >= 0.5"]}


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_a_totals_word_is_weighed_in_every_encoding(write, encoding, pack):
    rows = "note,label,score\nx,a,0.9\nTotal,b,0.1\n"
    with pytest.raises(evalpolicy.DataError, match=r"line 3 .* looks like a totals row"):
        evalpolicy.check(POLICY, write("t.csv", pack(rows.encode(encoding))), encoding=encoding)
    repeated = write("t.csv", pack((rows + "Total,b,0.2\n").encode(encoding)))
    assert evalpolicy.check(POLICY, repeated, encoding=encoding).passed
