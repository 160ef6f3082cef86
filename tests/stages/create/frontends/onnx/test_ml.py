import numpy as np
import onnx
import pytest

import pipeline
from tests.support.control_models import assert_as_onnxruntime, assert_same, floats, ints
from tests.support.onnx_models import OnnxBuilder, onnxruntime_outputs

ROWS = np.float32([[1, -3, 2], [0, 0, 0], [-1, -2, -4], [0.5, 0, 7]])
GAPS = np.where(ROWS == 0, np.nan, ROWS)
TRANSFORMS = ("NONE", "LOGISTIC", "SOFTMAX", "SOFTMAX_ZERO", "PROBIT")


def ml(op, x, *others, outputs=1, then=None, **attributes):
    """Its batch is open."""
    b = OnnxBuilder()
    b(
        op,
        b.input("x", ("n", *x.shape[1:]) if x.ndim > 1 else x.shape, x.dtype),
        *others,
        domain="ai.onnx.ml",
        **attributes,
    )
    b.nodes[-1].output.extend(["scores"][: outputs - 1])
    names = list(b.nodes[-1].output)
    model = b.model(*names[:-1], b(then, names[-1], domain="ai.onnx.ml") if then else names[-1])
    model.opset_import.append(onnx.helper.make_opsetid("ai.onnx.ml", 4))
    return model


CASES = [
    ("ArrayFeatureExtractor", ROWS, [ints(2, 0).reshape(2, 1)], {}),
    ("ArrayFeatureExtractor", ints(5, 6, 7), [ints(2, 2, 1, 0)], {}),
    ("Scaler", ROWS, [], {"offset": [1.0, 2.0, 3.0], "scale": [0.5, 2.0, -1.0]}),
    ("Scaler", np.int64(ROWS), [], {"offset": [0.5], "scale": [3.0]}),
    ("Scaler", np.float64(ROWS) + 1e9, [], {"offset": [1e9], "scale": [3.0]}),
    *(("Normalizer", ROWS, [], {"norm": each}) for each in ("MAX", "L1", "L2")),
    ("Binarizer", ROWS, [], {"threshold": 0.5}),
    ("Imputer", GAPS, [], {"imputed_value_floats": [5.0, 6.0, 7.0], "replaced_value_float": np.nan}),
    ("Imputer", np.int64(ROWS), [], {"imputed_value_int64s": [9], "replaced_value_int64": -1}),
    ("FeatureVectorizer", ROWS, ["x"], {"inputdimensions": [2, 5]}),
    ("OneHotEncoder", ROWS, [], {"cats_int64s": [0, 7, -3]}),
    ("LabelEncoder", GAPS, [], {"keys_floats": [np.nan, 7.0], "values_int64s": [3, 4], "default_int64": 9}),
    ("LabelEncoder", np.int64(ROWS), [], {"keys_int64s": [0, -4], "values_floats": [0.5, 2.0]}),
    ("LinearRegressor", ROWS[0], [], {"coefficients": [1.0, 2.0, 3.0], "post_transform": "LOGISTIC"}),
]


@pytest.mark.parametrize(("op", "x", "others", "attributes"), CASES, ids=[each[0] for each in CASES])
def test_an_operator_agrees_with_onnxruntime(op, x, others, attributes):
    assert_as_onnxruntime(ml(op, x, *others, **attributes), {"x": x})


def linear(count, transform):
    """Scores lie between 0 and 1 for PROBIT. Otherwise some are negative, and the last of several is 0."""
    weights, intercepts = floats(count, 3) * 0.05, np.full(count, 0.25 if transform == "PROBIT" else 0.01)
    if count > 1 and transform != "PROBIT":
        weights[-1] = intercepts[-1] = 0
    return {"coefficients": weights.ravel().tolist(), "intercepts": intercepts.tolist(), "post_transform": transform}


@pytest.mark.parametrize("transform", TRANSFORMS)
def test_a_regressor_transforms_its_scores(transform):
    x = floats(9, 3, seed=1)
    assert_as_onnxruntime(ml("LinearRegressor", x, targets=4, **linear(4, transform)), {"x": x})


