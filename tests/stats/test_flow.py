"""Net outflow and flow between sets of nodes, in a recording and over subjects."""

from dataclasses import replace

import mne
import numpy as np
import pytest
from group_calibration import record_network, slow_mixture
from numpy.testing import assert_allclose, assert_array_equal
from results.handmade import FREQS, assert_same, make_check, make_granger, no_diagonal
from scipy import stats

import mne_grev as grev

NAMES = list("ABCDEFGH")
SETS = {"front": ["A", "B"], "back": ["C", "D", "E"]}
SENDER = [(0, target, 0.4) for target in (1, 2, 3)]
BANDS = {"theta": (4, 7), "beta": (15, 25)}


def signals(seed, links=SENDER, n_nodes=5, n_times=3000):
    return record_network(links, np.random.default_rng(seed), 0.2, n_nodes, n_times)


def as_raw(x, kind="eeg"):
    return mne.io.RawArray(x * 1e-5, mne.create_info(NAMES[: len(x)], 100, kind))


def check(x, **keywords):
    return grev.check_time_reversal(as_raw(x, "seeg"), align=None, **keywords)


def with_links(mtrgc, **axes):
    """A check by hand whose links have this mTRGC."""
    made, mtrgc = make_check(names=NAMES[: len(mtrgc)], **axes), no_diagonal(mtrgc)
    made.measures |= {"mtrgc": mtrgc, "trgc": mtrgc - mtrgc.swapaxes(0, 1)}
    return made


@pytest.fixture(scope="module")
def one():
    return check(signals(0), bands=BANDS, window=15)


@pytest.fixture(scope="module")
def group():
    return [make_check(seed, names=NAMES[:5]) for seed in range(20)]


@pytest.mark.parametrize(
    "keywords",
    [{}, {"order": 4}, {"bands": BANDS}, {"freqs": [3, 7, 30]}, {"window": 15}],
)
def test_the_outflow_of_two_nodes_is_their_link(keywords):
    found = check(signals(1, [(0, 1, 0.4)], 2), **keywords)
    flow, link = found.net_outflow(), found.get_data("trgc")[0, 1]
    assert_allclose(flow.get_data(), [link, -link])
    assert_allclose(flow.get_data("se")[0], found.get_data("se_trgc")[0, 1], rtol=0.05)


def test_the_error_is_that_of_the_sum_and_not_of_independent_links():
    rng = np.random.default_rng(0)
    gains, values, errors, naive = rng.uniform(0.8, 1.2, (5, 1)), [], [], []
    # One sender, and five sensors on its target, in 60 parts of one recording.
    for sender, target in np.split(signals(0, [(0, 1, 0.5)], 2, 90_000), 60, axis=1):
        sensors = gains * target + 0.3 * rng.normal(size=(5, 1500))
        found = check(np.vstack([sender, sensors]), order=3, remove_transients=False)
        values.append(found.net_outflow().get_data(node="A"))
        errors.append(found.net_outflow().get_data("se", node="A"))
        naive.append(np.linalg.norm(found.get_data("se_trgc")[0, 1:]))
    assert np.mean(errors) == pytest.approx(np.std(values), rel=0.25)
    assert np.mean(naive) < 0.7 * np.std(values)


def test_a_sender_is_found_and_a_mixture_has_none():
    table = check(signals(0)).to_data_frame(level="nodes").set_index("node")
    assert table.query("significant and effect > 0").index.tolist() == ["A"]
    rng = np.random.default_rng(0)
    mixtures = [check(slow_mixture(rng, 6, 3, 10_000)) for _ in range(12)]
    assert len(mixtures[0].rates) > 2
    p = np.array([each.net_outflow().get_data("p") for each in mixtures])
    assert np.mean(p < 0.05) < 0.1


def test_links_that_are_measured_without_a_cut_count_once():
    x = signals(2, [(0, 1, 0.4)], 3)
    x[2] = np.random.default_rng(0).normal(size=3000)
    x[2, 1500] += 200
    found = check(x, order=4)
    assert found.provenance.excluded.transient
    flow, errors = found.net_outflow(), found.get_data("se_trgc")
    assert_allclose(flow.get_data(), found.outflow("trgc"))
    assert abs(flow.get_data("se")[0] - errors[0, 1]) < 1.1 * errors[0, 2]
    assert errors[0, 2] < errors[0, 1] / 3


