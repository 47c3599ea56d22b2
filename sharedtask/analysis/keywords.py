"""The keywords that the commands of analysis share."""

from typing import Annotated

from sharedtask.base.keywords import Keyword

RUN_HELP = "a run's id or folder, a system's name, or team:NAME."
Limit = Annotated[int, Keyword("Examples in each list.", "N", least=0)]
Examples = Annotated[
    bool | None,
    Keyword("Examples reveal gold: by default none on test or a phase's split.", flags="--examples/--no-examples"),
]
Score = Annotated[str | None, Keyword("By default the one that ranks.", "NAME", "--score --metric")]
Phase = Annotated[str | None, Keyword("Only this phase's submissions, beside the organizer's systems.", "NAME")]
