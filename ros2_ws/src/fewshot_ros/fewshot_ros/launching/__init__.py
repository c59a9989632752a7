"""What the launch files share.

`ros2 launch` runs on the system's Python, which has no fewshot_core. So a launch has two halves:

- On the system's Python, `description` declares the `arguments` and hands them to `planner`.
  These three import only the standard library and ROS's own packages.
- On the nodes' Python, `plan` checks them, reads the `parameter_file` and the `bag`, and answers
  with the processes to start.
"""
