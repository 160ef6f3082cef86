import itertools

from hypothesis import given
from hypothesis import strategies as st

from stages.ir.function import ALIGNMENT
from stages.run.memory import Lifetime, plan_memory

LIFETIMES = st.builds(
    lambda nbytes, first, length: Lifetime(nbytes, first, first + length),
    st.integers(0, 1000),
    st.integers(0, 8),
    st.integers(0, 4),
)


@given(st.lists(LIFETIMES, max_size=20))
def test_values_that_are_alive_together_never_overlap(lives):
    offsets, size = plan_memory(dict(enumerate(lives)))
    placed = [(life, offsets[key], offsets[key] + life.nbytes) for key, life in enumerate(lives)]
    assert all(start % ALIGNMENT == 0 and 0 <= start <= end <= size for _, start, end in placed)
    for (a, a_start, a_end), (b, b_start, b_end) in itertools.combinations(placed, 2):
        assert max(a.first, b.first) > min(a.last, b.last) or max(a_start, b_start) >= min(a_end, b_end)


def test_a_chain_needs_room_for_two_values():
    assert plan_memory({step: Lifetime(640, step, step + 1) for step in range(50)})[1] == 2 * 640
