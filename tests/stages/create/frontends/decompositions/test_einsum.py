import random

import numpy as np
import pytest

import pipeline
from stages.create.partition.tasks import plan_of
from tests.support.kernels import computed, graph_of, normal

EQUATIONS = [
    ("ij,jk", (3, 17), (17, 5)),
    ("bhqd, bhkd -> bhqk", (2, 3, 4, 5), (2, 3, 6, 5)),
    ("i,i", (19,), (19,)),
    ("i,j->ji", (3,), (4,)),
    ("...ii->...i", (2, 4, 4)),
    ("iii", (3, 3, 3)),
    ("Ba", (2, 3)),
    ("...ij,...jk", (2, 1, 3, 4), (5, 4, 2)),
    ("ij,ij->i", (3, 1), (3, 4)),
    (",ij->", (), (2, 3)),
    ("ij,jk->ik", (2, 0), (0, 3)),
]


def drawn_equation(seed):
    dice = random.Random(seed)
    sizes = {letter: dice.randint(1, 4) for letter in "abcde"}
    terms = ["".join(dice.choices("abcde", k=dice.randint(1, 3))) for _ in range(dice.randint(1, 3))]
    letters = sorted(set("".join(terms)))
    output = "".join(dice.sample(letters, dice.randint(0, len(letters))))
    return f"{','.join(terms)}->{output}", *(tuple(sizes[letter] for letter in term) for term in terms)


@pytest.mark.parametrize("case", [*EQUATIONS, *map(drawn_equation, range(20))], ids=lambda case: case[0])
def test_einsum_equals_numpy(case):
    equation, *shapes = case
    arrays = [np.round(normal(*shape, seed=seed) * 3) for seed, shape in enumerate(shapes)]
    result = computed(lambda b, *operands: b.einsum(equation, *operands), *arrays)
    np.testing.assert_array_equal(result, np.einsum(equation, *arrays), strict=True)


def test_a_chain_is_multiplied_in_the_cheap_order():
    plan = plan_of(graph_of(lambda b, *x: b.einsum("ij,jk,kl->il", *x), (100, 100), (100, 100), (100, 2)))
    assert sum(plan.tasks[step.task].flops for step in plan.steps) == 2 * (2 * 100 * 100 * 2)


@pytest.mark.parametrize("equation", ["ij,jk", "i", "ij->ii", "ij->k", "i1", "ii", "...i...j"])
def test_a_wrong_equation_is_refused(equation):
    with pytest.raises(pipeline.PipelineError, match="cannot take the equation"):
        graph_of(lambda b, x: b.einsum(equation, x), (2, 3))
