tally_add_test(ops SOURCES functions_test.cpp series_test.cpp shortcuts_test.cpp LIBRARIES tally_ops)
