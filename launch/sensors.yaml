# The launch arguments behind `sensor`. The topics are those that each maker's driver publishes by default.

# Depth cameras
realsense:  # realsense2_camera 4.55 and later; it needs neither align_depth nor pointcloud
  sensor_kind: camera
  depth: /camera/camera/depth/image_rect_raw
  camera_info: /camera/camera/depth/camera_info
  color: /camera/camera/color/image_raw
  color_info: /camera/camera/color/camera_info
orbbec:  # orbbec_camera, with or without depth_registration
  sensor_kind: camera
  depth: /camera/depth/image_raw
  camera_info: /camera/depth/camera_info
  color: /camera/color/image_raw
  color_info: /camera/color/camera_info
oak:  # depthai_ros_driver 2, camera.launch.py
  sensor_kind: camera
  depth: /oak/stereo/image_raw
  camera_info: /oak/stereo/camera_info
  color: /oak/rgb/image_raw
  color_info: /oak/rgb/camera_info
azure_kinect:  # azure_kinect_ros_driver; the colour is mapped onto the depth, and far smaller than rgb/image_raw
  sensor_kind: camera
  depth: /depth/image_raw
  camera_info: /depth/camera_info
  color: /rgb_to_depth/image_raw
zed:  # zed_wrapper
  sensor_kind: camera
  points: /zed/zed_node/point_cloud/cloud_registered

# LiDARs
ouster:  # ouster_ros
  sensor_kind: lidar
  points: /ouster/points
velodyne:  # velodyne_pointcloud
  sensor_kind: lidar
  points: /velodyne_points
livox:  # livox_ros_driver2, with xfer_format 0
  sensor_kind: lidar
  points: /livox/lidar
hesai:  # hesai_ros_driver
  sensor_kind: lidar
  points: /lidar_points
robosense:  # rslidar_sdk
  sensor_kind: lidar
  points: /rslidar_points

# Gazebo, with the topics of ros_gz_sim_demos
gazebo:  # an rgbd_camera sensor
  sensor_kind: camera
  depth: /rgbd_camera/depth_image
  camera_info: /rgbd_camera/camera_info
  color: /rgbd_camera/image
  use_sim_time: "true"
gazebo_lidar:  # a gpu_lidar sensor
  sensor_kind: lidar
  points: /lidar/points
  use_sim_time: "true"
