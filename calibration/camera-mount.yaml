# Where a sensor sits. `fewshot calibrate` writes such a file; or copy this one, and measure.
# Give it as `mount`. It is used when no fixed_frame is set.
axes: optical  # of the data. optical: z forward, y down (depth images, most RGB-D clouds). body: x forward, z up
height: 1.0    # metres above the floor
pitch: 10      # degrees; positive looks down
roll: 0        # degrees; positive lifts the sensor's left side
