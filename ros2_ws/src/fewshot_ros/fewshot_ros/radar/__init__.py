"""The radar node: a TI board's serial ports -> radar/points."""
