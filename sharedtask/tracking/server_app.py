"""MLflow's server, for `mlflow server --app-name sharedtask`: its page starts with `first_visit.js`.

MLflow keeps the mode and the columns in the browser alone, and no setting of a server gives them defaults.
"""

from __future__ import annotations

from pathlib import Path
from typing import Any

from mlflow.server import app as pages
from mlflow.server.fastapi_app import app as app

_SCRIPT = Path(__file__).with_name("first_visit.js").read_text("utf-8")


def _start_page() -> Any:
    page = Path(pages.static_folder, "index.html").read_text("utf-8")
    return page.replace("<head>", f"<head><script>{_SCRIPT}</script>", 1)


pages.view_functions["serve"] = _start_page
