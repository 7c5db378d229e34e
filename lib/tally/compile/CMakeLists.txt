find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_package(Threads REQUIRED)

include(${PROJECT_SOURCE_DIR}/cmake/Toolchain.cmake)
tally_record_toolchain(build.cpp.in ${CMAKE_CURRENT_BINARY_DIR}/build.cpp)

tally_add_layer(
  compile
  SOURCES cache.cpp choice.cpp compilation.cpp patch_statements.cpp source.cpp statements.cpp
          toolchain.cpp ${CMAKE_CURRENT_BINARY_DIR}/build.cpp
  PUBLIC tally_plan
  PRIVATE OpenSSL::Crypto Threads::Threads ${CMAKE_DL_LIBS})
set_property(SOURCE ${CMAKE_CURRENT_BINARY_DIR}/build.cpp PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
