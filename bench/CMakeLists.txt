add_executable(rdma_load rdma_load.cpp)
target_link_libraries(rdma_load PRIVATE railyard_engine)
