"""The pip package. It takes in training/, models/ and msg/, which lie beside the source."""

from pathlib import Path

from setuptools import find_packages, setup

BUNDLES = [manifest.parent.name for manifest in Path("models").glob("*/manifest.json")]

setup(
    packages=[
        *find_packages(include=["surg_assist", "surg_assist.*"]),
        "surg_assist.interfaces",
        "surg_assist.models",
        "surg_assist_training",
        "surg_assist_training.recipes",
        *(f"surg_assist_training.{name}" for name in find_packages("training")),
    ],
    package_dir={
        "surg_assist": "surg_assist",
        "surg_assist.interfaces": "msg",
        "surg_assist.models": "models",
        "surg_assist_training": "training",
    },
    package_data={
        "": ["py.typed", "*.html", "*.css", "*.js", "static/*"],
        "surg_assist.interfaces": ["*.msg"],
        "surg_assist.models": [f"{bundle}/*" for bundle in BUNDLES],
        "surg_assist_training.recipes": ["*"],
    },
    options={"build": {"build_base": "build/pip"}},  # The rest of build/ is colcon's.
)
