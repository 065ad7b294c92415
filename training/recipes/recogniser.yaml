# Trains models/recogniser. Paths are relative to --data.
model: recogniser
seed: 0
network:
  tools: [grasper, bipolar, hook, scissors, clipper, irrigator, specimen_bag]
  width: 224
  height: 160
pretrained: timm/resnet18.a1_in1k
boxes:
  table: m2cai16/boxes.csv
  validation_videos: [74]
  test_videos: [67, 73]
clips:
  folder: cholec80/clips
  tool_tables: cholec80/tool_annotations
tool_free: 700
schedule: {steps: 1000, batch_size: 16, learning_rate: 0.0006, weight_decay: 0.05, validate_every: 1000}
