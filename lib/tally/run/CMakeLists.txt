find_package(Threads REQUIRED)
tally_add_layer(
  run
  SOURCES archive.cpp
          buffers.cpp
          checkpoint.cpp
          drain.cpp
          entries.cpp
          feeder.cpp
          job.cpp
          late_records.cpp
          launcher.cpp
          loop.cpp
          memory_check.cpp
          provenance.cpp
          recorder.cpp
          repeater.cpp
          replay.cpp
          result_sizes.cpp
          run.cpp
          runner.cpp
          spread.cpp
          stepping.cpp
  PUBLIC tally_engine
  PRIVATE Threads::Threads)
