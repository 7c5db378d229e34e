find_package(CLI11 REQUIRED)

add_library(tally_command_line STATIC command_line.cpp messages.cpp)
target_link_libraries(tally_command_line PUBLIC tally_compile tally_report fmt::fmt PRIVATE CLI11::CLI11)
tally_configure_target(tally_command_line)

add_executable(tally main.cpp check.cpp compile.cpp diff.cpp explain.cpp export.cpp externals.cpp
                     functions.cpp hand_over.cpp plot.cpp show.cpp)
target_link_libraries(tally PRIVATE tally_command_line ${CMAKE_DL_LIBS})
tally_configure_target(tally)

add_executable(tally-device device_main.cpp info.cpp output.cpp run.cpp signals.cpp terminal.cpp)
target_link_libraries(tally-device PRIVATE tally_command_line tally_run)
tally_configure_target(tally-device)
tally_export_kokkos(tally-device)
add_dependencies(tally tally-device)
set_target_properties(tally tally-device PROPERTIES UNITY_BUILD ON)

if(TALLY_GPU AND TARGET CUDA::nvrtc)
  add_executable(tally-nvrtc nvrtc.cpp)
  target_link_libraries(tally-nvrtc PRIVATE CUDA::nvrtc)
  tally_configure_target(tally-nvrtc)
  add_dependencies(tally tally-nvrtc)
endif()
