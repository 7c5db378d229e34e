# All but the writing of a History is in headers.
tally_add_layer(library SOURCES write.cpp detail/claim.cpp PRIVATE tally_io)
target_compile_definitions(tally_library PRIVATE TALLY_VERSION="${PROJECT_VERSION}")
