"""Run, score, compare and organize NLP shared tasks.

`__init__.pyi` lists the public names. Each one's module is imported on first use, so commands start fast.
"""

import logging

import lazy_loader

logging.getLogger(__name__).addHandler(logging.NullHandler())

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
