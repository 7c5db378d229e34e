#pragma once

// A periodic grid, shared among a two-dimensional grid of ranks, and the particles in it. Messages
// go through the host, so MPI need not know of the device.

#include <Kokkos_Core.hpp>

#include <mpi.h>

#include <array>
#include <numeric>
#include <vector>

constexpr int cells_x = 22, cells_y = 18, cells_z = 12;

/// With a layer of ghost cells on both sides in x and y.
using Field = Kokkos::View<double***>;
/// A row for each: x, y, z, and the speed at which it rises.
using Particles = Kokkos::View<double* [4], Kokkos::LayoutRight>;
using Particle = std::array<double, 4>;

class Domain {
 public:
  Domain() {
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_Dims_create(ranks, 2, parts_);
    int const periodic[] = {1, 1};
    MPI_Cart_create(MPI_COMM_WORLD, 2, parts_, periodic, 0, &communicator);
    MPI_Comm_rank(communicator, &rank);
    int place[2] = {};
    MPI_Cart_coords(communicator, rank, 2, place);
    for (int axis = 0; axis < 2; ++axis) {
      first[axis] = start_of(axis, place[axis]);
      count[axis] = start_of(axis, place[axis] + 1) - first[axis];
    }
  }
  ~Domain() { MPI_Comm_free(&communicator); }
  Domain(Domain const&) = delete;
  Domain& operator=(Domain const&) = delete;

  Field make_field(std::string const& label) const {
    return Field(label, count[0] + 2, count[1] + 2, cells_z);
  }

  int owner_of(Particle const& particle) const {
    int place[2] = {}, owner = 0;
    for (int axis = 0; axis < 2; ++axis) {
      while (particle[axis] >= start_of(axis, place[axis] + 1)) ++place[axis];
    }
    MPI_Cart_rank(communicator, place, &owner);
    return owner;
  }

  void fill_ghosts(Field const& field) const {
    auto const all = Kokkos::ALL;
    for (int const way : {-1, 1}) {
      int const last_x = count[0], last_y = count[1];
      pass(0, way, Kokkos::subview(field, way < 0 ? 1 : last_x, all, all),
           Kokkos::subview(field, way < 0 ? last_x + 1 : 0, all, all));
      pass(1, way, Kokkos::subview(field, all, way < 0 ? 1 : last_y, all),
           Kokkos::subview(field, all, way < 0 ? last_y + 1 : 0, all));
    }
  }

  /// Gives each list to its rank, and returns what this one is given.
  std::vector<Particle> trade(std::vector<std::vector<Particle>> const& lists) const {
    std::vector<Particle> out;
    std::vector<int> sent, received(ranks), sent_at(ranks), received_at(ranks);
    for (auto const& list : lists) {
      out.insert(out.end(), list.begin(), list.end());
      sent.push_back(static_cast<int>(4 * list.size()));
    }
    MPI_Alltoall(sent.data(), 1, MPI_INT, received.data(), 1, MPI_INT, communicator);
    std::exclusive_scan(sent.begin(), sent.end(), sent_at.begin(), 0);
    std::exclusive_scan(received.begin(), received.end(), received_at.begin(), 0);
    std::vector<Particle> in((received_at.back() + received.back()) / 4);
    MPI_Alltoallv(out.data(), sent.data(), sent_at.data(), MPI_DOUBLE, in.data(), received.data(),
                  received_at.data(), MPI_DOUBLE, communicator);
    return in;
  }

  MPI_Comm communicator = MPI_COMM_NULL;
  int rank = 0, ranks = 1;
  int first[2] = {}, count[2] = {};  ///< Of this rank's cells, in x and y.

 private:
  int start_of(int axis, int part) const {
    return (axis == 0 ? cells_x : cells_y) * part / parts_[axis];
  }

  /// Sends a face to one neighbour, and fills the ghosts from the opposite one.
  template <class Face>
  void pass(int axis, int way, Face const& face, Face const& ghosts) const {
    Kokkos::View<double**> const packed("packed", face.extent(0), face.extent(1));
    Kokkos::deep_copy(packed, face);
    auto const host = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), packed);
    int from = 0, to = 0;
    MPI_Cart_shift(communicator, axis, way, &from, &to);
    MPI_Sendrecv_replace(host.data(), static_cast<int>(host.span()), MPI_DOUBLE, to, 0, from, 0,
                         communicator, MPI_STATUS_IGNORE);
    Kokkos::deep_copy(packed, host);
    Kokkos::deep_copy(ghosts, packed);
  }

  int parts_[2] = {};
};

using HostParticles = Kokkos::View<double* [4], Kokkos::LayoutRight, Kokkos::HostSpace>;

inline std::vector<Particle> download(Particles const& particles) {
  std::vector<Particle> list(particles.extent(0));
  if (!list.empty()) Kokkos::deep_copy(HostParticles(list[0].data(), list.size()), particles);
  return list;
}

inline Particles upload(std::vector<Particle> list) {
  Particles particles("particles", list.size());
  if (!list.empty()) Kokkos::deep_copy(particles, HostParticles(list[0].data(), list.size()));
  return particles;
}
