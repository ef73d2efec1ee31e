"""What may be tested together, and on which footing."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from results.handmade import (
    FREQS,
    amend,
    make_check,
    make_granger,
    make_spectral,
)

from mne_grev.stats.comparison import compare
from mne_grev.stats.stacks import average


def amended(n, start=0, make=make_check, fields=None, **entries):
    return [amend(make(start + i, **fields or {}), **entries) for i in range(n)]


def two_nodes(start, left, right, good_channels=(), **entries):
    fields = {"names": ["L", "R"], "provenance": {"good_channels": good_channels}}
    return amended(6, start, fields=fields, nodes={"L": left, "R": right}, **entries)


def of_subjects(subjects, start=0):
    return [amended(1, start + i, subject=s)[0] for i, s in enumerate(subjects)]


def test_whatever_came_from_a_check_is_compared_by_mtrgc():
    checks = amended(12, fields={"freqs": FREQS})
    means = [check.average_bands({"alpha": (8, 12)}) for check in checks]
    runs = [average(means[i : i + 2]) for i in range(0, 10, 2)] + means[10:11]
    for results in means, runs:
        result = compare(results, rng=0)
        expected = np.mean([each.get_data("mtrgc") for each in results], axis=0)
        assert_allclose(result.get_data(), expected)
        assert result.get_label("effect") == "Mean mTRGC"


def test_contrasts_are_tested_on_both_sides():
    contrasts = [compare(*amended(2, 2 * i)) for i in range(8)]
    for contrast in contrasts:
        contrast.measures["effect"][0, 1] -= 0.2
    result = compare(contrasts)
    assert np.argwhere(result.significant).tolist() == [[0, 1]]
    assert result.settings.measure == "mtrgc"


@pytest.mark.parametrize("combine", [compare, lambda a, b: average(a + b)])
@pytest.mark.parametrize(
    ("left", "right", "entries"),
    [
        (["c"], ["a", "b"], {}),
        (["a"], ["b", "c"], {}),
        (["x"], ["c"], {}),
        (["a"], ["c"], {"good_channels": ["a", "b", "c"]}),
    ],
)
def test_nodes_of_other_channels_are_refused(combine, left, right, entries):
    with pytest.raises(ValueError, match="node 'L' has the channels 'a', 'b'"):
        combine(two_nodes(0, ["a", "b"], ["c"]), two_nodes(9, left, right, **entries))


def test_bad_channels_and_other_heads_are_no_other_nodes():
    a = two_nodes(0, ["a", "b"], ["c"], good_channels=["a", "b", "c"])
    b = two_nodes(9, ["d", "a"], ["c"], good_channels=["a", "c", "d"])
    assert compare(a, b).computed.sum() == 2
    assert average(a + b).settings.nodes == {"L": ["a", "b", "d"], "R": ["c"]}
    a, b = (two_nodes(k, [f"v{k}"], [f"w{k}"], input="source") for k in (0, 9))
    assert compare(a, b).computed.sum() == 2


def test_the_estimator_matters_only_in_time():
    def both(make, **fields):
        ways = enumerate(["regression", "state_space"])
        return [amended(6, 9 * i, make, fields, estimator=way) for i, way in ways]

    assert compare(*both(make_spectral, freqs=FREQS)).computed.any()
    with pytest.raises(ValueError, match="estimator"):
        compare(*both(make_granger))


def test_node_sizes_are_the_same_however_they_were_asked_for():
    def least_error(**entries):
        results = two_nodes(0, list("abcd"), list("efg"), **entries)
        for result in results:
            result.measures["gc"] = result.measures["gc_bias"]
        return compare(results, measure="gc").get_data("se")[0, 1]

    # A chi-square of mean 0.002 with 5 lags of 2 x 2 signals, averaged over 6 subjects.
    expected = np.sqrt(2 * 0.002**2 / (5 * 4) / 6)
    assert_allclose(least_error(n_components=2), expected)
    assert_allclose(least_error(n_components={"L": 2, "R": 2}), expected)
    assert_allclose(least_error(node_sizes={"L": 2, "R": 2}), expected)
    with pytest.raises(ValueError, match="n_components for 'R'"):
        average(
            two_nodes(0, ["a"], ["b"], n_components=2)
            + two_nodes(0, ["a"], ["b"], n_components={"L": 2, "R": 1})
        )


def test_checks_that_share_data_are_sent_to_contrast():
    a, b, c = (amended(1, fingerprints=list(f))[0] for f in ("xy", "yz", "uv"))
    assert compare(a, c).computed.any()
    with pytest.raises(ValueError, match=r"share data.*contrast\("):
        compare(a, b)


def test_the_design_must_agree_with_the_subjects():
    a, b = of_subjects("ABCDEF"), of_subjects(["A", None, *"CDEF"], 9)
    assert compare(a, b).provenance.subjects[1][:2] == ["A", None]
    with pytest.raises(ValueError, match=r"a\[0\] is of subject 'A'.*'F'"):
        compare(a, b[::-1])
    with pytest.raises(ValueError, match="both groups"):
        compare(a, b, paired=False)
    with pytest.warns(RuntimeWarning, match="'A' have several"):
        compare(of_subjects("AABCDE"))
    runs = of_subjects("A" * 12)
    assert compare(runs[:6], runs[6:], paired=False).provenance.subject == "A"


def test_temporal_gc_of_models_at_different_rates_is_refused():
    with pytest.raises(ValueError, match="differ in decim: 2 against 1"):
        compare(amended(3, decim=2) + amended(5, 3))


def test_frequencies_past_a_bandwidth_are_missing():
    spectra = amended(9, fields={"freqs": FREQS})
    for check in spectra[:2]:
        check.measures["mtrgc"][..., FREQS > 15] = np.nan
    assert_array_equal(compare(spectra).get_data("n_a")[0, 1], 9 - 2 * (FREQS > 15))


def test_a_link_that_equipment_may_explain_is_missing():
    checks = amended(9)
    checks[0].measures["withheld"] = np.eye(4, k=1)
    assert_array_equal(compare(checks).get_data("n_a")[0], [np.nan, 8, 9, 9])
