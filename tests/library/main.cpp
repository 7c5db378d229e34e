#include "../run/trace.hpp"

#include <gtest/gtest.h>
#include <Kokkos_Core.hpp>

int main(int count, char** words) {
  testing::InitGoogleTest(&count, words);
  tally::run::prepare_tracing();
  Kokkos::ScopeGuard const kokkos(count, words);
  return RUN_ALL_TESTS();
}
