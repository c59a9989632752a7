# The topics behind the launch argument `sensor`, as each maker's driver names them by default.
realsense:  # realsense2_camera 4.55 and later; it needs neither align_depth nor pointcloud
  depth: /camera/camera/depth/image_rect_raw
  camera_info: /camera/camera/depth/camera_info
  color: /camera/camera/color/image_raw
  color_info: /camera/camera/color/camera_info
zed:
  points: /zed/zed_node/point_cloud/cloud_registered
ouster:
  points: /ouster/points
velodyne:
  points: /velodyne_points
