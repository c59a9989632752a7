# For clouds that are level already, with z up from the floor. For a LiDAR or a radar, copy it and set the height.
axes: body
height: 0
pitch: 0
roll: 0
