MapObject object
sensor_msgs/PointCloud2 points   # x, y and z of its surface, from all sides that were seen
bool has_goal                    # false if no free floor has been seen beside it
geometry_msgs/PoseStamped goal   # on free floor, facing the object
