"""The literature that a methods paragraph may cite, by its in-text citation."""

REFERENCES = {
    "Baccalá and Sameshima, 2001": (
        "Baccalá LA, Sameshima K (2001). Partial directed coherence: a new concept in "
        "neural structure determination. Biological Cybernetics 84(6), 463-474."
    ),
    "Barnett and Seth, 2015": (
        "Barnett L, Seth AK (2015). Granger causality for state-space models. "
        "Physical Review E 91(4), 040101. doi:10.1103/PhysRevE.91.040101"
    ),
    "Benjamini and Hochberg, 1995": (
        "Benjamini Y, Hochberg Y (1995). Controlling the false discovery rate: a "
        "practical and powerful approach to multiple testing. Journal of the Royal "
        "Statistical Society B 57(1), 289-300. doi:10.1111/j.2517-6161.1995.tb02031.x"
    ),
    "Chvosteková et al., 2021": (
        "Chvosteková M, Jakubík J, Krakovská A (2021). Granger causality on forward "
        "and reversed time series. Entropy 23(4), 409. doi:10.3390/e23040409"
    ),
    "Dhamala et al., 2008": (
        "Dhamala M, Rangarajan G, Ding M (2008). Analyzing information flow in brain "
        "networks with nonparametric Granger causality. NeuroImage 41(2), 354-362."
    ),
    "Freedman and Lane, 1983": (
        "Freedman D, Lane D (1983). A nonstochastic interpretation of reported "
        "significance levels. Journal of Business & Economic Statistics 1(4), 292-298."
    ),
    "Geweke, 1982": (
        "Geweke J (1982). Measurement of linear dependence and feedback between "
        "multiple time series. Journal of the American Statistical Association "
        "77(378), 304-313. doi:10.1080/01621459.1982.10477803"
    ),
    "Geweke, 1984": (
        "Geweke J (1984). Measures of conditional linear dependence and feedback "
        "between time series. Journal of the American Statistical Association "
        "79(388), 907-915."
    ),
    "Gramfort et al., 2013": (
        "Gramfort A, Luessi M, Larson E, et al. (2013). MEG and EEG data analysis with "
        "MNE-Python. Frontiers in Neuroscience 7, 267. doi:10.3389/fnins.2013.00267"
    ),
    "Granger, 1969": (
        "Granger CWJ (1969). Investigating causal relations by econometric models and "
        "cross-spectral methods. Econometrica 37(3), 424-438."
    ),
    "Haufe et al., 2013": (
        "Haufe S, Nikulin VV, Müller KR, Nolte G (2013). A critical assessment of "
        "connectivity measures for EEG data: a simulation study. NeuroImage 64, "
        "120-133. doi:10.1016/j.neuroimage.2012.09.036"
    ),
    "Holm, 1979": (
        "Holm S (1979). A simple sequentially rejective multiple test procedure. "
        "Scandinavian Journal of Statistics 6(2), 65-70."
    ),
    "Maris and Oostenveld, 2007": (
        "Maris E, Oostenveld R (2007). Nonparametric statistical testing of EEG- and "
        "MEG-data. Journal of Neuroscience Methods 164(1), 177-190."
    ),
    "Nolte et al., 2006": (
        "Nolte G, Meinecke FC, Ziehe A, Müller KR (2006). Identifying interactions in "
        "mixed and noisy complex systems. Physical Review E 73(5), 051913."
    ),
    "Nolte et al., 2008": (
        "Nolte G, Ziehe A, Nikulin VV, et al. (2008). Robustly estimating the flow "
        "direction of information in complex physical systems. Physical Review "
        "Letters 100(23), 234101."
    ),
    "Winkler et al., 2016": (
        "Winkler I, Panknin D, Bartz D, Müller KR, Haufe S (2016). Validity of time "
        "reversal for testing Granger causality. IEEE Transactions on Signal "
        "Processing 64(11), 2746-2760. doi:10.1109/TSP.2016.2531628"
    ),
    "Zalesky et al., 2010": (
        "Zalesky A, Fornito A, Bullmore ET (2010). Network-based statistic: "
        "identifying differences in brain networks. NeuroImage 53(4), 1197-1207."
    ),
}


def cited_in(text: str) -> list[str]:
    """List the references that a text cites, by first author."""
    return [entry for citation, entry in REFERENCES.items() if citation in text]
