# Trains models/general, given --init with the bundle that general.yaml makes.
# Paths are relative to --data.
model: general_refined
seed: 1
tools: [grasper, bipolar, hook, scissors, clipper, irrigator]
jawed: [grasper, bipolar, scissors, clipper]
teacher: {name: facebook/sam2.1-hiera-tiny, side: 384}
masks: [endoscapes/train]
named_stills: {folder: endoscapes/train, names: "shipped:endoscapes_tools.csv", unnamed: [grasper]}
tips:
  - {file: "shipped:clip_tips.csv", folder: cholec80/clips}
tool_tables: cholec80/tool_annotations
boxes:
  tables: [m2cai16/boxes.csv, cholect50/boxes.csv]
  validation_videos: [74]
  test_videos: [67, 73]
real: {masked: 12, boxed: 25, tipped: 3, carried: 4, bare: 5}
made_up:
  endoscope: {pictures: 400, weight: 3}
  robotic: {pictures: 600, weight: 5}
  microscope: {pictures: 600, weight: 5}
  eye: {pictures: 1000, weight: 8}
  retina: {pictures: 300, weight: 2.5}
  dry_lab: {pictures: 800, weight: 6}
  solid: {pictures: 80, weight: 1.5}
  added: {pictures: 600, weight: 4.5}
  moved: {pictures: 600, weight: 4.5}
  pasted: {pictures: 1000, weight: 7}
  insulated: {pictures: 300, weight: 2}
  grafted: {pictures: 600, weight: 4}
validation:
  tips:
    - {file: endoscapes/validation/tips.csv}
    - {file: colorectal/validation/tips.csv}
    - {file: mitracks/tips.csv}
    - {file: cataract1k/test/tips.csv}
    - {file: "shipped:clip_tips_validation.csv", folder: cholec80/clips}
  first: {mitracks/tips.csv: 146}
  simulated: 100
trunk: {kept: 144}
fixed_layers: 3
rank: 32
trunk_rate: 0.05
parts: {width: 48, blocks: 2, tipless: [specimen_bag]}
schedule: {steps: 3200, batch_size: 12, learning_rate: 0.0012, weight_decay: 0.05, validate_every: 800}