def test_links_asked_for_one_way_serve_both_ends():
    x = signals(3)
    full, seed = check(x, order=4), check(x, order=4, indices=(["A"], NAMES[1:5]))
    for name in "effect", "se":
        own = seed.net_outflow().get_data(name)
        assert own[0] == pytest.approx(full.net_outflow().get_data(name)[0], 1e-4)
    assert_allclose(seed.net_outflow().get_data()[1:], full.get_data("trgc")[1:, 0])


def test_edits_and_files_keep_the_test_of_a_recording(one, tmp_path):
    whole = one.net_outflow()
    edited = one.pick(["C", "A"]).crop(fmin=10, tmin=10).rename({"A": "a"})
    edited.save(tmp_path / "check-grev.h5")
    part = grev.read_granger(tmp_path / "check-grev.h5").net_outflow()
    assert part.names == ["C", "a"] and part.n_tests == whole.n_tests
    for name in "effect", "se", "p_corrected":
        assert_allclose(part.get_data(name), whole.get_data(name)[[2, 0], 1:, 1:])
    part.save(tmp_path / "flow-grev.h5")
    assert_same(grev.read_granger(tmp_path / "flow-grev.h5"), part)
    with pytest.raises(ValueError, match="no test of net outflow"):
        grev.average([one, one]).to_data_frame(level="nodes")


def test_averages_keep_the_test_of_a_recording(one):
    # All that one node sends, the others together receive.
    sets = one.average_nodes({"A": "A", "others": NAMES[1:5]}).net_outflow()
    sender = one.net_outflow().get_data(node="A")
    assert_allclose(sets.get_data(), [sender, -sender])
    parts = one.average_nodes({"A": "A", "others": NAMES[1:5]}).flow["terms"]
    assert_allclose(parts[:, 0], -parts[:, 1], atol=1e-6)
    x, band = signals(4), {"beta": (15, 25)}
    averaged = check(x, order=4, freqs=np.linspace(15, 25, 21)).average_bands(band)
    direct = check(x, order=4, bands=band)
    for name in "effect", "se":
        values = (each.net_outflow().get_data(name)[0] for each in (averaged, direct))
        assert_allclose(*values, rtol=0.05)


@pytest.mark.parametrize(("withheld", "outflow"), [((0, 1), 2), ((1, 0), 4)])
def test_a_pair_is_missing_if_its_leading_link_is_withheld(withheld, outflow):
    made = with_links([[0, 3, 1], [0, 0, 0], [0, 0, 0]])
    doubted = made.copy()
    doubted.measures["withheld"] = no_diagonal(np.zeros((3, 3)))
    doubted.measures["withheld"][withheld] = 1
    test = grev.compare([doubted, made], level="nodes", correction="none")
    assert test.get_data(node="A") == pytest.approx((outflow + 4) / 2)
    sets = doubted.average_nodes({"A": "A", "rest": ["B", "C"]}).get_data("trgc")
    assert sets[0, 1] == -sets[1, 0] == outflow / 2


def test_a_channel_that_is_sampled_late_is_no_receiver():
    rng, found = np.random.default_rng(0), []
    for _ in range(4):
        x = np.fft.rfft(slow_mixture(rng, 4, 40, 15_000))
        x[0] *= np.exp(-2j * np.pi * 0.4 * np.fft.rfftfreq(15_000))
        raw = as_raw(np.fft.irfft(x))
        checks = (grev.check_time_reversal(raw, align=how) for how in (None, "auto"))
        found.append([each.net_outflow().significant.any() for each in checks])
    as_they_come, by_default = np.mean(found, axis=0)
    assert as_they_come > 0.5 and not by_default


def test_average_nodes_is_the_mean_of_the_valid_links(group, tmp_path):
    made = group[0].copy()
    made.measures["withheld"] = no_diagonal(np.zeros((5, 5)))
    made.measures["withheld"][0, 2] = 1
    sets, gc = made.average_nodes(SETS), made.get_data()
    assert sets["front", "back"] == pytest.approx(np.mean(gc[:2, 2:].ravel()[1:]))
    assert sets["back", "front"] == pytest.approx(gc[2:, :2].mean())
    assert np.isnan(sets["back", "back"]) and "p_gc" not in sets.measure_names
    sets.save(tmp_path / "sets-grev.h5")
    assert_same(grev.read_granger(tmp_path / "sets-grev.h5"), sets)


