import numpy as np
import pytest

from stages.create.frontends import load_graph
from stages.errors import UnsupportedError
from tests.support.control_models import assert_as_onnxruntime, assert_same, compiled_once, floats, parsed

DOUBLED = """doubled (float[a, b] x) => (float[a, b] y) <float zero = {0}, float two = {2}> {
    above = Greater(x, zero)
    found = NonZero(above)
    places = Transpose(found)
    picked = GatherND(x, places)
    twice = Mul(picked, two)
    naught = Constant<value_float = 0.0>()
    again = Greater(x, naught)
    found_again = NonZero(again)
    places_again = Transpose(found_again)
    y = ScatterND(x, places_again, twice)
}"""


@pytest.mark.parametrize(
    ("declared", "shapes"),
    [
        ("n", [(0,), (1,), (64,), (1000,)]),
        ("a, 1, b, 3", [(2, 1, 0, 3), (1, 1, 1, 3), (5, 1, 9, 3)]),
        ("7, 20", [(7, 20)]),
    ],
)
def test_non_zero_agrees_with_onnxruntime_from_no_element_to_all(declared, shapes):
    model = parsed(f"found (float[{declared}] x) => (int64[?, ?] y) {{ y = NonZero(x) }}")
    feeds = ({"x": np.maximum(floats(*shape) + shift, 0)} for shape in shapes for shift in (-9, -1, 0, 9))
    assert_as_onnxruntime(model, *feeds)


def test_non_zero_of_a_scalar_has_no_coordinates():
    run = compiled_once(parsed("found (float x) => (int64[?, ?] y) { y = NonZero(x) }"))
    assert [run({"x": np.float32(x)})["y"].shape for x in (0, 3, np.nan)] == [(0, 0), (0, 1), (0, 1)]


@pytest.mark.parametrize(("axis", "result"), [("", "?"), ("<axis = 0>", "?, ?"), ("<axis = -1>", "?, ?")])
def test_compress_agrees_with_onnxruntime_for_a_condition_of_any_length(axis, result):
    model = parsed(f"kept (float[a, 5] x, bool[n] keep) => (float[{result}] y) {{ y = Compress{axis}(x, keep) }}")
    feeds = ({"x": floats(4, 5), "keep": floats(n) > edge} for n in (0, 1, 4, 5, 30) for edge in (-9, 0, 9))
    assert_as_onnxruntime(model, *feeds)


def test_an_update_under_a_mask_lists_its_places_once():
    run = compiled_once(parsed(DOUBLED))
    for x in (floats(3, 50), -np.ones((2, 2), np.float32), np.ones((1, 1), np.float32), floats(0, 4)):
        assert_same(run({"x": x}), {"y": np.where(x > 0, 2 * x, x)})
    (code,) = run.model._specialisations.open_code
    assert [node.op for node in code.source.nodes].count("true_places") == 1


def test_masks_that_differ_in_a_constant_do_not_share_their_places():
    text = DOUBLED.replace("value_float = 0.0", "value_float = 1.0").replace("ScatterND(x, places_again, twice)", "")
    text = text.replace("y = ", "y = Identity(twice)").replace("float[a, b] y", "float[?] y, int64[?, ?] places_again")
    assert_as_onnxruntime(parsed(text), {"x": floats(3, 50)})


def test_places_that_one_side_of_a_branch_has_listed_are_listed_again_after_it():
    text = """sides (bool[n] mask, bool which) => (int64[?, ?] inner, int64[?, ?] outer) {
        inner = If(which) <
            then_branch = a () => (int64[?, ?] found) { found = NonZero(mask) },
            else_branch = b () => (int64[?, ?] missing) { other = Not(mask) missing = NonZero(other) }>
        outer = NonZero(mask)
    }"""
    assert_as_onnxruntime(parsed(text), *({"mask": floats(9) > 0, "which": np.array(each)} for each in (True, False)))


def unique(declared, attributes, dtype="float"):
    kept = ", ".join("?" for _ in declared.split(",")) if "axis" in attributes else "?"
    results = f"{dtype}[{kept}] y, int64[?] at, int64[?] which, int64[?] often"
    return parsed(f"""distinct ({dtype}[{declared}] x) => ({results}) {{
        y, at, which, often = Unique<{attributes}>(x)
    }}""")


def few_values(*shape):
    return np.float32(np.random.default_rng(0).integers(-1, 2, shape))


@pytest.mark.parametrize("is_sorted", [0, 1])
@pytest.mark.parametrize(
    ("declared", "axis", "shapes"),
    [
        ("a, b", "", [(1, 1), (3, 5), (40, 9)]),
        ("a, b", ", axis = 0", [(1, 1), (50, 1), (50, 3), (4, 20)]),
        ("2, 30, 2", ", axis = -2", [(2, 30, 2)]),
    ],
)
def test_unique_agrees_with_onnxruntime(declared, axis, shapes, is_sorted):
    feeds = ({"x": x} for shape in shapes for x in (few_values(*shape), floats(*shape), np.ones(shape, np.float32)))
    assert_as_onnxruntime(unique(declared, f"sorted = {is_sorted}{axis}"), *feeds)


@pytest.mark.parametrize(
    ("dtype", "x"),
    [
        ("float", np.float32([np.nan, 0, -np.inf, -0.0, np.nan, 1, np.inf])),
        ("int64", np.int64([2**63 - 1, -(2**63), 2**63 - 1, 2**63 - 2])),
        ("bool", np.array([True, False, True])),
    ],
)
def test_unique_agrees_with_numpy_on_extremes_and_on_nothing(dtype, x):
    run = compiled_once(unique("n", "sorted = 1", dtype))
    for each in (x, x[:0]):
        assert_same(
            run({"x": each}), dict(zip(("y", "at", "which", "often"), np.unique(each, True, True, True), strict=True))
        )


def test_slices_that_are_empty_are_all_the_same():
    run = compiled_once(unique("a, b", "axis = 0"))
    assert [run({"x": floats(*shape)})["often"].tolist() for shape in ((3, 0), (0, 3))] == [[3], []]


@pytest.mark.parametrize("node", ["NonZero(x)", "Unique(x)"])
def test_a_gpu_refuses_a_count_from_data(node):
    with pytest.raises(UnsupportedError, match="not supported on a GPU"):
        load_graph(parsed(f"kept (float[9] x) => (y) {{ y = {node} }}"), with_control=False)
