"""The command line keeps a release's commands, flags, events, exit codes and kinds of error."""

import re
import shlex
import shutil

import pytest
import rows
from compare import assert_keeps, types_of

FLAG = re.compile(
    r"^ +(?:-(?P<short>\w), )?--(?P<name>[\w-]+)(?P<type>\S*(?: \S+)?)  +(?P<help>.*)$"
)
# The default is what the flag is set to. "(default: ...)" is prose, and may be reworded.
DEFAULT = re.compile(r"\(default ([^)]*)\)$")


def help_of(program, *command):
    return program.plain(*command, "--help").stdout.decode()


def flags_of(program, command):
    flags = {}
    for flag in filter(None, map(FLAG.match, help_of(program, command).splitlines())):
        flags[flag["name"]] = {"type": flag["type"], "default": DEFAULT.findall(flag["help"])}
        if flag["short"]:
            flags[flag["name"]]["short"] = flag["short"]
    return flags


def test_commands_keep_their_flags(release, today):
    listing = help_of(release).split("Available Commands:\n")[1].split("\n\n")[0]
    commands = [line.split()[0] for line in listing.splitlines()]
    old = {command: flags_of(release, command) for command in commands}
    assert old["join"]["k"] == {"type": " int", "default": ["10"], "short": "k"}
    assert len(old["join"]) == len(re.findall(r"^ +-", help_of(release, "join"), re.MULTILINE))
    assert_keeps({command: flags_of(today, command) for command in commands}, old, "flags")


@pytest.mark.parametrize("command", ["join", "search", "recall"])
def test_flags_that_the_help_only_mentions(release, today, command):
    hidden = set(re.findall(r"--left-[\w-]+", help_of(release, command)))
    assert len(hidden) >= 9
    # The flags are parsed before the help is printed.
    today(command, *[f"{flag}=x" for flag in hidden], "--help")


@pytest.fixture(scope="session")
def folder(release, written_by, tmp_path_factory):
    """A copy of a table with two indexes, and beside it things to trip over."""
    folder = tmp_path_factory.mktemp("mistakes") / "copy"
    shutil.copytree(written_by(release, "two-indexes").folder, folder)
    release("tag", "table", "launch", cwd=folder)
    rows.save(rows.strangers(3, 5), folder / "short.parquet")
    (folder / "garbage.parquet").write_bytes(b"PAR1" + bytes(range(100)) + b"PAR1")
    (folder / "wrong.json").write_text('{"settings": {"plan": "index", "metric": "l2"}}')
    for name, pattern in [("no-data", "data/*"), ("no-index", "_indexes/*.ivf")]:
        shutil.copytree(folder / "table", folder / name)
        for file in (folder / name).glob(pattern):
            file.unlink()
    shutil.copytree(folder / "table", folder / "torn")
    min((folder / "torn" / "_versions").iterdir()).write_text('{"format":1,"checksum":1,"man')
    return folder


