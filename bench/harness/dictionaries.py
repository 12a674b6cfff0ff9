"""English text from Debian's dictd dictionaries: GCIDE, FOLDOC and the Ding word list."""

import gzip
import re

from harness import packages

# Etymologies and sources are in brackets, pronunciations in backslashes, and authors follow "--".
_ANNOTATION = re.compile(r"\[[^\]]*\]|\\[^\\]*\\|--[A-Z].*")
_CLAUSE_END = re.compile(r"[.;:?!](?: |$)")
# A single letter at the end is a part of speech, which follows a headword.
_PLAIN_CLAUSE = re.compile(r"[a-z][a-z,'-]*(?: [a-z,'-]+)* [a-z'-]{2,}")


def clauses_of(name: str) -> set[str]:
    """Return those clauses of a dictionary's entries that are plain words, in lower case."""
    file = packages.debian(f"dict-{name}") / f"usr/share/dictd/{name}.dict.dz"
    clauses = set()
    for paragraph in gzip.decompress(file.read_bytes()).decode("latin-1").split("\n\n"):
        text = _ANNOTATION.sub("", " ".join(paragraph.split()))
        text = " ".join(text.replace("{", "").replace("}", "").lower().split())
        clauses |= {clause.strip(" ,") for clause in _CLAUSE_END.split(text)}
    return {clause for clause in clauses if _PLAIN_CLAUSE.fullmatch(clause)}


def ding_phrases() -> set[str]:
    """Return the English headwords of the Ding dictionary, most of which are phrases."""
    file = packages.debian("dict-de-en") / "usr/share/dictd/english-german.index"
    return {line.split("\t")[0].strip() for line in file.read_text().splitlines()} - {""}
