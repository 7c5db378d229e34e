tally_add_test(kernels SOURCES binned_sum_test.cpp reductions_test.cpp LIBRARIES tally_ops)
