from sharedtask.scoring.checking import Validation as Validation
from sharedtask.scoring.checking import validate as validate
from sharedtask.scoring.runs import score as score
