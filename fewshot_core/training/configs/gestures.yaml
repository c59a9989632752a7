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
  taught.threshold: 0.28
  taught.bias: -3.48
  taught.similarity: 4.45
  taught.lead: 1.07
  taught.aimless: -1.32
  taught.crowding: -3.14
  taught.retiming: -1.48
  taught.tightness: -1.84
  taught.nearest: 4.22
  taught.foreign: -3.84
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
