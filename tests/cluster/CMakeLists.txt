railyard_test(cluster LABEL unit SOURCES cluster_test.cpp LINKS railyard_cluster)
