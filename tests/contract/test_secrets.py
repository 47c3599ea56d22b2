import pytest

import sharedtask
from sharedtask.contract.parameters import bind


@pytest.mark.parametrize("annotation", ["Secret", "Secret | None", "st.Secret", "Annotated[Secret | Key, 'A key.']"])
@pytest.mark.parametrize("default", ["", None])
def test_a_secret_stays_one_if_its_type_is_imported_only_for_type_checking(annotation, default):
    class Keyed:
        def __init__(self, word=default):
            pass

    Keyed.__init__.__annotations__["word"] = annotation
    assert isinstance(bind(Keyed, {"word": "hidden"}, "parameter")["word"], sharedtask.Secret)
