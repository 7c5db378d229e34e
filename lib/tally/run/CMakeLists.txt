find_package(Threads REQUIRED)
tally_add_layer(
  run
  SOURCES buffers.cpp
          cadence.cpp
          checkpoint.cpp
          feeder.cpp
          job.cpp
          late_records.cpp
          loop.cpp
          provenance.cpp
          recorder.cpp
          run.cpp
  PUBLIC tally_engine
  PRIVATE Threads::Threads)
