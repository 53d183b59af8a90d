# Defines toposweep_gpu: the code that sees the GPU runtime. Link it directly into each program.
set(TOPOSWEEP_GPU auto CACHE STRING "GPU runtime: auto (CUDA if there is a toolkit), cuda, hip or none")
set_property(CACHE TOPOSWEEP_GPU PROPERTY STRINGS auto cuda hip none)
set(TOPOSWEEP_HIP_ARCHITECTURES gfx90a CACHE STRING "AMD architectures to build for")

file(GLOB gpu_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/device/gpu/*.c)
file(GLOB gpu_kernels CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/device/gpu/*.cu)
file(GLOB nccl_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/link/transports/nccl*.c)
file(GLOB no_gpu_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/device/no_gpu/*.c)

string(TOLOWER "${TOPOSWEEP_GPU}" gpu_runtime)
if(gpu_runtime MATCHES "^(auto|cuda)$")
    find_package(CUDAToolkit 12 QUIET)
    if(CUDAToolkit_FOUND AND CUDAToolkit_NVCC_EXECUTABLE)
        set(gpu_runtime cuda)
    elseif(gpu_runtime STREQUAL cuda)
        message(FATAL_ERROR "No CUDA toolkit 12 or later: put nvcc on PATH or set CUDAToolkit_ROOT")
    else()
        set(gpu_runtime none)
    endif()
endif()
message(STATUS "GPU runtime: ${gpu_runtime}")

# An archive would not do: this code and toposweep_core call each other.
add_library(toposweep_gpu_objects OBJECT ${nccl_sources})
target_link_libraries(toposweep_gpu_objects PUBLIC toposweep_core)
add_library(toposweep_gpu INTERFACE)
target_link_libraries(toposweep_gpu INTERFACE
    toposweep_gpu_objects $<TARGET_OBJECTS:toposweep_gpu_objects>)

# Machine code for each data-centre architecture that nvcc knows, since a driver refuses PTX from a
# newer toolkit. The last one's PTX serves GPUs that came after the toolkit.
function(data_centre_architectures out)
    execute_process(COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} --list-gpu-code
                    OUTPUT_VARIABLE listing COMMAND_ERROR_IS_FATAL ANY)
    string(REGEX MATCHALL "[0-9]+" known "${listing}")
    list(REMOVE_DUPLICATES known)
    list(SORT known COMPARE NATURAL)
    # Older than the P100, or for Jetson and desktop parts only.
    list(FILTER known EXCLUDE REGEX "^([35].|62|72|87|88|101|110|121)$")
    list(POP_BACK known newest)
    list(TRANSFORM known APPEND -real)
    set(${out} ${known} ${newest} PARENT_SCOPE)
endfunction()

if(gpu_runtime STREQUAL cuda)
    if(NOT CMAKE_CUDA_COMPILER AND NOT DEFINED ENV{CUDACXX})
        set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE})
    endif()
    if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
        data_centre_architectures(architectures)
        set(CMAKE_CUDA_ARCHITECTURES "${architectures}" CACHE STRING "CUDA architectures")
    endif()
    # The runtime is linked by hand, so that the C compiler links the program.
    set(CMAKE_CUDA_RUNTIME_LIBRARY None)
    enable_language(CUDA)
    target_sources(toposweep_gpu_objects PRIVATE ${gpu_sources} ${gpu_kernels})
    # The target is older than the language, and so lacks its defaults.
    set_target_properties(toposweep_gpu_objects PROPERTIES CUDA_STANDARD 17
                          CUDA_ARCHITECTURES "${CMAKE_CUDA_ARCHITECTURES}"
                          CUDA_COMPILER_LAUNCHER "${CMAKE_CUDA_COMPILER_LAUNCHER}")
    target_compile_options(toposweep_gpu_objects PRIVATE
        "$<$<COMPILE_LANGUAGE:CUDA>:--threads=0;-Wno-deprecated-gpu-targets;-Xcompiler=-Wall,-Wextra,-fno-exceptions,-fno-threadsafe-statics>"
        "$<$<AND:$<COMPILE_LANGUAGE:CUDA>,$<BOOL:${TOPOSWEEP_WERROR}>>:-Werror=all-warnings>")
    # Static, and without libcuda, so that the program starts on a machine that has no driver.
    target_link_libraries(toposweep_gpu_objects PUBLIC CUDA::cudart_static)
    # NVTX is only a header.
    find_path(NVTX_INCLUDE_DIR nvtx3/nvToolsExt.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
    if(NVTX_INCLUDE_DIR)
        set_source_files_properties(${PROJECT_SOURCE_DIR}/src/device/trace.c PROPERTIES
            COMPILE_DEFINITIONS TOPOSWEEP_NVTX COMPILE_OPTIONS "-isystem;${NVTX_INCLUDE_DIR}")
    endif()
    # Only NCCL's header is needed: the library is loaded when a run asks for it.
    find_path(NCCL_INCLUDE_DIR nccl.h HINTS ${CUDAToolkit_INCLUDE_DIRS} ENV NCCL_HOME ENV NCCL_ROOT
              ENV CPATH ENV C_INCLUDE_PATH PATH_SUFFIXES include)
    if(NCCL_INCLUDE_DIR)
        target_include_directories(toposweep_gpu_objects SYSTEM PRIVATE ${NCCL_INCLUDE_DIR})
        target_compile_definitions(toposweep_gpu_objects PRIVATE TOPOSWEEP_NCCL)
    else()
        message(STATUS "No nccl.h, so no nccl transport and no collectives on GPUs: set NCCL_HOME")
    endif()
elseif(gpu_runtime STREQUAL hip)
    # CMake's own HIP language does not find Debian's layout, so hipcc is called directly.
    find_program(HIPCC hipcc REQUIRED HINTS ENV ROCM_PATH /opt/rocm PATH_SUFFIXES bin)
    get_filename_component(rocm ${HIPCC}/../.. ABSOLUTE)
    find_path(HIP_INCLUDE_DIR hip/hip_runtime_api.h REQUIRED HINTS ${rocm}/include)
    find_library(HIP_LIBRARY amdhip64 REQUIRED HINTS ${rocm}/lib)
    list(TRANSFORM TOPOSWEEP_HIP_ARCHITECTURES PREPEND --offload-arch= OUTPUT_VARIABLE targets)
    foreach(kernel ${gpu_kernels})
        get_filename_component(name ${kernel} NAME_WE)
        set(object ${PROJECT_BINARY_DIR}/hip_${name}.o)
        add_custom_command(OUTPUT ${object} DEPENDS ${kernel} DEPFILE ${object}.d
            COMMAND ${HIPCC} -x hip -std=c++17 -O3 -fPIC -fno-exceptions -Wall -Wextra ${targets}
                    -DTOPOSWEEP_HIP -I${PROJECT_SOURCE_DIR}/src -MD -MF ${object}.d
                    -c ${kernel} -o ${object})
        list(APPEND hip_objects ${object})
    endforeach()
    add_library(toposweep_hip_kernels STATIC ${hip_objects})
    set_target_properties(toposweep_hip_kernels PROPERTIES LINKER_LANGUAGE C)
    target_sources(toposweep_gpu_objects PRIVATE ${gpu_sources})
    target_compile_definitions(toposweep_gpu_objects PRIVATE TOPOSWEEP_HIP __HIP_PLATFORM_AMD__)
    target_include_directories(toposweep_gpu_objects SYSTEM PRIVATE ${HIP_INCLUDE_DIR})
    find_path(RCCL_INCLUDE_DIR rccl/rccl.h HINTS ${rocm}/include)
    if(RCCL_INCLUDE_DIR)
        target_include_directories(toposweep_gpu_objects SYSTEM PRIVATE ${RCCL_INCLUDE_DIR})
        target_compile_definitions(toposweep_gpu_objects PRIVATE TOPOSWEEP_NCCL)
    else()
        message(STATUS "No rccl.h, so no nccl transport and no collectives on GPUs")
    endif()
    target_link_libraries(toposweep_gpu_objects PUBLIC toposweep_hip_kernels ${HIP_LIBRARY})
elseif(gpu_runtime STREQUAL none)
    target_sources(toposweep_gpu_objects PRIVATE ${no_gpu_sources})
else()
    message(FATAL_ERROR "TOPOSWEEP_GPU is '${TOPOSWEEP_GPU}', not auto, cuda, hip or none")
endif()
