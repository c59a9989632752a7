# The shipped gesture model. Add `--without A` or `--without B` for a fold model.
recorded:
  - {files: [gestures/mhomeges-train.npz, gestures/mtranssee.npz], weight: 0.55, derived: 0.8}
  - {files: [gestures/mars.npz, gestures/markovic.npz], weight: 0.1, derived: 0.85}
simulated_weight: 0.35
everyday: [gestures/daily-train.npz]
ready_made: [gestures/mhomeges-train.npz]
folds:  # each with the hand gestures that move alike
  A: [push, pull, circle, lift, clap, spin_cw, spin_ccw, spiral_out]
  B: [up, down, z, knock, yawn, letter_z, swipe_up, swipe_down]

training: {steps: 4000, batch: 32, rate: 0.006, decay: 0.1}

# The confidence's weights come from benchmarks/gesture_confidence.py, on the validation people.
thresholds:
  caution.brief: 0.7
  caution.pause: 0.3
  taught.threshold: 0.33
  taught.bias: -0.92
  taught.similarity: 9.54
  taught.lead: 3.43
  taught.intent: 0.17
  taught.retiming: -1.16
  taught.tightness: -4.41
  taught.nearest: -3.15
  taught.foreign: -5.16
  ready_made.threshold: 0.75
  ready_made.bias: -7.72
  ready_made.similarity: 10.31
  ready_made.lead: 16.52
  ready_made.intent: 0.26
  ready_made.retiming: -0.22

credits:
  - "mHomeGes: Liu et al., IMWUT 2020, MIT licence"
  - "mTransSee: GitHub mmTransGes/mTransSee_Dataset, MIT licence"
  - "MARS: An and Ogras, 2021, MIT licence"
  - "Hand gestures: GitHub f12markovic/mmwave-gesture-recognition, MIT licence"