@pytest.mark.parametrize(
    ("sets", "cause"),
    [
        ({"a": ["A"]}, "two names"),
        ({"a": ["A"], "b": ["Z"]}, "'Z'"),
        ({"a": ["A"], "b": []}, "no good channel"),
        ({"a": ["A", "B"], "b": ["B"]}, "'B' are in several"),
    ],
)
def test_bad_sets_are_refused(group, sets, cause):
    with pytest.raises(ValueError, match=cause):
        group[0].average_nodes(sets)


def test_sets_are_tested_by_net_trgc_and_skip_bad_channels(group):
    test = grev.compare([each.average_nodes(SETS) for each in group], rng=0)
    by_hand = [each.get_data("trgc")[:2, 2:].mean() for each in group]
    assert test.get_data("t")[0, 1] == pytest.approx(stats.ttest_1samp(by_hand, 0)[0])
    raws = [as_raw(signals(seed)) for seed in range(6)]
    raws[0].info["bads"] = ["B"]
    sets = [grev.check_time_reversal(x, align=None).average_nodes(SETS) for x in raws]
    assert grev.compare(sets).significant.tolist() == [[False, True], [False, False]]
    other = group[1].average_nodes(SETS | {"front": ["A"]})
    with pytest.raises(ValueError, match="sets of nodes"):
        grev.compare([group[0].average_nodes(SETS), other])


def test_each_design_is_the_usual_test_of_the_sums(group):
    sums, age = np.array([each.outflow("trgc") for each in group]), np.arange(20.0)
    a, b, nodes = group[:10], group[10:], {"level": "nodes", "n_permutations": 50}
    slopes = [stats.linregress(age, y) for y in sums.T]
    for test, p in (
        (grev.compare(group, **nodes), stats.ttest_1samp(sums, 0)[1]),
        (grev.compare(a, b, **nodes), stats.ttest_rel(sums[:10], sums[10:])[1]),
        (
            grev.compare(a, b, paired=False, **nodes),
            stats.ttest_ind(sums[:10], sums[10:], equal_var=False)[1],
        ),
        (grev.regress(group, {"age": age}, "age", **nodes), [x.pvalue for x in slopes]),
    ):
        assert test.significant.shape == (5,)
        assert_allclose(test.get_data("p"), p)
    with pytest.raises(ValueError, match="measure='net_gc'"):
        grev.compare([make_granger(seed) for seed in range(6)], level="nodes")
    with pytest.raises(ValueError, match="does not apply"):
        grev.compare(group, level="nodes", correction="nbs")


def test_a_missing_channel_is_no_change_in_outflow():
    mtrgc = np.zeros((5, 5))
    mtrgc[0], mtrgc[0, 4] = 1, 3
    full = [with_links(mtrgc * gain) for gain in np.linspace(1, 2, 8)]
    fewer = [each.pick(exclude="E") for each in full[:4]] + full[4:]
    change = grev.compare(full, fewer, level="nodes")
    assert_allclose(change.get_data(), 0, atol=1e-12)
    assert_array_equal(change.get_data("n_a"), [8, 8, 8, 8, 4])


@pytest.mark.parametrize("axes", [{}, {"freqs": FREQS[:3]}])
def test_senders_of_each_subject_s_own_are_no_shared_flow(axes):
    rng, shape = np.random.default_rng(0), (8, 8, *map(len, axes.values()))

    def study(shared):
        links = 0.05 * rng.normal(size=(12, *shape))
        for own in links:
            order = np.r_[0, 1 + rng.permutation(7)] if shared else rng.permutation(8)
            own[order[0], order[1:5]] += 1
        checks = [with_links(own, **axes) for own in links]
        return grev.compare(checks, level="nodes", n_permutations=100, rng=rng)

    # Sign flips alone find something in more than half of these studies.
    assert sum(study(False).significant.any() for _ in range(20)) <= 3
    assert study(True).significant[0].all()


