"""A strategy that damages one place of a JSON document."""

from copy import deepcopy

from hypothesis import strategies as st

junk = st.one_of(
    st.integers(-2, 40),
    st.sampled_from([None, True, False, "", "x", [], {}, [[]], [0], [None], 0.5, 1e308, -1e308, 2**70, float("nan")]),
)


@st.composite
def damaged(draw, document):
    document = holder = deepcopy(document)
    while True:
        keys = list(holder) if isinstance(holder, dict) else range(len(holder))
        # Weighted towards the larger entries, or most damage would hit the top level.
        key = draw(st.sampled_from([key for key in keys for _ in range(len(str(holder[key])).bit_length() ** 2)]))
        if not (holder[key] and isinstance(holder[key], dict | list)) or draw(st.integers(0, 7)) == 7:
            break
        holder = holder[key]
    if draw(st.integers(0, 4)) == 4:
        del holder[key]
    else:
        holder[key] = draw(junk)
    return document
