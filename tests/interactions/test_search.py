"""The search finds the links that were put in, and no others."""

import heads
import interactions as benchmark
import mne
import numpy as np
import pytest
from few_sources import SFREQ, as_raw, identify, mix, recording, rhythm, sources
from numpy.testing import assert_allclose

import mne_grev as grev
from mne_grev.interactions.api import UnsuitableDataError, find_interactions
from mne_grev.interactions.terms import Term


def find(data, **keywords):
    return find_interactions(data, rng=0, **keywords)


@pytest.fixture(scope="module")
def one_link():
    raw, patterns = recording(0, [(0, 1, 3)])
    return raw, patterns, find(raw)


def test_one_link_has_its_patterns_band_and_delay(one_link):
    _, patterns, found = one_link
    ends, cosine = identify(found, patterns)
    assert ends == [(0, 1)] and cosine > 0.95
    assert found.directed.all() and not found.feedback.any()
    assert found.bands[0, 0] <= 10 <= found.bands[0, 1] < 20
    assert found.delays[0] == pytest.approx(0.03, abs=0.003)
    assert found.p_values[0] <= 0.05 and found.artefacts == [["", ""]]
    assert_allclose(found.filters[0] @ found.patterns[0].T, np.eye(2), atol=1e-8)


@pytest.mark.parametrize(
    "links",
    [
        [(0, 1, 3), (2, 3, 5)],
        [(0, 1, 2), (0, 2, 7)],
        [(0, 2, 2), (1, 2, 5)],
    ],
    ids=["separate", "hub", "two senders"],
)
def test_a_source_with_two_links_is_one_source(links):
    raw, patterns = recording(1, links)
    found = find(raw)
    ends, cosine = identify(found, patterns)
    assert sorted(ends) == [link[:2] for link in links] and cosine > 0.9
    assert len(np.unique(found.sources)) == len(np.unique(ends))


def test_a_chain_has_no_shortcut():
    rng = np.random.default_rng(2)
    signals = sources(rng, [(0, 1, 2)])
    signals[2] += 0.8 * np.roll(signals[1], 4)
    raw, patterns = mix(rng, signals)
    assert sorted(identify(find(raw), patterns)[0]) == [(0, 1), (1, 2)]


def test_feedback_is_reported_as_such():
    raw, patterns = recording(3, [(0, 1, 3), (1, 0, 1)])
    found = find(raw)
    assert sorted(identify(found, patterns)[0][0]) == [0, 1]
    assert found.feedback[found.stable].tolist() == [True] and not found.directed[0]
    assert "drive each other" in found.conclusions()[0]


def test_mixing_alone_seldom_gives_an_interaction():
    counts = [len(find(recording(seed, [], 30)[0])) for seed in range(12)]
    assert np.count_nonzero(counts) <= 2  # 98% of runs at a true rate of 5%


def test_gc_is_that_of_new_data_and_not_of_the_searched():
    """With many channels and few samples, the filters fit the noise."""
    reported, searched, new = np.zeros(3)
    for seed in range(3):
        rng = np.random.default_rng(seed)
        signals = sources(rng, [], 240, np.linspace(4, 40, 40))
        signals[1] += 0.8 * np.roll(signals[5], 3)
        raw, _ = mix(rng, signals, 32)
        first, rest = raw.copy().crop(0, 40), raw.copy().crop(40)
        found = find(first)
        reported += found.mtrgc[0]
        own, other = (
            grev.check_time_reversal(x, picks=[0, 1], order=10).get_data("mtrgc")
            for x in found.get_sources([first, rest])
        )
        searched, new = searched + own[0, 1], new + other[0, 1]
    assert 0.6 * new < reported < 1.15 * new < searched


def test_units_and_channel_order_do_not_matter(one_link):
    raw, rng = one_link[0], np.random.default_rng(0)
    found = find(raw.get_data(), sfreq=SFREQ)
    order, gains = rng.permutation(12), 10 ** rng.uniform(-9, 3, 12)
    other = find((raw.get_data() * gains[:, None])[order], sfreq=SFREQ)
    assert_allclose(other.gc, found.gc, rtol=1e-3)
    expected = (found.patterns * gains)[..., order]
    assert_allclose(other.patterns / gains[order], expected / gains[order], atol=1e-7)


def test_reversing_time_turns_the_link(one_link):
    raw, patterns, _ = one_link
    ends, _ = identify(find(raw.get_data()[:, ::-1], sfreq=SFREQ), patterns)
    assert ends == [(1, 0)]


@pytest.mark.parametrize("case", ["average", "flat", "epochs", "low-pass", "1000 Hz"])
def test_the_link_survives(one_link, case):
    raw, patterns = one_link[0].copy(), one_link[1].copy()
    if case == "average":
        raw.set_eeg_reference(projection=True)
    elif case == "flat":
        raw.apply_function(lambda x: 0 * x, picks=[3])
        patterns[:, 3] = 0
    elif case == "epochs":
        raw = mne.make_fixed_length_epochs(raw, 0.6)
    else:
        raw = raw.filter(1, 30) if case == "low-pass" else raw.resample(1000)
    found = find(raw)
    ends, cosine = identify(found, patterns)
    assert ends == [(0, 1)] and cosine > 0.9 and found.directed.all()
    assert found.delays[0] == pytest.approx(0.03, abs=0.004)


