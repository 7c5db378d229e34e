#pragma once

// The simulation itself, which knows nothing of tally. Heat spreads from a fire, faster where it is
// hot, and embers rise with the heat and drift with the wind.

#include "domain.hpp"

#include <cmath>
#include <filesystem>
#include <fstream>
#include <stdexcept>

struct Fire {
  explicit Fire(Domain const& ranks) : domain(ranks) { Kokkos::deep_copy(temperature, 0.1); }

  void advance(double dt) {
    push_embers(dt);
    migrate_embers();
    spread_heat(dt);
    time += dt;
    ++steps;
  }

  void spread_heat(double dt) {
    domain.fill_ghosts(temperature);
    Field const now = temperature, next = spare;
    int const x0 = domain.first[0] - 1, y0 = domain.first[1] - 1;
    using Cells = Kokkos::MDRangePolicy<Kokkos::Rank<3>>;
    Kokkos::parallel_for(
        "spread_heat", Cells({1, 1, 0}, {domain.count[0] + 1, domain.count[1] + 1, cells_z}),
        KOKKOS_LAMBDA(int i, int j, int k) {
          double const own = now(i, j, k);
          double const around[] = {now(i - 1, j, k),
                                   now(i + 1, j, k),
                                   now(i, j - 1, k),
                                   now(i, j + 1, k),
                                   now(i, j, (k + cells_z - 1) % cells_z),
                                   now(i, j, (k + 1) % cells_z)};
          double gain = x0 + i == 10 && y0 + j == 8 && k == 0 ? 10 : 0;
          for (double const other : around) gain += (other * other - own * own) / 2;
          next(i, j, k) = own + dt * gain;
        });
    std::swap(temperature, spare);
  }

  void push_embers(double dt) const {
    Field const heat = temperature;
    Particles const all = embers;
    int const x0 = domain.first[0] - 1, y0 = domain.first[1] - 1;
    Kokkos::parallel_for(
        "push_embers", all.extent(0), KOKKOS_LAMBDA(int p) {
          double const lift = heat(int(all(p, 0)) - x0, int(all(p, 1)) - y0, int(all(p, 2)));
          all(p, 3) += dt * (4 * lift - all(p, 3));
          all(p, 0) += dt * (1 + all(p, 2) / 2);
          all(p, 1) += dt * all(p, 3);
          all(p, 2) += dt * all(p, 3);
        });
  }

  /// Those that reach the top go out, and once the fire is alight it throws up new ones.
  void migrate_embers() {
    std::vector<Particle> own = download(embers);
    for (int k = 0; k < 3 && domain.rank == 0 && steps >= 5; ++k) {
      double const turn = 2.4 * (3 * steps + k);
      own.push_back({10.5 + 2 * std::cos(turn), 8.5 + 2 * std::sin(turn), 0, 0.5 * k});
    }
    share_out(own);
  }

  void share_out(std::vector<Particle> const& list) {
    std::vector<std::vector<Particle>> lists(domain.ranks);
    for (Particle ember : list) {
      ember[0] = std::fmod(ember[0], cells_x), ember[1] = std::fmod(ember[1], cells_y);
      if (ember[2] < cells_z) lists[domain.owner_of(ember)].push_back(ember);
    }
    embers = upload(domain.trade(lists));
  }

  /// Writes the whole state from the first rank, so that any number of ranks can read it.
  void save(std::string const& path) const {
    std::vector<double> grid(cells_x * cells_y * cells_z);
    auto const host = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), temperature);
    for_each_cell([&](int i, int j, int k, int place) { grid[place] = host(i, j, k); });
    MPI_Allreduce(MPI_IN_PLACE, grid.data(), static_cast<int>(grid.size()), MPI_DOUBLE, MPI_SUM,
                  domain.communicator);
    std::vector<std::vector<Particle>> lists(domain.ranks);
    lists[0] = download(embers);
    std::vector<Particle> const all = domain.trade(lists);
    if (domain.rank > 0) return;
    std::ofstream file(path + ".new", std::ios::binary);
    auto const put = [&](auto const* data, std::size_t count) {
      file.write(reinterpret_cast<char const*>(data),
                 static_cast<std::streamsize>(count * sizeof(*data)));
    };
    put(&steps, 1), put(&time, 1), put(grid.data(), grid.size()), put(all.data(), all.size());
    file.close();
    if (!file) throw std::runtime_error("cannot write " + path);
    std::filesystem::rename(path + ".new", path);
  }

  /// Does nothing if there is no such file.
  void restore(std::string const& path) {
    std::ifstream file(path, std::ios::binary);
    if (!file) return;
    auto const get = [&](auto* data, std::size_t count) {
      return bool(file.read(reinterpret_cast<char*>(data),
                            static_cast<std::streamsize>(count * sizeof(*data))));
    };
    std::vector<double> grid(cells_x * cells_y * cells_z);
    if (!get(&steps, 1) || !get(&time, 1) || !get(grid.data(), grid.size()))
      throw std::runtime_error("cannot read " + path);
    auto const host = Kokkos::create_mirror_view(temperature);
    for_each_cell([&](int i, int j, int k, int place) { host(i, j, k) = grid[place]; });
    Kokkos::deep_copy(temperature, host);
    std::vector<Particle> all;
    for (Particle ember{}; domain.rank == 0 && get(&ember, 1);) all.push_back(ember);
    share_out(all);
  }

  /// Calls `f(i, j, k, place)` for this rank's cells, with their places in the whole grid.
  template <class F>
  void for_each_cell(F const& f) const {
    for (int i = 0; i < domain.count[0]; ++i) {
      for (int j = 0; j < domain.count[1]; ++j) {
        int const column = (domain.first[0] + i) * cells_y + domain.first[1] + j;
        for (int k = 0; k < cells_z; ++k) f(i + 1, j + 1, k, column * cells_z + k);
      }
    }
  }

  Domain const& domain;
  Field temperature = domain.make_field("temperature"), spare = domain.make_field("spare");
  Particles embers{"particles", 0};
  int steps = 0;
  double time = 0;
};
