find_package(GTest REQUIRED)

# Tests compile unoptimised, which halves their build time; the code under test stays optimised.
function(rasmine_test_program name folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_executable(${name} ${sources})
  target_compile_options(${name} PRIVATE -O0)
  target_compile_definitions(${name} PRIVATE RASMINE_FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")
  target_include_directories(${name} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(${name} PRIVATE ${ARGN})
  target_precompile_headers(${name} PRIVATE ${common_headers} <gtest/gtest.h>)
endfunction()

rasmine_test_program(kernel_tests kernels rasmine_kernels GTest::gtest_main)
add_test(NAME kernels COMMAND kernel_tests)

rasmine_test_program(io_tests io rasmine_io GTest::gtest_main)
add_test(NAME io COMMAND io_tests)

# Not options of the launcher, since MPICH's would refuse them.
set(mpi_environment OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
    OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_rmaps_base_oversubscribe=1
    OMPI_MCA_hwloc_base_binding_policy=none)
rasmine_test_program(mpi_tests mpi rasmine_stages GTest::gtest)
foreach(ranks 1 2 3 7)
  add_test(NAME mpi_${ranks}_ranks
           COMMAND ${MPIEXEC_EXECUTABLE} -n ${ranks} $<TARGET_FILE:mpi_tests> --gtest_brief=1)
  set_tests_properties(mpi_${ranks}_ranks PROPERTIES ENVIRONMENT "${mpi_environment}" TIMEOUT 600)
endforeach()

set(RASMINE_PYTHON /usr/bin/python3 CACHE FILEPATH "A Python with pytest, h5py and pandas")
file(GLOB end_to_end_tests CONFIGURE_DEPENDS */test_*.py)
foreach(file ${end_to_end_tests})
  file(RELATIVE_PATH name ${CMAKE_CURRENT_SOURCE_DIR} ${file})
  add_test(NAME ${name} COMMAND ${RASMINE_PYTHON} -B -m pytest -q -rs -p no:cacheprovider ${file})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT RASMINE=$<TARGET_FILE:rasmine> TIMEOUT 900)
  # All but the drill share a cluster, and a change of its default partition catches others' jobs.
  if(name MATCHES "^slurm/" AND NOT name MATCHES "drill")
    set_tests_properties(${name} PROPERTIES RESOURCE_LOCK slurm)
  endif()
endforeach()