def epochs_of(seed):
    """Node A sends in the second half of the epochs only."""
    x = np.hstack([signals(seed, links, 4, 4000) for links in ([], SENDER)])
    events = np.c_[100 * np.arange(80), np.zeros(80, int), np.repeat([1, 2], 40)]
    info = mne.create_info(NAMES[:4], 100, "seeg")
    x = x.reshape(4, 80, 100).swapaxes(0, 1)
    return mne.EpochsArray(x, info, events, event_id={"off": 1, "on": 2})


def test_a_contrast_of_nodes_and_the_group_of_such():
    options = {"order": 3, "align": None, "n_permutations": 200, "rng": 0}
    studies = [(epochs_of(seed), "on", "off") for seed in range(7)]
    nodes = [grev.contrast(*x, level="nodes", **options) for x in studies]
    links = [grev.contrast(*x, **options) for x in studies]
    effects = np.array([each.outflow() - each.inflow() for each in links])
    assert_allclose([each.get_data() for each in nodes], effects, atol=1e-9)
    assert nodes[0].significant[0] and effects[0, 0] > 0
    for test in grev.compare(nodes), grev.compare(links, level="nodes"):
        assert_allclose(test.get_data("t"), stats.ttest_1samp(effects, 0)[0], 1e-6)
    sets = [each.average_nodes({"A": "A", "rest": NAMES[1:4]}) for each in links]
    assert grev.compare(sets)["A", "rest"] == pytest.approx(effects[:, 0].mean() / 3)


def test_two_recordings_are_compared_over_the_same_links():
    on, off = check(signals(0)), check(signals(1, []))
    change = grev.compare(on, off, level="nodes")
    assert change.significant[0] and change.get_data(node="A") > 0
    with pytest.raises(ValueError, match="same links"):
        grev.compare(on.pick(exclude="E"), off.pick(exclude="E"), level="nodes")


def test_a_null_result_states_the_effect_that_it_would_have_found(group):
    test = grev.compare(group, level="nodes", correction="bonferroni", alpha=0.01)
    effect = float(test.summary()["Sensitivity"].split()[4])
    shift, critical = effect / np.median(test.get_data("se")), stats.t.isf(0.001, 19)
    assert stats.nct.sf(critical, 19, shift) == pytest.approx(0.8, abs=0.04)
    with pytest.warns(RuntimeWarning, match="Nothing can be significant"):
        assert "too few" in grev.compare(group[:4]).summary()["Sensitivity"]


def test_a_noisier_group_is_named():
    rng = np.random.default_rng(0)

    def subject(noise):
        x = rng.normal(size=(2, 3001))
        x = x[:, 1:] + 0.9 * x[:, :-1]
        x[1] += noise * rng.normal(size=3000)
        return grev.granger(as_raw(x * rng.uniform(1, 9), "seeg"), order=3, align=None)

    clean, alike, noisy = ([subject(s) for _ in range(6)] for s in (0, 0, 0.8))
    grev.compare(clean, alike, paired=False)  # a warning would be an error
    with pytest.warns(RuntimeWarning, match=r"share of noise .* at 'B'\."):
        grev.compare(clean, noisy, paired=False)
    with pytest.warns(RuntimeWarning, match="share of noise"):
        grev.regress(clean + noisy, {"age": np.arange(12)}, "age")


def test_the_reference_is_stated_and_a_mix_of_them_is_named():
    def reference(data):
        found = grev.granger(data, picks=["A", "B"], order=2, align=None)
        return found.summary().get("EEG reference")

    raw = as_raw(signals(0))
    average = raw.copy().set_eeg_reference()
    assert reference(raw) == "as recorded"
    assert reference(as_raw(average.get_data())) == "average"
    assert reference(mne.make_fixed_length_epochs(average, 2)) == "average"
    assert reference(raw.copy().set_eeg_reference(projection=True)) == "average"
    assert reference(raw.copy().set_eeg_reference(["D", "E"])) == "custom"
    assert reference(as_raw(signals(0), "seeg")) is None
    mixed = [replace(make_check(), provenance={"reference": x}) for x in "xy"]
    with pytest.warns(RuntimeWarning, match="EEG reference differs"):
        assert grev.average(mixed).provenance.reference == "x; y"
