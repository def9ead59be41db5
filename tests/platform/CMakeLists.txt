railyard_test(platform LABEL lab SOURCES platform_test.cpp LINKS railyard_test_support)
