"""The macros and the small functions that a C file gets if it uses them. `@` stands for the model's name."""

import re

from socbench.calculation.steps import HIGHEST_EXPONENT
from socbench.exports.c.dialect import C

# A higher power of e would overflow a float.
_HIGHEST_IN_A_FLOAT = 88.0
# How an AVR reads each type from its flash, which has addresses of its own.
_READS = {
    "UINT8": "pgm_read_byte(&(entry))",
    "INT8": "((int8_t)pgm_read_byte(&(entry)))",
    "INT16": "((int16_t)pgm_read_word(&(entry)))",
    "INT32": "((int32_t)pgm_read_dword(&(entry)))",
    "FLOAT": "pgm_read_float(&(entry))",
    "DOUBLE": "(*(const double *)memcpy_P(&(double){0}, &(entry), sizeof(double)))",
}
# On an AVR, and elsewhere.
_FOR_CHIPS = {
    "FLASH": ("PROGMEM", ""),
    **{f"{kind}(entry)": (read, "(entry)") for kind, read in _READS.items()},
}
# With GCC or Clang, and elsewhere. A function that is merged into its caller runs out of registers, and grows.
_FOR_COMPILERS = {
    "APART": ("__attribute__((noinline))", ""),
    "INLINE": ("inline __attribute__((always_inline))", "inline"),
}
# Each comes before those that use it.
_FUNCTIONS = """
static @_INLINE uint8_t @_byte(const uint8_t **at) {
#ifdef __AVR_HAVE_LPMX__
    uint8_t byte;
    __asm__("lpm %0, Z+" : "=r"(byte), "+z"(*at));
    return byte;
#else
    return @_UINT8(*(*at)++);
#endif
}

static @_INLINE uint16_t @_two_bytes(const uint8_t **at) {
    const uint8_t low = @_byte(at);
    return (uint16_t)((uint16_t)@_byte(at) << 8 | low);
}

static @_INLINE uint32_t @_four_bytes(const uint8_t **at) {
    const uint16_t low = @_two_bytes(at);
    return (uint32_t)@_two_bytes(at) << 16 | low;
}

static int @_is_code($total x, $index n) { return x >= 0 && x < n && x == ($index)x; }

static $total @_square($total x) { return x * x; }

static $total @_remainder($total x, $total divisor) {
    const $total rest = fmod$f(x, divisor);
    return rest > 0 ? rest : rest < 0 ? rest + divisor : 0;
}

static $total @_exp($total x) { return exp$f(x > $highest ? $highest : x); }

static $total @_expm1($total x) {
#ifdef __AVR__ /* Its library has none. */
    return @_exp(x) - 1;
#else
    return x > $highest ? @_exp(x) : expm1$f(x);
#endif
}

static $total @_log1p($total x) {
#ifdef __AVR__ /* Its library has none. */
    return log$f(1 + x);
#else
    return log1p$f(x);
#endif
}

static @_APART int @_largest(const $scores *scores, int n) {
    int best = 0;
    $scores highest = scores[0];
    for (int k = 1; k < n; k++) {
        if (scores[k] > highest) {
            best = k;
            highest = scores[k];
        }
    }
    return best;
}

static @_APART int @_rank(int16_t x, const int16_t *edges, int n) {
    int low = 0;
    while (low < n) {
        const int middle = low + (int)((unsigned)(n - low) / 2);
        if (x > @_INT16(edges[middle])) low = middle + 1;
        else n = middle;
    }
    return low;
}

static @_APART int16_t @_curve(int16_t x, const int16_t *knots, const int16_t *heights, int n) {
    const int piece = @_rank(x, knots + 1, n - 2);
    const int32_t start = @_INT16(knots[piece]), run = @_INT16(knots[piece + 1]) - start;
    const int16_t height = @_INT16(heights[piece]), rise = (int16_t)(@_INT16(heights[piece + 1]) - height);
    return x < start ? @_EMPTY : (int16_t)(height + rise * (x - start) / run);
}

static @_APART int32_t @_wide_curve(int16_t x, const int16_t *knots, const int32_t *heights, int n) {
    const int piece = @_rank(x, knots + 1, n - 2);
    const int32_t start = @_INT16(knots[piece]), run = @_INT16(knots[piece + 1]) - start;
    const int32_t height = @_INT32(heights[piece]), rise = @_INT32(heights[piece + 1]) - height;
    return x < start ? INT32_MIN : height + rise / run * (x - start);
}
"""
_SMALLEST = """
static @_APART void @_smallest$kind(const $type *x, $index n, int k, $index *order) {
    for ($index i = 0; i < n; i++) {
        int kept = i < k ? (int)i : k, place = 0;
        for (int open = kept + 1; open > 1; open -= open / 2) {
            place += x[i] < x[order[place + open / 2 - 1]] ? 0 : open / 2;
        }
        for (int j = kept; j > place; j--) {
            order[j] = order[j - 1];
        }
        order[place] = i;
    }
}
"""


def helper_functions(language: C, scores_type: str) -> dict[str, str]:
    """By name. The scores are those of which the largest is sought."""
    is_float = language.precision == "float"
    kinds = {"": language.total, "_narrow": "int16_t"}
    text = _FUNCTIONS + "".join(_SMALLEST.replace("$kind", kind).replace("$type", own) for kind, own in kinds.items())
    words = {
        "total": language.total,
        "index": language.index,
        "scores": scores_type,
        "highest": language.number(_HIGHEST_IN_A_FLOAT if is_float else HIGHEST_EXPONENT),
        "f": "f" if is_float else "",
    }
    text = re.sub(r"\$([a-z]+)", lambda found: words[found[1]], text)
    text = re.sub(r"@_(\w+)", lambda found: language.own_name(found[1]), text)
    return {re.findall(r"(\w+)\(", each)[0]: each for each in text.strip().split("\n\n")}


def macros(language: C, used: set[str]) -> str:
    """For those of the names that are used."""
    lines = []
    for opening, all_macros in (("__AVR__\n#include <avr/pgmspace.h>", _FOR_CHIPS), ("__GNUC__", _FOR_COMPILERS)):
        own = {language.own_name(head): bodies for head, bodies in all_macros.items()}
        if own := {head: bodies for head, bodies in own.items() if head.split("(")[0] in used}:
            there, elsewhere = ([f"#define {head} {own[head][side]}".rstrip() for head in own] for side in (0, 1))
            lines += [f"#ifdef {opening}", *there, "#else", *elsewhere, "#endif"]
    return "\n".join(lines)
