"""Text for property tests, nearly what a parser expects."""

import re

from hypothesis import strategies as st


def shuffled(*pieces, joint=""):
    return st.lists(st.sampled_from(pieces) | st.text(max_size=3), max_size=40).map(joint.join)


def mutated(text):
    """Pieces of `text` in another order, among other text."""
    pieces = re.findall(r"\w+|\W", text)
    cuts = st.lists(
        st.tuples(st.integers(0, len(pieces) - 1), st.sampled_from(pieces) | st.text(max_size=3)), max_size=6
    )
    return cuts.map(
        lambda edits: "".join(dict(edits).get(index, piece) for index, piece in enumerate(pieces))
    )
