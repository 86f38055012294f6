import pytest

from changeboard.language.bias import bias_of, mean_bias


@pytest.mark.parametrize(
    ("n", "unique", "common", "expected"),
    [
        (1_031_798, 334, 65_775, (0.06375, 0.00299, 0.06094)),
        (7_108_905, 16, 445_357, (0.06265, 0.0625, 0.00016)),
    ],
)
def test_the_first_two_rows_of_the_papers_table_1(n, unique, common, expected):
    each, extra = divmod(n - common, unique - 1)
    found = bias_of({"top": common} | {str(other): each + (other < extra) for other in range(unique - 1)})
    assert (found.n, found.unique, found.most_common) == (n, unique, "top")
    assert (found.prior, found.uniform, found.l_b) == pytest.approx(expected, abs=5e-6)


def test_average_ignores_sizes_and_overall_weighs_them():
    parts = [bias_of({"yes": 45, "no": 45}), bias_of({"only": 10, "never": 0})]
    assert mean_bias(parts, weighted=False).l_b == 0.5
    assert mean_bias(parts, weighted=True).l_b == 0.1
    assert bias_of({}) is None
