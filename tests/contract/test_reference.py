import runpy

import sharedtask


def test_the_api_page_is_what_the_code_says(root):
    page = runpy.run_path(str(root / "docs/write_api.py"))["page"]()
    assert page == (root / "docs/api.md").read_text(encoding="utf-8"), "Run: python docs/write_api.py"
    for name in {*sharedtask.__all__, *sharedtask.toolkit.__all__} - {"toolkit"}:
        assert f"`{name}`" in page or f"`{name}(" in page
