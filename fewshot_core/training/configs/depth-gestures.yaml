# The shipped gesture model for depth cameras. All that it sees is simulated.
motions: motions/kindergator.npz
whole_body: [bow, knee, kick, hips, toes, lunge, leg, walk, run, jump]  # words in a motion's name

# `weight` is a source's share of the classes in a batch, and `takes` are filmed of each class.
gestures: {weight: 0.7, classes: 3600, takes: 3}
captured_gestures: {weight: 0.15, classes: 30, takes: 60}
whole_body_motions: {weight: 0.09, classes: 750, takes: 2}
captured_whole_body: {weight: 0.06, classes: 11, takes: 50}

training: {steps: 1600, batch: 40, rate: 0.006, decay: 0.1, pose_weight: 10}
vector_share: 0.25
whitening_classes: 800

ready_made: [swipe_right, push]  # the others did not pass on real people
thresholds: {taught: 0.98, ready_made: 0.4}
ready_made_bias: 4.5  # real people lie farther from a simulated gesture than simulated ones do

matching:  # gestures/card.py explains each
  ridge_finalists: 5
  ridge_penalty: 0.14
  largest_margin: 0.25
  duration_slack: 0.2
  passer_by_crowding: 1.1
  expected_agreement: 0.65
  prior_pairs: 4
  pause_caution: 0.3
  brief_pause_caution: 0.7

credits:
  - "Kinder-Gator: Aloba et al., Eurographics 2018, no licence stated"
