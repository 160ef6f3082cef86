import pytest

from tests.released.surface import broken, current, recorded


def test_every_name_signature_flag_and_field_that_was_released_is_kept():
    assert broken(recorded(), current()) == []


def test_nothing_is_public_by_accident():
    assert sorted({*current()} - {*recorded()}) == [], "to promise these, run `python -m tests.released.surface`"


@pytest.mark.parametrize(
    ("now", "is_kept"),
    [
        ("def f(a, b=1, *, c=2)", True),
        ("def f(a, b=1, d=0, *, c=2, e=3)", True),
        ("def f(a=0, b=1, c=2)", True),
        ("def f(a, b=1)", False),
        ("def f(x, b=1, *, c=2)", False),
        ("def f(a, *, b=1, c=2)", False),
        ("def f(a, /, b=1, *, c=2)", False),
        ("def f(a, b=5, *, c=2)", False),
        ("def f(a, b=1, *, c=2, d)", False),
        ("async def f(a, b=1, *, c=2)", False),
        ("def g(a, b=1, *, c=2)", False),
    ],
)
def test_a_signature_may_only_grow(now, is_kept):
    assert (broken(["def f(a, b=1, *, c=2)"], [now]) == []) is is_kept


def test_a_flag_may_not_go_or_become_needed():
    flag = "command run --log VALUE"
    assert broken([flag], [flag, "command new -o is needed"]) == []
    assert broken([flag], ["command run --log"]) == [flag]
    assert broken([flag], [flag, "command run --log is needed"]) == ["command run --log is needed"]
