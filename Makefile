SHELL := bash
ROS := . scripts/ros-env.sh &&
WORKSPACE := $(shell find ros2_ws/src scripts launch calibration -type f -not -name '*.pyc')

.PHONY: setup demo test lint test-gpu

setup: .venv/.built

demo: setup
	$(ROS) python -m fewshot_ros.demo demo-output

test: lint
	$(ROS) OMP_NUM_THREADS=1 pytest --numprocesses 3 --dist worksteal

lint: .venv/.developer
	$(ROS) ruff check . && ruff format --check . && mypy && PYTHONPATH=ros2_ws/src/fewshot_ros:$$PYTHONPATH lint-imports

test-gpu: .venv/.developer
	$(ROS) pytest -m gpu

.venv/.built: pyproject.toml $(WORKSPACE)
	bash scripts/setup.sh
	touch $@

.venv/.developer: scripts/developer.txt pyproject.toml | setup
	.venv/bin/pip install --quiet --requirement scripts/developer.txt
	touch $@
