"""The normalizers on raw text: ERR on detokenized dev sets, tokenized text left alone, and the time for one tweet.

python benchmarks/raw_text.py accuracy [--system ranker] [--subset en,nl] [--model FOLDER]
python benchmarks/raw_text.py latency [--system ranker] [--subset en,nl] [--model FOLDER]
python benchmarks/raw_text.py peers

The detokenizer is Moses' (sacremoses), which knows nothing of our tokenizer. `peers` needs nltk and somajo.
"""

import argparse
import re
import time
from itertools import accumulate
from pathlib import Path

import numpy as np
from sacremoses import MosesDetokenizer

import sharedtask as st
from sharedtask_lexnorm.raw_text.tokenizer import tokenizer_for

TASKS = ("multilexnorm", "multilexnorm-2026")


def dev_sets(arguments):
    """Each language with a dev set: its task, its folder and the examples."""
    for task in TASKS:
        for path in sorted((arguments.data / task).glob("*/dev.norm")):
            if not arguments.subset or path.parent.name in arguments.subset:
                yield task, path.parent, st.get_task(task).read(st.TextFile(path))


def model_for(arguments, task, folder):
    if arguments.model:
        return st.load(arguments.model)
    return st.train(task, arguments.system, inputs=[folder / "train.norm"], subsets=folder.name)


def detokenized(sentences, language):
    if language == "th":  # the corpus writes _ for a space
        return ["".join(" " if token == "_" else token for token in tokens) for tokens in sentences]
    moses = MosesDetokenizer({"iden": "en"}.get(language, language))
    if language == "ko":  # Moses takes Korean for a language without spaces
        return [" ".join(tokens) for tokens in sentences]
    lines = [moses.detokenize(tokens, unescape=False) for tokens in sentences]
    if language == "de":  # Moses knows English, French and Italian clitics only
        return [re.sub(r"(?<=\w) (?='[sn]\b)", "", line) for line in lines]
    return lines


def solid(text):
    return "".join(text.split())


def right_tokens(tokens, gold, spans):
    """How many of the corpus' tokens come out right, from results on the tokens that were found in the raw line.

    Where the two tokenizations differ, they are compared on the stretch up to their next common boundary, without
    spaces. Its tokens are all wrong unless it is right or unchanged.
    """
    ends = list(accumulate(len(solid(token)) for token in tokens))
    found_ends = list(accumulate(len(solid(span.text)) for span in spans))
    right = start = found_start = 0
    for boundary in sorted(set(ends) & set(found_ends)):
        end, found_end = np.searchsorted(ends, boundary, "right"), np.searchsorted(found_ends, boundary, "right")
        raw, wanted, found = tokens[start:end], gold[start:end], spans[found_start:found_end]
        if len(raw) == len(found) == 1:
            right += found[0].result == wanted[0]
        elif all(span.result == span.text for span in found):
            right += sum(token == norm for token, norm in zip(raw, wanted, strict=True))
        elif solid("".join(span.result for span in found)) == solid("".join(wanted)):
            right += len(raw)
        start, found_start = end, found_end
    return right


def right_thai_tokens(tokens, gold, spans):
    """A token that stands for a space is left as it is."""
    words = [(token, norm) for token, norm in zip(tokens, gold, strict=True) if token != "_"]
    spaces = sum(token == norm == "_" for token, norm in zip(tokens, gold, strict=True))
    return spaces + right_tokens([token for token, _ in words], [norm for _, norm in words], spans)


def accuracy(arguments):
    headings = [
        "Language",
        "Tokenized",
        "Detokenized",
        "Difference",
        "Lines",
        "Tokenized lines that come out otherwise",
    ]
    table = st.Table(f"ERR of {arguments.system}", headings)
    for task, folder, dev in dev_sets(arguments):
        language, model = folder.name, model_for(arguments, task, folder)
        raw, gold = list(dev.inputs), list(dev.gold)
        results = model.predict(raw, subset=language)
        spans = model.annotate(detokenized(raw, language), subset=language)
        unchanged, tokenized = (
            sum(a == b for ours, theirs in zip(side, gold, strict=True) for a, b in zip(ours, theirs, strict=True))
            for side in (raw, results)
        )
        score = right_thai_tokens if language == "th" else right_tokens
        from_raw = sum(map(score, raw, gold, spans))
        before, after = (100 * (n - unchanged) / (len(dev.inputs.ids) - unchanged) for n in (tokenized, from_raw))
        lines = [" ".join(tokens) for tokens in raw]
        as_given = model.predict([line.split(" ") for line in lines], subset=language)
        texts = model.predict_text(lines, subset=language)
        differing = sum(text != " ".join(filter(None, own)) for text, own in zip(texts, as_given, strict=True))
        table.rows.append([language, float(before), float(after), float(after - before), len(raw), differing])
    print(table.markdown())


def latency(arguments):
    table = st.Table(f"Milliseconds for one line, {arguments.system}", ["Language", "Tokens", "Median", "90%"])
    for task, folder, dev in dev_sets(arguments):
        model, times = model_for(arguments, task, folder), []
        for line in detokenized(list(dev.inputs)[:201], folder.name):
            start = arguments.clock()
            model.annotate(line, subset=folder.name)
            times.append(1000 * (arguments.clock() - start))
        tokens = float(np.median(dev.inputs.lengths[:201]))
        table.rows.append([folder.name, tokens, *np.percentile(times[1:], [50, 90]).tolist()])
    print(table.markdown())


def peers(arguments):
    """Other tokenizers of tweets, on the languages whose corpora cut punctuation off."""
    from nltk.tokenize import TweetTokenizer
    from somajo import SoMaJo

    table = st.Table("Tokenizers", ["Language", "Tokenizer", "% tokenized lines cut", "% raw lines right", "Lines/s"])
    for _, folder, dev in dev_sets(arguments):
        language, raw = folder.name, list(dev.inputs)
        if language not in ("de", "en", "hr", "nl", "sl", "sr"):
            continue
        somajo = SoMaJo("de_CMC" if language == "de" else "en_PTB", split_sentences=False)
        tokenizers = {
            "ours": tokenizer_for(language),
            "NLTK": TweetTokenizer().tokenize,
            "SoMaJo": lambda line, somajo=somajo: [t.text for part in somajo.tokenize_text([line]) for t in part],
        }
        lines = detokenized(raw, language)
        for name, tokenize in tokenizers.items():
            start = arguments.clock()
            found = list(map(tokenize, lines))
            speed = round(len(lines) / (arguments.clock() - start))
            cut = np.mean([tokenize(" ".join(tokens)) != tokens for tokens in raw])
            right = np.mean([ours == theirs for ours, theirs in zip(found, raw, strict=True)])
            table.rows.append([language, name, float(100 * cut), float(100 * right), speed])
    print(table.markdown())


def main():
    measures = {"accuracy": accuracy, "latency": latency, "peers": peers}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("--data", type=lambda path: Path(path).resolve(), default="../shared/data")
    parser.add_argument("--system", default="ranker")
    parser.add_argument("--subset", type=lambda text: text.split(","))
    parser.add_argument("--model", help="a saved model of the system, in place of training one")
    parser.add_argument("--cpu-time", dest="clock", action="store_const", const=time.process_time)
    parser.set_defaults(clock=time.perf_counter)
    arguments = parser.parse_args()
    measures[arguments.measure](arguments)


if __name__ == "__main__":
    main()
