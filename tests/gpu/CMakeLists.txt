# Programs of the tests on a real GPU and of the benchmarks. They need no cmocka.
foreach(name visit lone_rally mpi_baseline)
    add_executable(${name} ${CMAKE_CURRENT_SOURCE_DIR}/${name}.c)
    target_link_libraries(${name} PRIVATE toposweep_core toposweep_gpu)
endforeach()
target_sources(visit PRIVATE
    ${PROJECT_SOURCE_DIR}/src/cli/options.c ${PROJECT_SOURCE_DIR}/src/cli/command.c)
add_custom_target(gpu-tests DEPENDS toposweep visit lone_rally mpi_baseline)
