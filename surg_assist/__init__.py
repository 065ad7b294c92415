"""Instrument tips and instrument anticipation from surgical video.

A colcon build replaces this file with rosidl's empty one, so it exports nothing.
"""

from pkgutil import extend_path

# Lets a checkout find the messages generated in the built workspace.
__path__ = extend_path(__path__, __name__)
