import io

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from sharedtask import Sentences, TextFile
from sharedtask.toolkit import sum_runs, tokenize, write_lines

corpus = st.lists(
    st.lists(st.sampled_from(["a", "b", "é", "😀", "c\u00a0d", "\x0b", "\u2028"]), max_size=4), max_size=8
)


@given(corpus, st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]), st.integers(1, 9))
def test_text_reads_the_same_wherever_its_blocks_end(tmp_path, monkeypatch, sentences, encoding, block_bytes):
    monkeypatch.setattr("sharedtask.text.text_file.BLOCK_BYTES", block_bytes)
    (tmp_path / "file").write_bytes("".join(" \t".join(s) + "\r\n" for s in sentences).encode(encoding))
    read = tokenize(TextFile(tmp_path / "file").blocks()).sentences()
    assert list(read) == sentences
    assert read.digest() == Sentences.of(sentences).digest()
    write_lines(stream := io.BytesIO(), read.words, read.ids, read.offsets)
    assert stream.getvalue().decode() == "".join(" ".join(s) + "\n" for s in sentences)


@given(corpus, st.integers(0, 8))
def test_slices_keep_no_trace_of_the_rest_and_join_again(sentences, cut):
    column = Sentences.of(sentences)
    assert column[cut:].digest() == Sentences.of(sentences[cut:]).digest()
    assert Sentences.concat([column[:cut], column[cut:]]).digest() == column.digest()
    assert sum_runs(np.ones(len(column.ids), bool), column.offsets).tolist() == list(map(len, sentences))


def test_digests_never_change_since_stored_runs_hold_them(cli):
    signatures = [
        cli(f"run --task {task} --system {system} --no-log --format json").json["signature"].rpartition(":")[2]
        for task, system in (("multilexnorm", "lai"), ("wordalign", "diagonal"))
    ]
    assert signatures == ["5776f9832dde", "85e760431cb7"]
