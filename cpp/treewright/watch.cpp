#include "treewright/watch.hpp"

#include <tuple>

namespace treewright {
namespace {

constexpr std::chrono::milliseconds interval{100};
constexpr std::size_t work_between_looks = std::size_t{1} << 16;

struct Watched {
    Watch* watch = nullptr;
    bool is_own = false;
    std::size_t work = 0;
    double progress = 0;
};

Watched& this_thread() {
    thread_local Watched state;
    return state;
}

}  // namespace

Watch::Watch(Tick tick) : tick_(std::move(tick)), outer_(current()) {
    this_thread() = {.watch = this, .is_own = true};
    std::ignore = std::current_exception();  // allocates what throwing needs, while there is memory
}

Watch::~Watch() { this_thread() = {.watch = outer_, .is_own = outer_ != nullptr}; }

double Watch::finish() {
    throw_if_stopped();
    return progress_.exchange(0) + std::exchange(this_thread().progress, 0);
}

Watch* Watch::current() { return this_thread().watch; }

void Watch::follow(Watch* watch) {
    Watched& state = this_thread();
    if (state.watch != nullptr) {
        state.watch->progress_ += state.progress;
    }
    state = {.watch = watch, .work = state.work};
}

bool Watch::tick_if_due() {
    if (!this_thread().is_own) {
        return false;
    }
    Watch& watch = *current();
    const auto now = std::chrono::steady_clock::now();
    if (watch.due_ == decltype(due_)()) {  // so that a short job never reads the clock
        watch.due_ = now + interval;
    } else if (now >= watch.due_ && !watch.stopped_) {
        watch.due_ = now + interval;
        try {
            watch.tick_(watch.progress_.exchange(0));
        } catch (...) {
            watch.cause_ = std::current_exception();
            watch.stopped_ = true;
        }
    }
    return true;
}

void Watch::throw_if_stopped() const {
    if (stopped_) {
        std::rethrow_exception(cause_);
    }
}

void checkpoint(std::size_t work, double progress) {
    Watched& state = this_thread();
    state.progress += progress;
    state.work += work;
    if (state.work < work_between_looks || state.watch == nullptr) {
        return;
    }
    state.work = 0;
    if (state.progress != 0) {
        state.watch->progress_ += std::exchange(state.progress, 0);
    }
    Watch::tick_if_due();
    state.watch->throw_if_stopped();
}

}  // namespace treewright
