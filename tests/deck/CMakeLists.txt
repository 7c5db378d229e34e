tally_add_test(deck SOURCES syntax_test.cpp LIBRARIES tally_deck)
