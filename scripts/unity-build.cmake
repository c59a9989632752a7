# A toolchain file that compiles each library of messages as one source, so that its headers are
# parsed once. It is tried on the wheels' generators alone, so a sourced ROS builds without it.
include_guard(GLOBAL)
set(CMAKE_UNITY_BUILD ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

# The sources from these two generators clash with one another.
function(compile_clashing_sources_apart)
  foreach(generator rosidl_generator_c rosidl_typesupport_introspection_cpp)
    if(TARGET ${PROJECT_NAME}__${generator})
      set_target_properties(${PROJECT_NAME}__${generator} PROPERTIES UNITY_BUILD OFF)
    endif()
  endforeach()
endfunction()
cmake_language(DEFER CALL compile_clashing_sources_apart)
