tally_add_test(graph SOURCES library_test.cpp lower_test.cpp refusal_test.cpp LIBRARIES tally_graph tally_deck)
