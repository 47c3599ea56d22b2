"""docs/own-text.md, executed."""

import gzip
import json

import pytest


@pytest.mark.slow
def test_the_guide_to_ones_own_text(follow, tmp_path):
    output_of = follow("own-text.md")
    assert "@ann  see you tomorrow :)\n" in output_of("--input tweets.txt")
    assert "you\tO\ngoing\tB-X\nto\tI-X\n" in output_of("--input tagged.conll")
    assert len([json.loads(line) for line in output_of("output=jsonl").splitlines()]) == 3
    table = 'id,text,likes,normalized\n007,"thx, c u tmrw",3,"thanks, see you tomorrow"\n008,,0,\n'
    assert (tmp_path / "normalized.csv").read_text() == table
    assert gzip.decompress((tmp_path / "normalized.csv.gz").read_bytes()).decode() == table
