// Quinlan's pessimistic estimate: the upper confidence limit of a binomial count of errors.
#pragma once

namespace treewright {

// It uses plain arithmetic only, so it gives the same bits on every processor.
class ErrorLimit {
public:
    // `confidence` is the chance of seeing so few errors if the limit were the true rate.
    // Throws std::invalid_argument unless it is above 0 and at most 0.5.
    explicit ErrorLimit(double confidence);

    // How many more than `errors` to expect among cases of total `weight`; 0 if that is 0. Exact
    // for no errors, the normal approximation with a continuity correction from one error up, and
    // linear in between.
    [[nodiscard]] double extra_errors(double weight, double errors) const;

private:
    [[nodiscard]] double approximate(double weight, double errors) const;

    double surprise_;  // -ln(confidence)
    double deviate_;   // a standard normal variable exceeds it with probability `confidence`
};

}  // namespace treewright