JOIN = "join queries.parquet table --metric l2"
MISTAKES = {
    "option": [
        "join table",
        "join queries.parquet table",
        f"{JOIN} --colour red",
        f"{JOIN} -k 1.5",
        f"{JOIN} -k 0",
        f"{JOIN} --recall 2",
        f"{JOIN} --memory much",
        f"{JOIN} --how outer",
        f"{JOIN} --audit maybe",
        f"{JOIN} --filter-mode during",
        f"{JOIN} --on title",
        f"{JOIN} --left-on absent",
        f"{JOIN} --select absent",
        f"{JOIN} --match absent",
        f"{JOIN} --where 'id <'",
        f"{JOIN} --where 'id < $unbound'",
        f"{JOIN} --exact --nprobes 2",
        f"{JOIN} --nprobes 5 --max-nprobes 2",
        f"{JOIN} --min-distance 2 --max-distance 1",
        f"{JOIN} --min-similarity 0.5",
        f"{JOIN} --exclude-self",
        f"{JOIN} --settings wrong.json",
        f"{JOIN} --format yaml",
        f"{JOIN} -o queries.parquet",
        "join table table --metric l2 --unique-pairs --how left",
        "join queries.parquet input1.parquet --max-distance 1",
        "join queries.parquet table --metric manhattan",
        "search table --metric l2",
        "import input1.parquet table --mode upsert",
        "import input1.parquet table --mode merge",
        "index table --kind tree",
        "index table --bits 9",
        "index input1.parquet",
        "delete table",
        "vacuum table --older-than soon",
    ],
    "input": [
        "join short.parquet table --metric l2",
        "search table --metric l2 --vector [1,2]",
        "import short.parquet table --mode append",
        "import queries.parquet queries.parquet table --mode upsert --key id",
        "info garbage.parquet",
    ],
    "not_found": [
        "join absent.parquet table --metric l2",
        f"{JOIN} --version 99",
        f"{JOIN} --allow-rows absent.txt",
        "history absent",
        "restore table --version absent",
        "tag table absent --delete",
    ],
    "exists": ["import input1.parquet table", "tag table launch --version 1"],
    "damaged": [
        "export no-data",
        "verify no-index",
        "join queries.parquet no-index --metric l2",
        "info torn",
    ],
}
# Messages that were changed on purpose, to spell their options as flags or to name a new kind.
REWORDED = {
    "an exact search, as a recall of 1 needs, takes no nprobes, max-nprobes or refine": (
        "an exact search, as a recall of 1 needs, takes no --nprobes, --max-nprobes or --refine"
    ),
    "max-nprobes is 2, which is below nprobes, 5": (
        "--max-nprobes is 2, which is below --nprobes, 5"
    ),
    'unknown kind of index "tree": use rq, flat, sq, pq or hnsw': (
        'unknown kind of index "tree": use rq, flat, sq, pq, hnsw or graph'
    ),
    "rq cannot have 9 bits: rq has 1 to 8, pq 4 or 8, and sq and hnsw 8": (
        "rq cannot have 9 bits: rq has 1 to 8, pq 4 or 8, sq and hnsw 8, and graph 1"
    ),
}


@pytest.mark.parametrize(
    ("kind", "command"), [(kind, command) for kind in MISTAKES for command in MISTAKES[kind]]
)
def test_mistakes(release, today, folder, kind, command):
    old = release.attempt(*shlex.split(command), cwd=folder)
    new = today.attempt(*shlex.split(command), cwd=folder)
    assert [error["kind"] for error in old.named("error")] == [kind]
    assert [error["kind"] for error in new.named("error")] == [kind]
    assert (new.code, new.stdout) == (old.code, old.stdout)
    assert_keeps(types_of(new.named("error")), types_of(old.named("error")))
    # No release promises its wording, but it should not change by accident.
    message = old.named("error")[0]["message"]
    assert new.named("error")[0]["message"] == REWORDED.get(message, message)


def test_events(release, today, written_by, tmp_path):
    commands = [
        "import input1.parquet table --mode append",
        "delete table --where id<5",
        "tag table launch",
        "restore table --version 1",
        "optimize table",
        "search table --queries queries.parquet",
        "vacuum table --older-than 0s",
        "verify table",
    ]

    def events(program):
        folder = shutil.copytree(
            written_by(release, "without-index").folder, tmp_path / program.name
        )
        outcomes = {command: program(*command.split(), cwd=folder) for command in commands}
        return {
            command: {name: types_of(outcome.named(name)) for name in ("result", "notice")}
            for command, outcome in outcomes.items()
        }

    assert_keeps(events(today), events(release), "events")


@pytest.mark.parametrize("output_format", ["jsonl", "csv", "table"])
def test_text_output(release, today, written_by, output_format):
    folder = written_by(release, "without-index").folder
    join = ["join", "queries.parquet", "table", "-k", 1, "--how", "left", "--format", output_format]
    assert today(*join, cwd=folder).stdout.decode() == release(*join, cwd=folder).stdout.decode()
