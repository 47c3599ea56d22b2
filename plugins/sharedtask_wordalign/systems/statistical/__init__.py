"""The engine behind `hmm`, `ibm1` and `ibm2`. Importing any module of it imports Numba; start at `aligner`."""
