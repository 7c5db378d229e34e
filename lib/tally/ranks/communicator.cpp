#include <tally/ranks/communicator.hpp>

#include <tally/error.hpp>

#include <algorithm>

namespace tally::ranks {
namespace {

template <class Error>
struct Shared : Error {
  using Error::Error;
};

}  // namespace

bool is_shared(std::exception const& error) {
  return dynamic_cast<Shared<InputError> const*>(&error) != nullptr ||
         dynamic_cast<Shared<RunError> const*>(&error) != nullptr;
}

Communicator::Communicator(std::shared_ptr<Transport const> transport)
    : transport_(transport->size > 1 ? std::move(transport) : nullptr) {}

void Communicator::maximum(std::span<Index> values) const {
  if (transport_) transport_->maximum(values);
}

bool Communicator::maximum_within(std::span<Index> values, double seconds) const {
  return !transport_ || transport_->maximum_within(values, seconds);
}

std::string Communicator::broadcast(std::string text, int from) const {
  if (!transport_) return text;
  std::size_t length = text.size();
  transport_->broadcast(std::as_writable_bytes(std::span(&length, 1)), from);
  text.resize(length);
  transport_->broadcast(std::as_writable_bytes(std::span(text)), from);
  return text;
}

void Communicator::all_gather(std::span<std::byte const> own, std::byte* all) const {
  std::vector<Index> starts(size() + 1);
  for (int k = 0; k <= size(); ++k) starts[k] = k * std::ssize(own);
  std::copy(own.begin(), own.end(), all + starts[rank()]);
  if (transport_) transport_->all_gather(all, starts);
}

void Communicator::together(std::function<void()> const& work) const {
  if (!transport_) return work();
  std::string failure;  // Its first letter gives its kind.
  try {
    work();
  } catch (InputError const& error) {
    failure = std::string("I") + error.what();
  } catch (std::bad_alloc const&) {
    failure = "Rout of memory";
  } catch (std::exception const& error) {
    failure = std::string("R") + error.what();
  }
  Index from_the_end = failure.empty() ? 0 : size() - rank();
  maximum({&from_the_end, 1});
  if (from_the_end == 0) return;

  auto const culprit = static_cast<int>(size() - from_the_end);
  failure = broadcast(failure, culprit);
  if (culprit > 0) failure += " (on rank " + std::to_string(culprit) + ")";
  if (failure[0] == 'I') throw Shared<InputError>(failure.substr(1));
  throw Shared<RunError>(failure.substr(1));
}

}  // namespace tally::ranks
