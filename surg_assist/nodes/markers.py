"""Tips as markers for RViz."""

from geometry_msgs.msg import Point
from rclpy.duration import Duration
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from surg_assist.results.types import Tip, TipResult

_RAY_LENGTH = 0.15
"""Metres. One camera can't tell how far away a tip is, and this is past most of them."""
_LIFETIME = 0.5
"""Seconds, so that the markers of a node that has died don't stay."""
_MEASURED = ColorRGBA(r=0.2, g=1.0, b=0.4, a=1.0)
_PREDICTED = ColorRGBA(r=0.6, g=0.6, b=0.6, a=1.0)


def _marker(tip: Tip, header: Header, group: str, shape: int) -> Marker:
    return Marker(
        header=header,
        ns=group,
        id=tip.id,
        type=shape,
        color=_MEASURED if tip.measured else _PREDICTED,
        lifetime=Duration(seconds=_LIFETIME).to_msg(),
    )


def marker_message(result: TipResult, header: Header) -> MarkerArray:
    """Replaces all earlier markers with a ray and a name for each tip that has a ray."""
    markers = [Marker(header=header, action=Marker.DELETEALL)]
    tools = {instrument.id: instrument.tool for instrument in result.instruments}
    for tip in result.tips:
        if tip.ray is None:
            continue
        x, y, z = (_RAY_LENGTH * part for part in tip.ray)
        end = Point(x=x, y=y, z=z)

        ray = _marker(tip, header, "rays", Marker.LINE_LIST)
        ray.points = [Point(), end]
        ray.scale.x = 0.001

        name = _marker(tip, header, "names", Marker.TEXT_VIEW_FACING)
        name.text = f"{tools.get(tip.id) or 'tip'}#{tip.id}"  # RViz draws a space very wide.
        name.pose.position = end
        name.scale.z = 0.01
        markers += [ray, name]
    return MarkerArray(markers=markers)
