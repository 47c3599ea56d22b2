"""The engine of the aligners that use a pretrained encoder. Importing its modules imports torch and Numba."""
