cmake_minimum_required(VERSION 3.16)
project(vision_msgs)

foreach(package ament_cmake rosidl_default_generators geometry_msgs std_msgs)
  find_package(${package} REQUIRED)
endforeach()
file(GLOB messages RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} msg/*.msg)
rosidl_generate_interfaces(${PROJECT_NAME} ${messages} DEPENDENCIES geometry_msgs std_msgs)
ament_package()
