tally_add_test(kernels SOURCES binned_sum_test.cpp LIBRARIES tally_ops)