@pytest.mark.parametrize(
    ("count", "transform"), [(3, "SOFTMAX"), (2, "LOGISTIC"), *((1, each) for each in TRANSFORMS[:4])]
)
def test_a_classifier_gives_labels_and_scores(count, transform):
    x, labels = floats(9, 3, seed=1), [40, 7, -2][: max(count, 2)]
    assert_as_onnxruntime(
        ml("LinearClassifier", x, outputs=2, classlabels_ints=labels, **linear(count, transform)), {"x": x}
    )


def test_the_probits_of_two_classes_with_one_score_are_opposite():
    """ONNX Runtime leaves half of them unwritten."""
    x, attributes = floats(9, 3, seed=1), linear(1, "PROBIT")
    model = ml("LinearClassifier", x, outputs=2, classlabels_ints=[0, 1], **attributes)
    second = onnxruntime_outputs(ml("LinearRegressor", x, **attributes), {"x": x})["t0"]
    np.testing.assert_allclose(pipeline.compile(model).run({"x": x})["scores"], np.hstack([-second, second]), atol=1e-5)


def test_an_unknown_category_is_an_error_where_the_model_says_so():
    compiled = assert_as_onnxruntime(ml("OneHotEncoder", ints(0, 0), cats_int64s=[3, 5], zeros=0), {"x": ints(5, 3)})
    with pytest.raises(pipeline.PipelineError, match="a category that it does not know"):
        compiled.run({"x": ints(5, 4)})


def test_the_error_for_zipmap_names_the_tensor_to_ask_for():
    attributes = {"outputs": 2, "classlabels_ints": [0, 1, 2], **linear(3, "SOFTMAX")}
    model = ml("LinearClassifier", ROWS, then="ZipMap", **attributes)
    model.graph.output[1].type.sequence_type.elem_type.map_type.key_type = onnx.TensorProto.INT64
    with pytest.raises(pipeline.UnsupportedError, match='zipmap=False, or ask for the tensor "scores"'):
        pipeline.compile(model)
    expected = onnxruntime_outputs(ml("LinearClassifier", ROWS, **attributes), {"x": ROWS})
    assert_same(pipeline.compile(model, outputs=["t0", "scores"]).run({"x": ROWS}), expected)


def test_scores_can_be_had_without_labels_that_are_strings():
    model = ml("LinearClassifier", ROWS, outputs=2, classlabels_strings=["a", "b", "c"], **linear(3, "SOFTMAX"))
    with pytest.raises(pipeline.UnsupportedError, match="give classes integer labels"):
        pipeline.compile(model)
    expected = {"scores": onnxruntime_outputs(model, {"x": ROWS})["scores"]}
    assert_same(pipeline.compile(model, outputs=["scores"]).run({"x": ROWS}), expected)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (ml("TreeEnsembleRegressor", ROWS, nodes_modes=["LEAF"]), r"Regressor \(1\).\n.*written as tensor operators"),
        (ml("SVMRegressor", ROWS), "written as tensor operators"),
        (ml("LabelEncoder", ints(1), keys_int64s=[1], values_strings=["a"]), "encode text as numbers"),
        (ml("Scaler", ROWS, scale=[1.0, 2.0]), "one for each feature"),
        (ml("Scaler", ROWS, scale="2"), "of the wrong type"),
        (ml("LinearRegressor", ROWS, coefficients=[1.0] * 3, targets=2), "for 2 scores"),
        (ml("LinearClassifier", ROWS, classlabels_ints=[1, 2], **linear(3, "NONE")), "2 labels for 3 scores"),
    ],
)
def test_a_refusal_says_why(model, message):
    with pytest.raises(pipeline.PipelineError, match=message):
        pipeline.compile(model)


def test_the_domain_counts_its_own_opsets():
    model = ml("LabelEncoder", ints(0, 0), keys_int64s=[3], values_int64s=[8])
    model.opset_import[-1].version = 2
    assert_as_onnxruntime(model, {"x": ints(3, 4)})
