"""The built-in systems. Their modules are light; each imports its engine when it is used."""

from sharedtask import System
from sharedtask_wordalign.systems.baselines import Diagonal, Dice
from sharedtask_wordalign.systems.command import AlignerCommand
from sharedtask_wordalign.systems.llm import AlignerLlm

from .embed import Embed, Hybrid
from .hmm import Hmm, Ibm1, Ibm2
from .tuned import Tuned

SYSTEMS: list[type[System]] = [Diagonal, Dice, Ibm1, Ibm2, Hmm, Embed, Hybrid, Tuned, AlignerLlm, AlignerCommand]
