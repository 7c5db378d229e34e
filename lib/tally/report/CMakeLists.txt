tally_add_layer(
  report
  SOURCES compare.cpp
          contents.cpp
          csv.cpp
          format.cpp
          python.cpp
          screen.cpp
          summary.cpp
          values.cpp
          detail/rows.cpp
  PUBLIC tally_io)

configure_file(plot.py ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/tally-plot COPYONLY)
