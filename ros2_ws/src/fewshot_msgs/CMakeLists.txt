cmake_minimum_required(VERSION 3.16)
project(fewshot_msgs)

set(dependencies builtin_interfaces geometry_msgs sensor_msgs std_msgs action_msgs)
foreach(package ament_cmake rosidl_default_generators ${dependencies})
  find_package(${package} REQUIRED)
endforeach()

file(GLOB interfaces CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} msg/*.msg srv/*.srv action/*.action)
rosidl_generate_interfaces(${PROJECT_NAME} ${interfaces} DEPENDENCIES ${dependencies})

ament_export_dependencies(rosidl_default_runtime)
ament_package()
