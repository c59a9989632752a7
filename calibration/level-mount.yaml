# A sensor on the floor with z up. For a LiDAR or a radar, copy it and set the height.
axes: body
height: 0
pitch: 0
roll: 0
