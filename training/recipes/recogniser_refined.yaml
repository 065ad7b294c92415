# Trains models/recogniser, given --init with the bundle that recogniser.yaml makes.
# Paths are relative to --data.
model: recogniser
seed: 1
network:
  tools: [grasper, bipolar, hook, scissors, clipper, irrigator, specimen_bag]
  width: 224
  height: 160
pretrained: timm/resnet18.a1_in1k
boxes:
  table: m2cai16/boxes.csv
  validation_videos: [74]
  test_videos: [67, 73]
more_boxes:
  - table: cholect50/boxes.csv
    validation_videos: [74]
    test_videos: [73]
clips:
  folder: cholec80/clips
  tool_tables: cholec80/tool_annotations
stills:
  folder: endoscapes/train
  names: "shipped:endoscapes_tools.csv"
  unnamed: [grasper]
tool_free: 400
balance_operations: true
grey_share: 0.15
schedule: {steps: 500, batch_size: 16, learning_rate: 0.0004, weight_decay: 0.05, validate_every: 500}
