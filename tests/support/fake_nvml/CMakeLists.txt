# Built as tests/fake_nvml/libnvidia-ml.so.1, for LD_LIBRARY_PATH.
add_library(fake_nvml SHARED nvml.c ../fake_gpu/machine.c ${PROJECT_SOURCE_DIR}/src/base/text.c)
target_include_directories(fake_nvml PRIVATE ..)
target_link_libraries(fake_nvml PRIVATE toposweep_flags)
set_target_properties(fake_nvml PROPERTIES OUTPUT_NAME nvidia-ml SOVERSION 1
                      C_VISIBILITY_PRESET hidden
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/fake_nvml)
