# The shipped gesture model for depth cameras. All that it sees is simulated.
motions: motions/kindergator.npz
whole_body: [bow, knee, kick, hips, toes, lunge, leg, walk, run, jump]  # words in a motion's name

# `weight` is a source's share of the classes in a batch, and `takes` are filmed of each class.
gestures: {weight: 0.62, classes: 1000, takes: 3}
captured_gestures: {weight: 0.22, classes: 30, takes: 30}
whole_body_motions: {weight: 0.09, classes: 300, takes: 2}
captured_whole_body: {weight: 0.07, classes: 11, takes: 30}

training: {steps: 700, batch: 30, rate: 0.006, decay: 0.1, pose_weight: 10}
vector_share: 0.25

ready_made: [swipe_right, circle, push]
thresholds: {taught: 0.975, ready_made: 0.35}

credits:
  - "Kinder-Gator: Aloba et al., Eurographics 2018, no licence stated"
