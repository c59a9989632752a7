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
  taught.threshold: 0.24
  taught.bias: -5.25
  taught.similarity: 5.22
  taught.lead: 1.06
  taught.aimless: -1.21
  taught.crowding: -4.76
  taught.retiming: -1.36
  taught.tightness: -1.25
  taught.nearest: 5.03
  taught.foreign: -3.0
  ready_made.threshold: 0.5
  ready_made.bias: -8.06
  ready_made.similarity: 12.55
  ready_made.lead: 13.68
  ready_made.aimless: -1.31
  ready_made.crowding: -4.44
  ready_made.retiming: -1.43

credits:
  - "mHomeGes: Liu et al., IMWUT 2020, MIT licence"
  - "mTransSee: GitHub mmTransGes/mTransSee_Dataset, MIT licence"
  - "MARS: An and Ogras, 2021, MIT licence"
  - "Hand gestures: GitHub f12markovic/mmwave-gesture-recognition, MIT licence"
