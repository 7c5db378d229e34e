// A simulation that can be killed at any moment, and started again on any number of ranks. Its
// diagnostics, and the limit on its time step, are a deck. Usage: embers DECK STEPS

#include "fire.hpp"

#include <tally/monitor.hpp>

#include <cstdio>

void bind_views(tally::Monitor& monitor, Fire const& fire) {
  int const* const first = fire.domain.first;
  tally::Box const box{.first = {first[0], first[1], 0}, .ghosts = {1, 1, 0}};
  tally::Varying const embers{"embers"};
  monitor.bind("temperature", fire.temperature, box);
  monitor.bind("position", Kokkos::subview(fire.embers, Kokkos::ALL, std::pair(0, 3)), embers);
  monitor.bind("rise", Kokkos::subview(fire.embers, Kokkos::ALL, 3), embers);
}

void simulate(char const* deck, int steps) {
  Domain const domain;
  Fire fire(domain);
  fire.restore("embers.restart");

  tally::Monitor monitor(Kokkos::DefaultExecutionSpace(), domain.communicator,
                         {.reproducible = true});
  bind_views(monitor, fire);
  monitor.load(deck);
  monitor.append_to("embers.h5", 10);
  monitor.restart(fire.steps);
  while (fire.steps < steps) {
    fire.advance(fire.steps == 0 ? 0.05 : 0.5 / monitor.latest("pace"));
    bind_views(monitor, fire);
    monitor.step(fire.time);
    if (fire.steps % 50 == 0) {
      monitor.checkpoint(2);
      fire.save("embers.restart");
    }
  }
  monitor.write("embers.h5");

  if (domain.rank > 0) return;
  for (std::string const& warning : monitor.warnings())
    std::fprintf(stderr, "%s\n", warning.c_str());
}

int main(int count, char** words) {
  MPI_Init(&count, &words);
  int rank = 0, status = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  // A Monitor throws on all ranks alike, so one of them can speak for all.
  auto const report = [&](std::exception const& error) {
    if (rank == 0) std::fprintf(stderr, "%s\n", error.what());
    status = 1;
  };
  try {
    Kokkos::ScopeGuard const kokkos(count, words);
    simulate(count > 1 ? words[1] : "embers.tally", count > 2 ? std::stoi(words[2]) : 500);
  } catch (tally::InputError const& error) {
    report(error);
  } catch (tally::RunError const& error) {
    report(error);
  } catch (std::exception const& error) {
    std::fprintf(stderr, "%s\n", error.what());
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  MPI_Finalize();
  return status;
}
