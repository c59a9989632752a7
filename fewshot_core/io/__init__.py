"""Messages, cloud files and bags, read and written without ROS."""
