"""Tell from their names the channels that a file types as EEG, but that are not."""

from __future__ import annotations

import re

# No electrode of the 10-05 system, and no usual name of an implant, has these words.
_WORDS = (
    # heart, eyes and muscle
    "ecg|ekg|[hvlr]?eog[hvlrud]?|[lr]oc|emg[lr]?|chin|leg[lr]?|tib[lr]?",
    # oximetry, breathing and skin
    "s[ap]o2?|o2sat|pleth|ppg|pulse|hr|(?:et)?co2|resp\\w*|(?:air)?flow|nasal|snor\\w*",
    "thor\\w*|abd\\w*|chest|temp|temperature|gsr|eda|ergo",
    # movement and position
    "acc[xyz]?|accel\\w*|gyro?[xyz]?|position",
    # other inputs, and triggers
    "dc|aux|photic|trig\\w*|status|events?|markers?|annotations?",
)
_BODY = re.compile(f"(?<![a-z])(?:{'|'.join(_WORDS)})(?![a-z])|^POL \\$", re.IGNORECASE)


def is_body_channel(name: str) -> bool:
    """Tell whether a name says that the channel records something else than the brain.

    Nihon Kohden's marker channels have a dollar sign, as in "POL $A1".
    """
    return bool(_BODY.search(name))
