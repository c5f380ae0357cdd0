#include <utility>

#include <tapegp/engine/interruption.hpp>

namespace tapegp {
namespace {

constexpr std::chrono::milliseconds between_checks(100);
thread_local Interruption* innermost = nullptr;

}  // namespace

Interruption::Interruption(std::function<void()> check)
    : check_(std::move(check)),
      due_(std::chrono::steady_clock::now() + between_checks),
      outer_(std::exchange(innermost, this)) {}

Interruption::~Interruption() { innermost = outer_; }

void Interruption::poll() {
  if (innermost == nullptr) return;
  const auto now = std::chrono::steady_clock::now();
  if (now < innermost->due_) return;
  innermost->due_ = now + between_checks;
  innermost->check_();
}

}  // namespace tapegp
