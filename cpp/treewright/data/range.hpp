// What exports need to know about a feature's training values.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>

namespace treewright {

// How far a magnitude is from the nearest integer; NaN for infinity and NaN. Adding 2^52 rounds
// away any fraction, and no number from there up has one.
inline double fraction_of(double value) {
    const double magnitude = std::abs(value);
    const double shift = magnitude < 0x1p52 ? 0x1p52 : 0;
    return ((magnitude + shift) - shift) - magnitude;
}

inline bool is_integer(double value) { return fraction_of(value) == 0; }

struct Range {
    double minimum = std::numeric_limits<double>::infinity();
    double maximum = -std::numeric_limits<double>::infinity();
    bool integral = true;

    void include(std::span<const double> values);  // ignores NaN
    void include(const Range& other) {
        *this = {std::min(minimum, other.minimum), std::max(maximum, other.maximum),
                 integral && other.integral};
    }
    [[nodiscard]] bool empty() const { return minimum > maximum; }
};

}  // namespace treewright
