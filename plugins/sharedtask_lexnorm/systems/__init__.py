"""The built-in systems. Their modules are light; each imports its engine when it is used."""

from sharedtask import System
from sharedtask_lexnorm.systems.baselines import LeaveAsIs, MostFrequentReplacement
from sharedtask_lexnorm.systems.command import NormalizerCommand
from sharedtask_lexnorm.systems.llm import NormalizerLlm
from sharedtask_lexnorm.systems.ranker import Ranker
from sharedtask_lexnorm.systems.ranker_lm import RankerLm

SYSTEMS: list[type[System]] = [LeaveAsIs, MostFrequentReplacement, Ranker, RankerLm, NormalizerLlm, NormalizerCommand]
