import cv2
import pytest

from support import media


@pytest.fixture(scope="session")
def toy_data(tmp_path_factory):
    """Simulated stand-ins for the real data sets, in their layout."""
    root = tmp_path_factory.mktemp("data")
    for folder in ("m2cai16", "mitracks", "cholec80/clips", "cholec80/tool_annotations"):
        (root / folder).mkdir(parents=True)
    boxes, tips = ["image,video,tool,xmin,ymin,xmax,ymax"], ["source,frame,x,y"]
    for index in range(6):
        rendering = media.rendering(index * 5)
        for folder in ("m2cai16", "mitracks"):
            cv2.imwrite(str(root / folder / f"{index}.png"), rendering.image)
        for tool, (x, y) in zip(["Grasper", "Hook"], rendering.tips, strict=True):
            boxes.append(
                f"{index}.png,{70 if index < 4 else 74},{tool},{x - 20},{y - 20},{x + 20},{y + 20}"
            )
            tips.append(f"{index}.png,0,{x},{y}")
    # Training fails if it opens any of the test data.
    boxes.append("missing.png,67,Hook,0,0,9,9")
    (root / "cholec80/clips/video26_0000.mp4").write_text("not a video")
    (root / "cholec80/tool_annotations/video07-tool.txt").write_text("not a table")
    (root / "m2cai16/boxes.csv").write_text("\n".join(boxes))
    (root / "mitracks/tips.csv").write_text("\n".join(tips))
    media.write_video(root / "cholec80/clips/video02_0100.mp4", media.pictures(13))
    for number in (1, 2, 3):
        path = root / f"cholec80/tool_annotations/video{number:02}-tool.txt"
        path.write_text(media.operation(delay=40 * number))
    return root
