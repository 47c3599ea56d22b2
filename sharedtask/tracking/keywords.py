"""The keywords with which commands choose stored runs, and say where their gold is now."""

from pathlib import Path
from typing import Annotated

from sharedtask.base.keywords import Keyword

Split = Annotated[str | None, Keyword("Only runs on this split.", "NAME")]
Dataset = Annotated[str | None, Keyword("Only runs on this dataset.", "NAME")]
Track = Annotated[str | None, Keyword("Only runs in this track.", "NAME")]
Data = Annotated[str | Path | None, Keyword("The data folder, if it is not where it was.", "DIR")]
Gold = Annotated[str | Path | None, Keyword("The gold file, if it is not where it was.", "PATH")]
