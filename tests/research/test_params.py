import pytest

import aita_obs as ao
from aita_obs.research import build_all


def test_a_parameter_goes_to_the_models_that_have_it_unless_one_is_named():
    params = {"n_neighbors": 7, "lof": {"n_neighbors": 9}}
    _, knn, vote = build_all(["EC", "KNN", "vote:KNN+LOF"], params)
    assert knn.detector.params["n_neighbors"] == 7
    assert [
        member.detector.params["n_neighbors"] for member in vote.members.values()
    ] == [7, 9]


@pytest.mark.parametrize(
    ("names", "params", "message"),
    [
        (["EC", "HBOS"], {"n_neighbors": 5}, "None of the models"),
        (["KNN"], {"neighbors": 5}, "n_neighbors"),
        (["KNN"], {"LOF": {"n_neighbors": 5}}, "Unknown model in params"),
    ],
)
def test_a_parameter_that_no_model_takes_is_refused(names, params, message):
    with pytest.raises(ao.InputError, match=message):
        build_all(names, params)
