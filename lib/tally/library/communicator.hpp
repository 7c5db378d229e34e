#pragma once

// Results across MPI ranks. It is the one header of the library that needs MPI.

#include <tally/tally.hpp>

#include <tally/library/detail/ledger.hpp>
#include <tally/library/detail/mpi_channel.hpp>

namespace tally {

/// The ranks whose ranges are the parts of one whole. Give it to a Workspace, and every rank gets
/// the whole's results. Give it to a History too, and its rows wait for `to_host` or `merge`, so
/// that a step sends nothing. Copies stand for the same ranks and the same waiting rows.
template <class Space = Kokkos::DefaultExecutionSpace>
class Communicator {
 public:
  /// It is collective. Its Workspaces' calls must be on `space`.
  Communicator(Space const& space, MPI_Comm communicator)
      : ledger_(std::make_shared<detail::Ledger<Space>>(space,
                                                        detail::MpiChannel::open(communicator))) {}

  int rank() const { return ledger_->channel()->rank(); }
  int size() const { return ledger_->channel()->size(); }

  /// Fills all the rows that are waiting, for kernels that read them. It is collective, and waits
  /// for the instance.
  void merge() const {
    ledger_->channel()->guard("merge", [&] { ledger_->merge("merge"); });
  }

  /// For the library's own use.
  std::shared_ptr<detail::Ledger<Space>> const& ledger() const { return ledger_; }

 private:
  std::shared_ptr<detail::Ledger<Space>> ledger_;
};

}  // namespace tally
