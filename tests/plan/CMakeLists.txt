tally_add_test(plan SOURCES plan_test.cpp LIBRARIES tally_plan)
