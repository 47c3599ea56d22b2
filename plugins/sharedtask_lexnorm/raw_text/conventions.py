"""How each language's training data is tokenized. The corpora were made by different teams, and differ."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Conventions:
    cuts_punctuation: bool = True
    """Otherwise a token is whatever stands between spaces, and a model has learned `dios,` with its comma."""
    abbreviations: str = ""
    """The words that keep their full stop, separated by spaces."""
    clipped_words: bool = False
    """So does a single letter, or a few without a vowel, in a corpus where people abbreviate freely."""
    few_abbreviations: bool = False
    """Any other word with a full stop shows that its line is not tokenized."""
    ordinals: bool = False
    """A number keeps its full stop, as in `3. mjesto`."""
    edge_apostrophes: bool = False
    """An apostrophe at a word's edge stands for letters, as in `'t` and `al'`, and is part of the word."""
    clitic: str = ""
    """A pattern for the places inside a word where a clitic is cut off."""


_TITLES = "mr mrs dr prof st jr vs feat"
_CROATIAN_AND_SERBIAN = Conventions(
    abbreviations=f"{_TITLES} tj tzv npr itd sl god mj str min mil sv ul br tel gđa hrv eng engl lat dipl ing odn tzn",
    clipped_words=True,
    ordinals=True,
    edge_apostrophes=True,
)
_BETWEEN_SPACES = Conventions(cuts_punctuation=False)

DEFAULT = Conventions(abbreviations=_TITLES)
BY_LANGUAGE = {
    "da": Conventions(abbreviations="el pga osv evt ca kl kr nr mht ifm"),
    "de": Conventions(
        abbreviations=f"{_TITLES} ca bzw usw evtl ggf vllt eig inkl nr hr fr min std str mio mrd tel etc",
        ordinals=True,
        edge_apostrophes=True,
        clitic=r"(?<=\p{L})(?=['’][sn]$)",
    ),
    "en": Conventions(abbreviations=_TITLES, few_abbreviations=True),
    "es": _BETWEEN_SPACES,
    "hr": _CROATIAN_AND_SERBIAN,
    "id": _BETWEEN_SPACES,
    "iden": Conventions(abbreviations=f"{_TITLES} jl"),
    "it": Conventions(
        abbreviations=f"{_TITLES} on sig dott avv cav sen ecc art",
        edge_apostrophes=True,
        clitic=r"(?<=\p{L}['’])(?=\w)",
    ),
    "ko": _BETWEEN_SPACES,
    "nl": Conventions(
        abbreviations=f"{_TITLES} enz etc bv bijv mevr dhr ca nr blz evt ned prov", edge_apostrophes=True
    ),
    "sl": Conventions(
        abbreviations=f"{_TITLES} oz itd ipd itn npr cca tel odg min št str tov ang sv mio tj etc",
        clipped_words=True,
        ordinals=True,
        edge_apostrophes=True,
    ),
    "sr": _CROATIAN_AND_SERBIAN,
    "trde": Conventions(abbreviations=_TITLES, ordinals=True),
    "vi": _BETWEEN_SPACES,
}
