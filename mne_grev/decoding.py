"""Granger causality of single epochs, as features for scikit-learn."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Self

import mne
import numpy as np

from .core.workers import map_jobs
from .io import open_input
from .model.analysis import stated_order
from .model.measure import measure
from .model.options import Options
from .model.plan import plan
from .model.request import prepare
from .preprocessing.samples import read_samples
from .utils.checks import check_option
from .utils.context import running
from .utils.messages import warn

try:
    from sklearn.base import BaseEstimator, TransformerMixin
    from sklearn.utils import Tags, check_array
    from sklearn.utils.validation import check_is_fitted
except ImportError as error:
    raise ImportError("This needs scikit-learn: pip install scikit-learn") from error

__all__ = ["GrangerFeatures"]

_OF_A_CHECK = ("mtrgc", "trgc")


class GrangerFeatures(TransformerMixin, BaseEstimator):
    """Turn each epoch into the Granger causality of its links.

    All that is estimated from several epochs is estimated in :meth:`fit`: their
    average, the cleaning, any spatial filters and the order. Labels and event types are
    never read. So an epoch's features depend on no other epoch in :meth:`transform`.

    Parameters
    ----------
    info : Info
        The channels and the sampling rate of the epochs.
    order : int | {"bic", "aic", "hq"}
        The number of lags, or the criterion by which :meth:`fit` gives each pair its
        order, at the time scale where its link is clearest.
    measure : {"gc", "net_gc", "mtrgc", "trgc"}
        The feature. GC also reflects power and volume conduction; "mtrgc" is zero for
        mixtures, and noisier.
    bands : dict | None
        A feature for each band, such as ``{"alpha": (8, 13)}``, and no temporal one.
    picks, indices, conditional, nodes, n_components, forward
        As in :func:`~mne_grev.granger`.
    remove_evoked : bool
        Whether to subtract the average of all training epochs.
    n_jobs, verbose
        As in :func:`~mne_grev.granger`.

    Attributes
    ----------
    order_ : int
        The order, in samples, at the time scale that suits all pairs best.
    evoked_ : ndarray, shape (n_channels, n_times)
        What is subtracted from each epoch.
    n_features_in_ : int
        The number of channels.
    """

    def __init__(
        self,
        info: mne.Info,
        order: int | str = "bic",
        *,
        measure: str = "gc",
        bands: Mapping[str, tuple[float, float]] | None = None,
        picks: Any = None,
        indices: tuple[Any, Any] | None = None,
        conditional: bool | Sequence[str | int] = False,
        nodes: Any = None,
        n_components: int | Mapping[str, int] | None = None,
        forward: Any = None,
        remove_evoked: bool = True,
        n_jobs: int | None = None,
        verbose: bool | str | int | None = None,
    ) -> None:
        self.info = info
        self.order = order
        self.measure = measure
        self.bands = bands
        self.picks = picks
        self.indices = indices
        self.conditional = conditional
        self.nodes = nodes
        self.n_components = n_components
        self.forward = forward
        self.remove_evoked = remove_evoked
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None) -> Self:
        """Estimate the average, the cleaning, any spatial filters and the order.

        Parameters
        ----------
        X : ndarray, shape (n_epochs, n_channels, n_times) | Epochs
            The training epochs, with all channels of ``info``.
        y : object
            Ignored.

        Returns
        -------
        GrangerFeatures
            This transformer.
        """
        check_option("measure", self.measure, ("gc", "net_gc", *_OF_A_CHECK))
        check_option("remove_evoked", self.remove_evoked, (True, False))
        x, options = self._read(X), self._options()
        evoked = x.mean(axis=0) * (self.remove_evoked and len(x) > 1)
        with running(self.n_jobs, self.verbose):
            prepared = prepare(self._as_epochs(x - evoked), options)
            reverse = self.measure in _OF_A_CHECK
            self._design = plan(
                prepared, test="f" if reverse else None, reverse=reverse
            ).at_chosen_scales()
        self._pipeline, self._channels = (
            prepared.pipeline,
            prepared.request.selection.channels,
        )
        ladder = self._design.ladder(self._design.evidence)
        self.order_ = int(stated_order(self._design, ladder, per_pair=False))
        self.evoked_, self.n_features_in_ = evoked, x.shape[1]
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Compute the features of each epoch on its own.

        Parameters
        ----------
        X : ndarray, shape (n_epochs, n_channels, n_times) | Epochs
            Epochs of the channels and times that :meth:`fit` saw.

        Returns
        -------
        ndarray, shape (n_epochs, n_features)
            By source, then target, then band. A link that cannot be computed, as from
            a flat channel, is 0.
        """
        check_is_fitted(self)
        x = self._read(X)
        if x.shape[1:] != self.evoked_.shape:
            raise ValueError(
                f"The epochs have {x.shape[2]} samples, but those in fit() had "
                f"{self.evoked_.shape[1]}. Cut all to the same times."
            )
        with running(self.n_jobs, self.verbose):
            epochs = open_input(self._as_epochs(x - self.evoked_))
            names = self._pipeline.inputs(self._channels)
            recording = self._pipeline.apply(read_samples(epochs, names))

            def of_epoch(epoch: int) -> np.ndarray:
                measured = measure(recording.select([epoch]), self._design)
                return measured.measures[self.measure][
                    self._design.network.wanted
                ].ravel()

            features = np.array(list(map_jobs(of_epoch, range(len(x)), "Epochs")))
        if (missing := np.isnan(features)).any():
            name = self.get_feature_names_out()[missing.any(axis=0)][0]
            warn(
                f"{missing.sum():,} features, such as {name!r}, could not be computed "
                "and are 0."
            )
        return np.nan_to_num(features)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Name the features, as in ``"Fz -> Cz"`` or ``"Fz -> Cz (alpha)"``.

        Parameters
        ----------
        input_features : object
            Ignored: the names come from ``info``.

        Returns
        -------
        ndarray of str, shape (n_features,)
            The names.
        """
        check_is_fitted(self)
        nodes, links = self._design.network.names, self._design.network.wanted
        suffixes = [f" ({band})" for band in self.bands] if self.bands else [""]
        names = [
            f"{nodes[source]} -> {nodes[target]}{suffix}"
            for source, target in np.argwhere(links)
            for suffix in suffixes
        ]
        return np.array(names, object)

    def _options(self) -> Options:
        """Each epoch is kept whole, since it must give features."""
        shared = self.get_params(deep=False)
        del shared["info"], shared["measure"], shared["remove_evoked"]
        return Options(
            **shared, pool=False, remove_evoked=False, remove_transients=False
        )

    def _read(self, X: Any) -> np.ndarray:
        """Return epochs as an array with the channels of ``info``."""
        if not isinstance(self.info, mne.Info):
            raise TypeError(
                f"info must be an mne.Info, such as epochs.info, got {self.info!r}."
            )
        names, sfreq = self.info["ch_names"], self.info["sfreq"]
        if isinstance(X, list) and X and isinstance(X[0], mne.BaseEpochs):
            # This is how scikit-learn's cross-validation hands over a part of Epochs.
            return np.concatenate([self._read(each) for each in X])
        if isinstance(X, mne.BaseEpochs):
            if X.ch_names != names or X.info["sfreq"] != sfreq:
                raise ValueError(
                    "The Epochs must have the channels and the sampling rate of info."
                )
            X = X.get_data(copy=False) if X.preload else X.copy().get_data()
        # NaN matters only in the channels that are used, and reading those names it.
        x = check_array(
            X, dtype=float, allow_nd=True, ensure_all_finite=False, estimator=self
        )
        if x.ndim != 3 or x.shape[1] != len(names):
            raise ValueError(
                f"X must be (n_epochs, n_channels, n_times), with the {len(names)} "
                f"channels of info, got the shape {x.shape}."
            )
        return x

    def _as_epochs(self, x: np.ndarray) -> mne.EpochsArray:
        return mne.EpochsArray(x, self.info, verbose="ERROR")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.three_d_array = False, True
        return tags
