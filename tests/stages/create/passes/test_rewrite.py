import gc

import pytest

from pipeline import NetBuilder
from stages.create.passes.rewrite import rewrite


@pytest.mark.parametrize("collects", [True, False])
def test_the_garbage_collector_rests_during_a_walk_and_is_left_as_it_was_even_by_an_error(collects):
    def rule(emit, node):
        raise LookupError(gc.isenabled())

    builder = NetBuilder()
    builder.neg(builder.input("x", (2,)))
    (gc.enable if collects else gc.disable)()
    try:
        with pytest.raises(LookupError, match="False"):
            rewrite(builder.build(), rule)
        assert gc.isenabled() == collects
    finally:
        gc.enable()
