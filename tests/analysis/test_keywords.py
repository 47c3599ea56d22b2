import pytest

import sharedtask


@pytest.mark.parametrize(
    ("name", "arguments", "keywords", "message"),
    [
        ("leaderboard", ["multilexnorm"], {"subset": "en"}, 'Did you mean "subsets"'),
        ("compare", ["multilexnorm", "a", "b"], {"gold": ["x", "y"]}, "gold takes text or a path"),
        ("compare", ["multilexnorm", "a", []], {}, "no run to test"),
        ("error_analysis", ["multilexnorm", "a"], {"limit": -1}, "limit must be at least 0"),
        ("report", ["multilexnorm", "report.html"], {"examples": "no"}, "examples takes True or False"),
        ("ui", [], {"port": 70_000}, "--port must be at most"),
        ("sync", [3], {}, "folders takes"),
    ],
)
def test_a_wrong_keyword_or_value_is_a_usage_error(name, arguments, keywords, message):
    with pytest.raises(sharedtask.UsageError, match=message):
        getattr(sharedtask, name)(*arguments, **keywords)
