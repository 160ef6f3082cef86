"""Whatever reads a damaged log gives a LogError, or works."""

import contextlib
import random
import sqlite3
import warnings
from collections import Counter

import anyio
import numpy as np
import pytest

import pipeline
from pipeline.cli.commands import tuneline
from pipeline.report.findings import findings_of
from store import LogError, MemoryLog, merge, read_events, replay
from store.reader import history
from tests.support import inline
from tests.support.damage import flipped
from tests.support.history import edit, rewrite
from tests.support.kernels import normal
from tests.support.small_models import perceptron, perceptron_output

X = normal(8, 96)


def command(*arguments):
    tuneline.main(list(map(str, arguments)), standalone_mode=False)


def compiled(log):
    with warnings.catch_warnings(action="ignore"):
        model = pipeline.compile(perceptron(), log=log, threads=1)
    np.testing.assert_allclose(model.run({"x": X})["y"], perceptron_output(perceptron(), X), atol=1e-5)


def merged(log):
    merge(out := MemoryLog(), [log])
    assert replay(out).tasks.keys() == replay(log).tasks.keys()


def resumed(log):
    assert anyio.run(lambda: inline.tune(perceptron(), log, trials=0)).tuned_ms


READERS = {
    "replay": lambda log: command("replay", log, "--verify"),
    "events": lambda log: command("events", log),
    "show": lambda log: [command("show", log, key, "--top=2") for key, _ in replay(log, kinds=["task"]).tasks],
    "report": lambda log: findings_of(history(log)),
    "merge": merged,
    "compile": compiled,
}


def test_flipped_bits_are_an_error_or_harmless(tuned, log):
    refusals = Counter()
    for read in READERS.values():
        read(tuned.log)
    for seed in range(20):
        log.write_bytes(flipped(tuned.log.read_bytes(), random.Random(seed)))
        for name, read in READERS.items():
            try:
                read(log)
            except LogError:
                refusals[name] += 1
    assert refusals.keys() == READERS.keys()


def test_flipped_bits_never_change_what_is_read(tuned, tmp_path):
    whole, refusals = list(history(tuned.log)), 0
    for seed in range(300):
        (log := tmp_path / f"{seed}.db").write_bytes(flipped(tuned.log.read_bytes(), random.Random(seed)))
        try:
            assert list(history(log)) == whole
        except LogError:
            refusals += 1
    assert 0 < refusals < 300


def test_a_changed_digit_is_an_error_unless_the_log_was_opened_for_editing(copied_log):
    copied_log.write_bytes(copied_log.read_bytes().replace(b'"seconds":0.', b'"seconds":7.'))
    with pytest.raises(LogError, match="fails its checksum"):
        replay(copied_log)
    edit(copied_log, "SELECT 1")
    merge(out := MemoryLog(), [copied_log])
    assert first("trial", out).seconds >= 7


def an_entry_of_an_index_is_another_s(log):
    with contextlib.closing(sqlite3.connect(log)) as connection:
        query = "SELECT rootpage, page_size FROM sqlite_master, pragma_page_size WHERE name = 'events_by_key'"
        page, size = connection.execute(query).fetchone()
    data = bytearray(log.read_bytes())
    data[data.index(b"cpu:", (page - 1) * size, page * size)] ^= 1
    log.write_bytes(data)


@pytest.mark.parametrize(
    "damage",
    [
        lambda log: log.write_bytes(log.read_bytes().replace(b"CREATE INDEX", b"CREATE \xc9NDEX")),
        lambda log: edit(log, "UPDATE events SET body = CAST(body AS BLOB) WHERE kind = 'trial'"),
        lambda log: edit(log, "UPDATE events SET version = 'one'"),
        lambda log: edit(log, "UPDATE events SET time = 1e300"),
        an_entry_of_an_index_is_another_s,
    ],
    ids=["schema", "body", "version", "time", "index"],
)
def test_damage_to_the_database_is_an_error_for_every_reader(copied_log, damage):
    damage(copied_log)
    for read in (*READERS.values(), resumed):
        with pytest.raises(LogError, match="is damaged"):
            read(copied_log)


def test_nothing_is_merged_into_a_log_whose_text_is_damaged(copied_log, tuned):
    copied_log.write_bytes(copied_log.read_bytes().replace(b'"seconds"', b'"\xf3econds"'))
    with pytest.raises(LogError, match="is damaged"):
        merge(copied_log, [tuned.log])


def first(kind, log):
    return next(event for event in read_events(log) if event.kind == kind)


@pytest.mark.parametrize("read", [compiled, resumed])
def test_an_adoption_of_other_tasks_is_an_error(copied_log, read):
    rewrite(copied_log, first("adoption", copied_log), "schedules", '{"other": {"schedule": {}, "digest": ""}}')
    with pytest.raises(LogError, match="its tasks are not its model's"):
        read(copied_log)


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("definition.inputs[0].shape[0]", "9"),
        ("definition.inputs[0].shape[1]", "94"),
        ("definition.inputs[0].dtype", '"gloat32"'),
        ("target_definition.isa", '"cvx2"'),
        ("target_definition.threads", "0"),
    ],
)
def test_a_task_with_a_damaged_definition_is_not_shown(copied_log, field, value):
    rewrite(copied_log, task := first("task", copied_log), field, value)
    with pytest.raises(LogError, match="is damaged"):
        command("show", copied_log, task.task)
