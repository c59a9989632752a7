# Source this in bash after `make setup`, to use rclpy, the messages, the nodes and the `fewshot` command.
_fewshot=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
_fewshot_options=$-
set +u  # colcon's scripts read unset variables
. "$_fewshot/.venv/bin/activate"
if [ -d "$_fewshot/.venv/share/rclpy" ]; then
    export AMENT_PREFIX_PATH=$_fewshot/.venv${AMENT_PREFIX_PATH:+:$AMENT_PREFIX_PATH}
fi
. "$_fewshot/ros2_ws/install/setup.bash"
[[ $_fewshot_options != *u* ]] || set -u
unset _fewshot _fewshot_options
