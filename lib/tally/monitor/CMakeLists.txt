tally_add_layer(
  monitor
  SOURCES external_arrays.cpp
          history.cpp
          parts.cpp
          restart.cpp
          roll_call.cpp
          states.cpp
          stepper.cpp
          tiling.cpp
          timeline.cpp
          views.cpp
  PUBLIC tally_run)
