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

# tally-plot is a Python zip application, so that the package installs as one executable file.
set(plot ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/tally-plot)
file(MAKE_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
file(GLOB plot_modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} tally_plot/*.py)
file(CONFIGURE OUTPUT shebang CONTENT "#!/usr/bin/env python3\n")
file(CONFIGURE OUTPUT __main__.py CONTENT "from tally_plot.command import main\nraise SystemExit(main())\n")
add_custom_command(
  OUTPUT ${plot}
  COMMAND ${CMAKE_COMMAND} -E copy_directory ${CMAKE_CURRENT_SOURCE_DIR}/tally_plot tally_plot
  COMMAND ${CMAKE_COMMAND} -E tar cf plot.zip --format=zip __main__.py ${plot_modules}
  COMMAND ${CMAKE_COMMAND} -E cat shebang plot.zip > ${plot}
  COMMAND chmod +x ${plot}
  DEPENDS ${plot_modules} ${CMAKE_CURRENT_BINARY_DIR}/shebang ${CMAKE_CURRENT_BINARY_DIR}/__main__.py
  VERBATIM)
add_custom_target(tally_plot DEPENDS ${plot})
add_dependencies(tally_report tally_plot)
