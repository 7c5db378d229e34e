find_package(HDF5 REQUIRED COMPONENTS C)

tally_add_test(io SOURCES arrays_test.cpp doubts_test.cpp draft_test.cpp fingerprint_test.cpp journal_test.cpp
               json_test.cpp names_test.cpp results_test.cpp text_test.cpp workers_test.cpp
               LIBRARIES tally_io HDF5::HDF5)
target_compile_definitions(test_io PRIVATE TALLY_SHARED_DATA="${PROJECT_SOURCE_DIR}/../shared/data")
