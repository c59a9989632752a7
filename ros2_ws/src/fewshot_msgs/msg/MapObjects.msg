# All objects in the map, by id. The header has the fixed frame, and the stamp of the latest view.
std_msgs/Header header
MapObject[] objects