def test_two_channels_are_enough():
    rng = np.random.default_rng(0)
    raw, _ = mix(rng, sources(rng, [(0, 1, 3)])[:2], n_channels=2)
    assert len(find(raw)) == 1


def test_the_band_chooses_among_links():
    rng = np.random.default_rng(4)
    signals = rng.standard_normal((6, 60 * SFREQ))
    for sender, (low, high) in {0: (6, 12), 2: (26, 34)}.items():
        band = mne.filter.filter_data(rng.standard_normal(60 * SFREQ), SFREQ, low, high)
        signals[sender] += 3 * band
        signals[sender + 1] += 3 * np.roll(band, 4)
    raw, patterns = mix(rng, signals)
    assert identify(find(raw, fmax=16), patterns)[0] == [(0, 1)]
    assert identify(find(raw, fmin=22), patterns)[0] == [(2, 3)]


def test_a_term_is_the_weighted_least_squares_fit():
    rng = np.random.default_rng(0)
    basis, a, root = rng.standard_normal((5, 3)), *rng.standard_normal((2, 5, 5))
    lagged, precision = a - a.T, root.T @ root
    term = Term((precision @ lagged @ precision)[None], precision[None], basis)
    design = np.kron(root @ basis, root @ basis)
    coupling = np.linalg.lstsq(design, (root @ lagged @ root.T).ravel())[0]
    assert_allclose(term.coupling[0].ravel(), coupling, atol=1e-9)
    assert term.energy[0] == pytest.approx(np.sum((design @ coupling) ** 2) / 2)


@pytest.mark.parametrize("kind", ["heart", "eye", "muscle"])
def test_artefacts_are_marked(kind):
    rng, n_times = np.random.default_rng(0), 60 * SFREQ
    montage = mne.channels.make_standard_montage("biosemi32")
    info = mne.create_info(montage.ch_names, SFREQ, "eeg").set_montage(montage)
    background = [rhythm(rng, freq, n_times) for freq in np.linspace(4, 24, 8)]
    x = mix(rng, np.array(background), 32)[0].get_data()
    signal, patterns = np.zeros(n_times), np.zeros((2, 32))
    if kind == "heart":
        signal[np.cumsum(rng.integers(80, 90, 65))] = 1
        signal = np.convolve(signal, [2, 8, 10, -3, -2], "same")
        patterns = 0.3 * rng.standard_normal((2, 32))
    elif kind == "eye":
        signal = 8 * mne.filter.filter_data(rng.standard_normal(n_times), SFREQ, 1, 3)
        patterns[[0, 1], [info.ch_names.index(name) for name in ("Fp1", "Fp2")]] = 3
    else:
        signal = np.diff(rng.standard_normal(n_times + 1))
        patterns[[0, 1], [info.ch_names.index(name) for name in ("T7", "FC5")]] = 2
    x += 1e-5 * patterns.T @ [signal, np.roll(signal, 4)]
    found = find(mne.io.RawArray(x, info))
    assert kind in found.artefacts[0] and f"like {kind}" in found.conclusions()[0]


@pytest.mark.parametrize(
    "keywords, error, message",
    [
        ({"tmax": 5}, UnsuitableDataError, "11 s"),
        ({"fmin": 60, "fmax": 80}, ValueError, "Nyquist|No frequency"),
        ({"fmin": 20, "fmax": 10}, ValueError, "must lie below"),
        ({"alpha": 1e-6}, ValueError, "at least 0.001"),
        ({"labels": []}, ValueError, "pass forward="),
        ({"forward": "a-fwd.fif"}, TypeError, "read_forward_solution"),
        ({"forward": "sphere"}, ValueError, "Set a montage"),
        ({"order": 5}, TypeError, "unexpected keyword"),
    ],
)
def test_bad_input(one_link, keywords, error, message):
    with pytest.raises(error, match=message):
        find(one_link[0], **keywords)


def test_copies_of_one_channel_are_refused():
    x = np.random.default_rng(0).standard_normal(3000)
    with pytest.raises(UnsuitableDataError, match="two independent"):
        find(as_raw(np.outer([1, 2, -1], x)))


@pytest.fixture(scope="module")
def bench(shared):
    return benchmark.Bench(shared / "data")


def test_benchmarks(bench):
    """Most links of a few data sets are right; the full tables have the rates."""
    sets = [heads.benchmark_a(head, 0) for head in (bench.same, bench.other)]
    sets.append(heads.benchmark_b(bench.other, 0, "three links"))
    keywords = {"forward": bench.forward, "labels": bench.labels}
    scores = [benchmark.score(find(s.raw, **keywords), s, bench.labels) for s in sets]
    true, reported, right, exact, backwards, _ = np.sum(scores, axis=0)
    assert true == 7 and right >= 6 and reported <= right + 1
    assert exact >= 3 and not backwards
