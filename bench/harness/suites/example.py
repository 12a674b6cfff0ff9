"""The small WordNet files in examples/."""

import re
from collections import Counter, defaultdict

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from harness import wordnet
from harness.embed import embed
from harness.vectors import list_column
from harness.wordnet import Synset
from harness.workspace import REPO, log

_FOLDER = REPO / "examples"

# A topic's root in WordNet's nouns, and the most definitions to take from beneath it.
_TOPICS = {
    1861778: 450,  # mammal
    1503061: 400,  # bird
    2512053: 200,  # fish
    2159955: 150,  # insect
    1661091: 100,  # reptile
    7555863: 650,  # solid food
    7557434: 250,  # dish
    7881800: 150,  # beverage
    3800933: 150,  # musical instrument
    4524313: 350,  # vehicle
    4451818: 200,  # tool
    3405725: 150,  # furniture
}
_LEFT_OUT = {2469914}  # primates, which lead to people
_QUERY_WORDS = (
    "violin,lion,espresso,submarine,owl,lemon,trombone,bicycle,dolphin,bagel,sofa,shark,"
    "helicopter,butterfly,cheddar,penguin,piano,pizza,canoe,camel,strawberry,ambulance,"
    "cobra,flute,lemonade,parrot,locomotive,spinach,banjo,omelet,beaver,chisel,poodle,yacht"
)
# WordNet leaves some dated or crude terms unmarked.
_UNSUITABLE = re.compile(
    r"\b(ass|asses|jackass|bitch|cock|tit|tits|pussy\w*|coon\w*|boob\w*|negro\w*|nigg\w*|jew\w*|"
    r"gyps\w*|kaffir|hottentot|squaw\w*|oldsquaw|eskimos?|oriental|paddy|spic|fagg?ot|primitive|"
    r"kamikaze|slaves?|sex\w*|castrated|testi\w*|offensive|derogatory|slang)\b",
    re.IGNORECASE,
)


def run() -> None:
    """Write the queries, the definitions and their licence."""
    topics = _topics()
    pool = [synset for members in topics.values() for synset in members]
    queries = [next(s for s in pool if s.words[0] == word) for word in _QUERY_WORDS.split(",")]
    query_words = {query.words[0] for query in queries}
    definitions = {
        synset.offset: synset
        for root, members in topics.items()
        for synset in [s for s in members if s.words[0] not in query_words][: _TOPICS[root]]
    }
    _FOLDER.mkdir(exist_ok=True)
    _write("queries", queries)
    _write("definitions", sorted(definitions.values(), key=lambda s: (s.words[0], s.offset)))
    (_FOLDER / "LICENSE-WordNet").write_text(wordnet.licence())


def _topics() -> dict[int, list[Synset]]:
    """Return each topic's suitable synsets, with the most familiar words first."""
    synsets = wordnet.synsets()
    mentions = Counter(word for s in synsets for word in re.findall(r"\w+", s.definition))
    children = defaultdict(list)
    for synset in synsets:
        if synset.pos == "noun" and synset.offset not in _LEFT_OUT:
            for parent in synset.parents:
                children[parent].append(synset)

    def beneath(offset: int) -> set[Synset]:
        return {s for child in children[offset] for s in (child, *beneath(child.offset))}

    def obscurity(synset: Synset) -> tuple[int, int, int]:
        word = synset.words[0]
        return word.count(" "), -mentions[word], synset.offset

    return {root: sorted(filter(_suitable, beneath(root)), key=obscurity) for root in _TOPICS}


def _suitable(synset: Synset) -> bool:
    text = f"{synset.words[0]} {synset.definition}"
    short = 20 <= len(synset.definition) <= 110 or synset.words[0] in _QUERY_WORDS.split(",")
    return short and not synset.has_usage_note and not _UNSUITABLE.search(text)


def _write(name: str, synsets: list[Synset]) -> None:
    definitions = [synset.definition for synset in synsets]
    columns = {
        "word": [synset.words[0] for synset in synsets],
        "definition": definitions,
        "pos": [synset.pos for synset in synsets],
        "embedding": list_column(embed(definitions).astype(np.float16)),
    }
    path = _FOLDER / f"{name}.parquet"
    pq.write_table(pa.table(columns), path, compression="zstd", use_dictionary=["pos"])
    log(f"wrote {len(synsets):,} rows to {path}")
