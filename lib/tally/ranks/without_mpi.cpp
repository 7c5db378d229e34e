#include <tally/ranks/world.hpp>

namespace tally::ranks {

World::World() = default;

World::~World() = default;

void World::abort(int status) { std::_Exit(status); }

}  // namespace tally::ranks
