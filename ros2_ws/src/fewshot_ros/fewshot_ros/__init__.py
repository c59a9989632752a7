"""The ROS 2 nodes of fewshot. Each converts messages, calls fewshot_core and publishes."""
