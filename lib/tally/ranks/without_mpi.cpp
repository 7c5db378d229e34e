#include <tally/ranks/world.hpp>

#include <tally/error.hpp>

namespace tally::ranks {

World::World() {
  if (launched_rank() > 0)
    throw InputError("this build has no MPI; set TALLY_MPI=0 to let each process run on its own");
}

World::~World() = default;

void World::abort(int status) { std::_Exit(status); }

}  // namespace tally::ranks
