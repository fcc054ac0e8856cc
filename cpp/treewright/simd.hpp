// Run-time choice between builds of the same loop. The only processor-specific code.
//
// All builds do the same IEEE operations in the same order on each element, so they agree bit
// for bit. That needs -ffp-contract=off, and no sums across elements in the loops.
#pragma once

#include <cstdint>

namespace treewright {

enum class Isa : std::uint8_t { portable, avx2, avx512 };

// Two doubles in one register, for the few loops that compilers do not vectorise by themselves.
using Pair [[gnu::vector_size(2 * sizeof(double))]] = double;

#if defined(__x86_64__) && defined(__GNUC__)

inline Isa best_isa() {
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi2")) {
        return Isa::portable;
    }
    // Every processor with VBMI2 has the other subsets, and few of them slow down for wide vectors.
    return __builtin_cpu_supports("avx512vbmi2") ? Isa::avx512 : Isa::avx2;
}

template <auto loop, class... Arguments>
[[gnu::target("avx2,bmi2"), gnu::flatten]] auto with_avx2(Arguments... arguments) {
    return loop(arguments...);
}

template <auto loop, class... Arguments>
[[gnu::target("avx2,bmi2,avx512f,avx512vl,avx512bw,avx512dq"), gnu::flatten]] auto with_avx512(
    Arguments... arguments) {
    return loop(arguments...);
}

// The build of `loop` for `isa`, as a function pointer.
template <auto loop>
decltype(loop) build_for(Isa isa) {
    return [isa]<class Result, class... Arguments>(Result (*portable)(Arguments...)) {
        if (isa == Isa::avx512) {
            return &with_avx512<loop, Arguments...>;
        }
        return isa == Isa::avx2 ? &with_avx2<loop, Arguments...> : portable;
    }(loop);
}

#else

inline Isa best_isa() { return Isa::portable; }

template <auto loop>
decltype(loop) build_for(Isa /*isa*/) {
    return loop;
}

#endif

}  // namespace treewright
