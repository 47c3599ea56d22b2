import re

import pytest


@pytest.mark.slow
def test_the_guide_to_the_stock_kinds(follow):
    output_of = follow("kinds.md")
    assert "Confusion matrix" in output_of("errors")
    assert output_of("predict") == "positive\n"
    assert re.search(r"all +1\.00", output_of("score --task similarity --pred"))
