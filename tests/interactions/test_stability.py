"""Stability, intervals, names, and the independence of the reference."""

import re
from dataclasses import replace

import mne
import numpy as np
import pytest
from few_sources import SFREQ, identify, mix, recording, rhythm, sources
from numpy.testing import assert_allclose

import mne_grev as grev
from mne_grev import simulation
from mne_grev.interactions.stability import halves


def find(data, **keywords):
    return grev.find_interactions(data, rng=0, **keywords)


@pytest.fixture(scope="module")
def passing():
    """A weak link that lasts, and a strong one in the first sixth of the recording."""
    rng = np.random.default_rng(0)
    signals = sources(rng, [])
    signals[1] += 0.4 * np.roll(signals[0], 3)
    signals[3, :1000] += 3 * np.roll(signals[2], 5)[:1000]
    raw, patterns = mix(rng, signals)
    return find(raw), patterns


def test_a_link_that_passes_is_not_stable(passing):
    found, patterns = passing
    assert identify(found, patterns)[0] == [(0, 1), (2, 3)]
    assert found.stable.tolist() == [True, False] and found.stability[0] == 1
    low, high = found.delay_intervals[0]
    assert 0.015 < low < 0.03 < high < 0.045


def test_only_stable_links_are_stated(passing):
    found = passing[0]
    for text in " ".join(found.conclusions()), repr(found):
        assert text.count("drives") == 1 and "1 candidate" in text
    rows = np.reshape(found.plot(show=False).axes, (2, -1))
    labels = [row[1].texts[1].get_text() for row in rows]
    assert "ms" in labels[0] and labels[1] == "not\nstable"
    none = replace(found, stability=np.zeros(2))
    assert none.conclusions()[0].startswith("No stable") and "drives" not in repr(none)


def test_the_table_of_a_report_is_short(passing):
    report = mne.Report(image_format="png")
    passing[0].add_to_report(report)
    heading, stable, other = re.findall("<tr>(.*?)</tr>", "".join(report.html))
    assert heading.count("<th>") == 7
    assert "→" in stable and " ms [" in stable
    assert "Not stable" in other and "→" not in other and " ms" not in other


@pytest.mark.parametrize("n_blocks", [6, 7, 8, 12, 20, 37])
def test_halves_are_complementary_and_differ(n_blocks):
    masks = halves(n_blocks)
    assert (masks[:4] ^ masks[4:]).all() and len(np.unique(masks, axis=0)) == 8
    assert set(masks.sum(axis=1)) <= {n_blocks // 2, (n_blocks + 1) // 2}


def test_the_reference_does_not_matter():
    raw, _ = recording(5, [(0, 1, 3), (2, 3, 5)], 30)
    found = find(raw)
    wave = 1e-4 * rhythm(np.random.default_rng(0), 10, raw.n_times)
    noisy = raw.copy().apply_function(lambda x: x + wave, channel_wise=False)
    for other in noisy, *(raw.copy().set_eeg_reference(r) for r in ("average", ["E4"])):
        again = find(other)
        assert_allclose(again.patterns, found.patterns, atol=1e-8)
        assert_allclose(again.gc, found.gc, rtol=1e-3)
        assert again.peak_channels == found.peak_channels
        own, expected = (found.get_sources(x).get_data() for x in (other, raw))
        assert_allclose(own, expected, atol=1e-8)


def test_a_source_is_named_for_its_focal_pole():
    """Against a reference at the back, the front has the largest values."""
    rng = np.random.default_rng(0)
    montage = mne.channels.make_standard_montage("biosemi32")
    info = mne.create_info(montage.ch_names, SFREQ, "eeg").set_montage(montage)
    xyz = np.array([channel["loc"][:3] for channel in info["chs"]])
    centres = xyz[[info.ch_names.index(name) for name in ("Oz", "C3")]]
    patterns = np.exp(-np.sum((xyz - centres[:, None]) ** 2, axis=-1) / 0.08**2)
    x = patterns.T @ sources(rng, [(0, 1, 3)])[:2]
    x += 0.05 * rng.standard_normal(x.shape)
    found = find(mne.io.RawArray(1e-5 * x, info).set_eeg_reference(["O1"]))
    assert found.peak_channels == [["Oz", "C3"]]
    assert found.patterns[0, 0, info.ch_names.index("Oz")] > 0


def test_a_sender_of_another_type_has_its_own_name(shared):
    file = np.load(shared / "data/flicker/sub-02.npz")
    x, names = file["data"].astype(float), file["names"].tolist()
    info = mne.create_info(names, float(file["sfreq"]), ["misc"] + ["eeg"] * 8)
    epochs = mne.EpochsArray(x, info)
    found = find(epochs, picks=names)
    senders = found.get_sources(epochs).get_data()[:, ::2].swapaxes(0, 1)
    same = [abs(np.corrcoef(s.ravel(), x[:, 0].ravel())[0, 1]) > 0.9 for s in senders]
    assert set(found.to_data_frame()["sender_channel"][same]) == {"STIM"}


def test_places_hold_their_radius_though_a_channel_has_no_position():
    rhythms = simulation.oscillators([10, 18, 24], [(0, 1, 3, 0.2)], radius=0.85)
    head = simulation.HeadModel(rhythms, ["P3", "F4", "C3"], rng=0)
    raw = head.simulate(6000, rng=3).to_raw()
    raw.info["chs"][raw.ch_names.index("Cz")]["loc"][:] = np.nan
    found = find(raw, forward="sphere")
    errors = np.linalg.norm(found.positions[0] - head.positions[:2], axis=1)
    assert (errors < found.position_radii[0]).all() and found.dipolar.all()
    assert found.position_radii.max() < 0.025
