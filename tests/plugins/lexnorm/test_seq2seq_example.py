import pytest

pytestmark = pytest.mark.neural
RUN = "run --task multilexnorm --system seq2seq --subset en --format json --data data"


@pytest.fixture(autouse=True)
def example(install, root, write):
    pytest.importorskip("transformers")
    install(root / "examples/seq2seq")
    write("data/en/train.norm", "c\tsee\nu\tyou\n\nhead\theadache\nache\t\n\n")
    write("data/en/dev.norm", "u\tyou\nc\tsee\n\n😀\t😀\n\n" + "long\tlong\n" * 40)


def losses(store):
    runs = store.search_runs([experiment.experiment_id for experiment in store.search_experiments()])
    ((run, curve),) = [(run, name) for run in runs for name in run.data.metrics if "loss" in name]
    return [point.value for point in sorted(store.get_metric_history(run.info.run_id, curve), key=lambda p: p.step)]


def test_t5_is_fine_tuned_with_a_curve_in_mlflow(cli, store):
    run = cli(f"{RUN} --param model=google-t5/t5-small --param steps=6 --param max_length=16").json
    assert run["resources"] == ["google-t5/t5-small"]
    curve = losses(store)
    assert len(curve) == 6 and curve[-1] < curve[0]


def test_a_model_of_bytes_learns_its_sentences_and_is_saved(cli, write, tmp_path):
    import torch
    import transformers

    torch.manual_seed(0)
    sizes = {"d_model": 32, "d_ff": 64, "d_kv": 8, "num_layers": 1, "num_heads": 4}
    config = transformers.T5Config(vocab_size=384, dropout_rate=0.0, decoder_start_token_id=0, **sizes)
    transformers.T5ForConditionalGeneration(config).save_pretrained(tmp_path / "bytes")
    transformers.ByT5Tokenizer().save_pretrained(tmp_path / "bytes")
    params = "--param model=bytes --param steps=120 --param learning_rate=0.01 --param max_length=16"
    cli(f"{RUN} {params} --no-log --save-model model")
    write("text.txt", "c u\nhead ache\nthis is too long for the model\n")
    normalized = cli("predict --task multilexnorm --model model --subset en --input text.txt").out
    assert normalized == "see you\nheadache\nthis is too long for the model\n"
