tally_add_test(graph SOURCES lower_test.cpp refusal_test.cpp LIBRARIES tally_graph)
