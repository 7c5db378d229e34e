tally_add_test(plan SOURCES phases_test.cpp plan_test.cpp LIBRARIES tally_plan)
