find_package(Threads REQUIRED)
tally_add_layer(
  run
  SOURCES feeder.cpp loop.cpp recorder.cpp run.cpp
  PUBLIC tally_engine
  PRIVATE Threads::Threads)
