# Each target sets up all that it needs, inside .venv, build/ and install/.
PYTHON ?= python3
PIP := .venv/bin/python -m pip install --quiet --no-compile --constraint requirements/pins.txt
INSTALLED := $(shell find surg_assist training models config examples launch scripts \
	\( -name __pycache__ -o -name '*.work' \) -prune -o -type f -print)

.PHONY: demo test lint setup clean

# INPUT and DURATION reach the shell through the environment, so a name may hold spaces and quotes.
demo: install/.built
	@scripts/isolated scripts/rosenv python -m surg_assist.nodes.demo \
		$${INPUT:+--input "$$INPUT"} $${DURATION:+--duration "$$DURATION"}

test: setup
	scripts/isolated scripts/rosenv python -m pytest --numprocesses 2 --dist loadfile $(ARGS)

lint: .venv/.dev
	.venv/bin/ruff check . scripts/bin/* scripts/nodes/*
	.venv/bin/ruff format --check .
	mkdir -p .venv/lint && ln -sfn ../../training .venv/lint/surg_assist_training
	.venv/bin/mypy -p surg_assist -p surg_assist_training
	.venv/bin/mypy --scripts-are-modules examples/*.py launch/*.py
	.venv/bin/lint-imports

setup: .venv/.dev install/.built

clean:
	rm -rf .venv build install log *.egg-info

# A sourced ROS 2 has colcon and its Python dependencies among the system's packages.
.venv/.runtime: pyproject.toml setup.py requirements/runtime.txt requirements/pins.txt
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or newer is needed")'
	test -x .venv/bin/pip || $(PYTHON) -m venv $(if $(ROS_DISTRO),--system-site-packages) .venv
	$(PIP) --editable .
	touch $@

.venv/.ros: .venv/.runtime requirements/ros.txt
	$(if $(ROS_DISTRO),,$(PIP) --requirement requirements/ros.txt)
	touch $@

.venv/.dev: .venv/.runtime requirements/train.txt requirements/dev.txt
	$(PIP) --requirement requirements/train.txt --requirement requirements/dev.txt
	touch $@

install/.built: .venv/.ros CMakeLists.txt package.xml $(wildcard msg/*.msg) $(INSTALLED)
	scripts/rosenv python -m colcon build --symlink-install --paths . \
		--cmake-args -Wno-dev -DPython3_EXECUTABLE="$(CURDIR)/.venv/bin/python"
	touch $@

.NOTPARALLEL:
