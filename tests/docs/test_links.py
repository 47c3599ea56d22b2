import gzip
from pathlib import Path

import pytest


@pytest.mark.slow
def test_the_page_on_links(follow):
    output_of = follow("links.md")
    assert "Pharaoh: 0-0 1-1 2-2 3-3" in output_of("links show")
    assert output_of("links score").splitlines()[-1] == "0.0000"
    kept = gzip.decompress(Path("clean.txt.gz").read_bytes())
    assert b"demain" in kept and b"subscribe" not in kept
    assert "cold\tfroide\t" in output_of("links lexicon")
    assert output_of("links project").splitlines()[2] == "B-PER O B-LOC O"
    assert len(output_of("links symmetrize").splitlines()) == len(output_of("--swap").splitlines()) == 5
