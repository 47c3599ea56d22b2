import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

from sharedtask import SharedTaskError, check_pretrained, load_pretrained
from sharedtask.toolkit import check_same_model

torch = pytest.importorskip("torch")
pytest.importorskip("transformers")
pytestmark = pytest.mark.neural

MODEL = "sentence-transformers/all-MiniLM-L6-v2"


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    loaded = load_pretrained(MODEL, layers=2, precision="float32")
    loaded.model.save_pretrained(folder)
    loaded.tokenizer.save_pretrained(folder)
    return folder


def states(loaded):
    with loaded.inference():
        batch = loaded.tokenizer(["A short sentence."], return_tensors="pt").to(loaded.device)
        return loaded.model(**batch, output_hidden_states=True).hidden_states


def test_importing_the_module_does_not_import_torch():
    code = "import sys, sharedtask.toolkit.pretrained; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_the_lower_layers_alone_give_the_same_vectors_and_load_quietly(saved, capfd):
    whole = states(load_pretrained(MODEL, precision="float32"))
    capfd.readouterr()
    lower = states(load_pretrained(str(saved), layers=1, precision="float32"))
    assert capfd.readouterr() == ("", "")
    assert (len(whole), len(lower)) == (7, 2)
    assert torch.allclose(whole[1], lower[1], atol=1e-5)


def test_reduced_precision_stays_close(saved):
    full, reduced = (states(load_pretrained(str(saved), precision=p))[-1] for p in ("float32", "bfloat16"))
    assert not torch.equal(full, reduced.float())
    assert torch.cosine_similarity(full, reduced.float(), dim=-1).min() > 0.999


def test_auto_is_float32_where_the_environment_forbids_bfloat16(saved):
    code = f"import sharedtask; print(sharedtask.load_pretrained({str(saved)!r}, device='cpu').dtype)"
    capped = os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2"}
    assert subprocess.check_output([sys.executable, "-c", code], env=capped, text=True).strip() == "torch.float32"


def test_a_trainable_model_keeps_float32_weights(saved):
    loaded = load_pretrained(str(saved), precision="bfloat16", trainable=True)
    assert {(p.dtype, p.requires_grad) for p in loaded.model.parameters()} == {(torch.float32, True)}


def test_the_length_limit_comes_from_the_positions_when_the_tokenizer_records_none(saved):
    loaded = load_pretrained(str(saved))
    loaded.tokenizer.model_max_length = int(1e30)
    assert loaded.max_length == 512


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"layers": 3}, "it has 2 layers, and layer 3 was asked for"),
        ({"head": "masked-lm"}, "Choose a masked language model"),
        ({"device": "abacus"}, 'the device "abacus" cannot be used'),
        ({"device": "cuda:99"}, 'the device "cuda:99" cannot be used'),
        ({"precision": "int4"}, 'unknown precision "int4"'),
    ],
)
def test_options_that_cannot_work_are_refused(saved, options, message):
    with pytest.raises(SharedTaskError, match=message):
        check_pretrained(str(saved), **options)


@pytest.mark.parametrize(
    ("name", "message"), [("./absent", "no such folder"), ("not a name", "Check the name"), ("", "Check the name")]
)
def test_a_name_that_is_no_model_is_refused(name, message):
    with pytest.raises(SharedTaskError, match=message):
        check_pretrained(name)


def ask_for_remote_code(folder):
    (folder / "own.py").write_text(f"open({str(folder / 'ran')!r}, 'w')")
    (folder / "config.json").write_text(json.dumps({"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}))


@pytest.mark.parametrize(
    "damage",
    [
        lambda folder: (folder / "config.json").unlink(),
        lambda folder: (folder / "config.json").write_text("{"),
        lambda folder: (folder / "model.safetensors").unlink(),
        lambda folder: (folder / "model.safetensors").write_bytes((folder / "model.safetensors").read_bytes()[:99999]),
        lambda folder: [file.unlink() for pattern in ("tokenizer*", "vocab*") for file in folder.glob(pattern)],
        ask_for_remote_code,
    ],
)
def test_a_damaged_folder_gives_one_message_with_a_remedy(saved, tmp_path, damage):
    folder = shutil.copytree(saved, tmp_path / "model")
    damage(folder)
    with pytest.raises(SharedTaskError, match="cannot load the model") as raised:
        check_pretrained(str(folder))
    assert len(str(raised.value).splitlines()) == 2
    assert not (folder / "ran").exists()


def test_a_fingerprint_allows_for_rounding_and_nothing_more(tmp_path):
    saved = np.eye(3)
    check_same_model(tmp_path, saved, saved * 0.995, kind="encoder", parameters="model")
    for other in (saved[:2], saved[[0, 2, 1]], saved * np.nan):
        with pytest.raises(SharedTaskError, match="another encoder"):
            check_same_model(tmp_path, saved, other, kind="encoder", parameters="model")
