"""The keywords that the commands of analysis share."""

from typing import Annotated

from sharedtask.base.keywords import Keyword

RUN_HELP = "a run's id, a system's name for its latest run, or a run folder."
Limit = Annotated[int, Keyword("Examples in each list.", "N", least=0)]
Examples = Annotated[
    bool | None,
    Keyword("Examples reveal gold: by default none on test or a phase's split.", flags="--examples/--no-examples"),
]
